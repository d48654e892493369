/* symfs-fuse remove. It follows no link, so nothing outside the cache can be touched. */
#include <unistd.h>

#include "cli/commands.h"
#include "format/build_id.h"
#include "format/perf_cache.h"
#include "host/id_tree.h"
#include "util/path.h"

#define SHORTEST_PREFIX 4

/* Removes the entry at a path below `dir`, and then each directory that this leaves empty. */
static int remove_below(int dir, struct span rest)
{
	auto_free char *name = span_copy(span_next_field(&rest, '/'));
	struct stat status;
	auto_close int inner = host_open_entry(dir, name, S_IFDIR, &status);
	int error = 0;

	if (inner < 0)
		return rest.size || unlinkat(dir, name, 0) == 0 || errno == ENOENT ? 0
										   : last_error();
	if (rest.size)
		error = remove_below(inner, rest);
	for (const char *const *file = perf_cache_files; !rest.size && !error && *file; file++)
		if (unlinkat(inner, *file, 0) && errno != ENOENT)
			error = last_error();
	unlinkat(dir, name, AT_REMOVEDIR);
	return error;
}

static int find_id(const char *dir, const char *word, char **id)
{
	auto_free char *typed = build_id_parse(word);
	auto_strings strings_t ids = {0};
	size_t count = 0;

	if (!typed || strlen(typed) < SHORTEST_PREFIX)
		return fail(-EINVAL, "not a build id; give at least four hex digits of one");
	auto_free char *stem = str_slice(typed, build_id_stem(typed));

	id_tree_list(HOST_ROOT, dir, stem, "", &ids);
	vec_each(other, &ids) {
		if (build_id_matches(*other, typed) || after_prefix(*other, typed)) {
			free(*id);
			*id = str_copy(*other);
			count++;
		}
		if (streq(*other, typed))
			return 0;
	}
	if (count > 1)
		return fail(-ENOTUNIQ, "%zu build ids start so; give more digits", count);
	return count ? 0 : fail(-ENOENT, "not in %s", dir);
}

static int remove_id(struct request *request, const char *word)
{
	const char *dir = request->fs->config.buildid_dir;
	auto_close int top = host_open_dir(HOST_ROOT, dir);
	auto_free char *id = NULL;
	int error = find_id(dir, word, &id);

	if (error)
		return error;
	auto_free char *link = build_id_path(dir, id, "");
	auto_free char *parent = path_dir(link);
	auto_free char *text = id_tree_link(HOST_ROOT, dir, id);
	auto_free char *target = text ? path_normal(parent, text) : NULL;
	const char *inside = target ? path_below(target, dir) : NULL;

	error = remove_below(top, span_of(path_below(link, dir) + 1));
	if (!error && inside && *inside && build_id_matches(path_base(inside), id))
		error = remove_below(top, span_of(inside + 1));
	return error;
}

int command_remove(struct symfs *fs, struct options *options)
{
	return change_perf_cache(fs, &options->operands, remove_id);
}
