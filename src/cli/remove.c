/* symfs-fuse remove. It follows no link, so nothing outside the cache can be touched. */
#include <unistd.h>

#include "cli/commands.h"
#include "format/build_id.h"
#include "format/perf_cache.h"
#include "host/dir.h"
#include "host/id_tree.h"

struct sweep {
	const char *id;
	int error;
};

static bool sweep_dir(struct sweep *sweep, int dir, const char *own_name);

static void remove_name(struct sweep *sweep, int dir, const char *name, int flags)
{
	if (unlinkat(dir, name, flags) && errno != ENOENT && errno != ENOTEMPTY && !sweep->error)
		sweep->error = last_error();
}

/* Returns whether the build was at or below this name. `above` is the name of `dir`. */
static bool sweep_name(struct sweep *sweep, int dir, const char *above, const char *name)
{
	auto_free char *joined = str_format("%s%s", above, name); /* as in .build-id/xx/rest */
	bool is_entry = build_id_matches(name, sweep->id) || build_id_matches(joined, sweep->id);
	struct stat status;
	auto_close int inner = host_open_entry(dir, name, S_IFDIR, &status);

	if (!is_entry && (inner < 0 || !sweep_dir(sweep, inner, name)))
		return false;
	for (const char *const *file = perf_cache_files; is_entry && inner >= 0 && *file; file++)
		remove_name(sweep, inner, *file, 0);
	remove_name(sweep, dir, name, inner < 0 ? 0 : AT_REMOVEDIR);
	return true;
}

/* perf files a build under each path that it was seen at, and links to only one of them. */
static bool sweep_dir(struct sweep *sweep, int dir, const char *own_name)
{
	auto_strings strings_t names = {0};
	bool found = false;

	host_list(dir, ".", &names);
	vec_each(name, &names)
		found |= sweep_name(sweep, dir, own_name, *name);
	return found;
}

static int find_id(const char *dir, const char *word, char **id)
{
	auto_free char *typed = build_id_parse(word);
	auto_strings strings_t ids = {0};
	size_t count = 0;

	if (!typed || strlen(typed) < BUILD_ID_MIN_PREFIX)
		return fail(-EINVAL, "not a build id; give at least four hex digits of one");
	auto_free char *stem = build_id_stem(typed);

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
	struct sweep sweep = {id, 0};

	sweep_dir(&sweep, top, "");
	return sweep.error;
}

int command_remove(struct symfs *fs, struct options *options)
{
	return change_perf_cache(fs, &options->operands, remove_id);
}
