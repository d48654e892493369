#include "format/perf_cache.h"

#include "format/build_id.h"
#include "util/path.h"
#include "util/text.h"

const char *const perf_cache_files[] = {"elf", "vdso", "debug", "kallsyms", "probes", NULL};

bool perf_cache_parse(const char *path, char **original, char **id)
{
	auto_free char *entry = path_normal("/", path);

	for (const char *const *name = perf_cache_files; *name; name++) {
		if (streq(path_base(entry), *name)) {
			*strrchr(entry, '/') = '\0';
			break;
		}
	}
	if (strlen(path_base(entry)) < BUILD_ID_MIN_DIGITS || strstr(entry, "/.build-id/"))
		return false;
	auto_free char *found = build_id_parse(path_base(entry));
	auto_free char *dir = path_dir(entry);

	if (!found || streq(dir, "/"))
		return false;
	*original = str_copy(*path_base(dir) == '[' ? path_base(dir) : dir);
	*id = take(found);
	return true;
}

char *perf_config_buildid_dir(const char *config)
{
	struct span rest = span_skip_bom(span_of(config)), line, dir = {0};

	for (bool inside = false; span_next_line(&rest, &line);) {
		line = span_trim(span_next_field(&line, '#'));
		if (line.size && *line.data == '[')
			inside = span_is(line, "[buildid]");
		else if (inside && span_is(span_trim(span_next_field(&line, '=')), "dir"))
			dir = span_trim(line);
	}
	if (dir.size >= 2 && *dir.data == '"')
		dir = (struct span){dir.data + 1, dir.size - 2};
	return dir.size ? span_copy(dir) : NULL;
}
