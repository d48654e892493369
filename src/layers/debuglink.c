/* Files that another names: an image's debuglink, and a debug file's dwz and .dwo files. */
#include "format/names.h"
#include "layers/layers.h"
#include "util/path.h"

static void offer_in(struct quest *quest, enum location location, const char *dir, const char *name)
{
	auto_free char *path = path_join(dir, name);

	if (!quest_is_over(quest))
		quest_offer_path(quest, location, "%s", path);
}

static void offer_beside(struct quest *quest, enum location location, const char *file,
			 const char *name)
{
	auto_free char *dir = path_dir(file);

	if (location != NOWHERE)
		offer_in(quest, location, dir, name);
}

static void follow_debuglink(struct quest *quest, enum location location, const char *image_path)
{
	const char *link = quest->image->probe.debuglink;
	auto_free char *hidden = path_join(".debug", link);
	auto_free char *dir = path_dir(image_path);
	auto_free char *whole = path_join(dir, link);
	auto_free char *other = name_across_usr(whole);
	auto_strings strings_t debug_dirs = {0};

	offer_in(quest, location, dir, link);
	offer_in(quest, location, dir, hidden);
	if (location == ON_HOST)
		return;
	location = debug_dirs_of(quest->request, location, &debug_dirs);
	vec_each(debug_dir, &debug_dirs) {
		offer_in(quest, location, *debug_dir, whole);
		if (other)
			offer_in(quest, location, *debug_dir, other);
		offer_in(quest, location, *debug_dir, link);
	}
}

/* A relative name counts from where the referring file was installed, which a copy has left. */
static void follow_name(struct quest *quest, enum location location, const strings_t *image_paths)
{
	if (*quest->name == '/') {
		offer_in(quest, location, "/", quest->name);
		return;
	}
	if (quest->wanted == WANT_DWO && *quest->dwo_dir == '/')
		offer_in(quest, location, quest->dwo_dir, quest->name);
	vec_each(path, image_paths)
		if (!streq(*path, quest->dwarf->path))
			offer_beside(quest, location, *path, quest->name);
}

static void look_beside_dwarf(struct quest *quest)
{
	const struct source *dwarf = quest->dwarf;
	const struct source *const owners[] = {dwarf, quest->image == dwarf ? NULL : quest->image};

	if (*quest->name != '/')
		offer_beside(quest, dwarf->location, dwarf->path, quest->name);
	if (strchr(quest->name, '/'))
		offer_beside(quest, dwarf->location, dwarf->path, path_base(quest->name));
	for (size_t i = 0; quest->wanted == WANT_DWO && i < ARRAY_SIZE(owners); i++)
		if (owners[i] && owners[i]->location != NOWHERE && !quest_is_over(quest))
			quest_offer_path(quest, owners[i]->location, "%s.dwp", owners[i]->path);
}

/* Plain perf tries its own directory, so a debug file there must not go unused. */
static void look_in_clients_dir(struct quest *quest, const strings_t *image_paths)
{
	auto_free char *link = str_format("/proc/%d/cwd", quest->request->thread);
	auto_free char *dir = quest_is_over(quest) ? NULL : host_read_link(AT_FDCWD, link);

	vec_each(path, image_paths) {
		auto_free char *tried = path_dir(*path);

		if (dir && streq(dir, tried) && !quest->request->fs->config.root)
			return;
	}
	if (dir && *dir == '/')
		offer_in(quest, ON_HOST, dir, quest->image->probe.debuglink);
}

static void seek(struct quest *quest)
{
	const struct source *image = quest->image;
	auto_strings strings_t paths = {0};
	enum location locations[2];
	size_t count = quest_locations(quest, locations);

	quest_image_paths(quest, &paths);
	if (quest->dwarf) {
		for (size_t i = 0; i < count; i++)
			follow_name(quest, locations[i], &paths);
		look_beside_dwarf(quest);
	} else if (image && image->probe.debuglink) {
		if (image->location == ON_HOST && !image->origin)
			follow_debuglink(quest, ON_HOST, image->path);
		for (size_t i = 0; i < count; i++)
			vec_each(path, &paths)
				follow_debuglink(quest, locations[i], *path);
		look_in_clients_dir(quest, &paths);
	}
}

const struct layer debuglink_layer = {
	.name = "debuglink",
	.seek = {[SEEK_PART] = seek},
};
