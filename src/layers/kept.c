/*
 * Images that keep saved from processes. Like the process layer it offers only images, and since
 * the rights that guarded the originals are gone, only to the mount's owner.
 */
#include "resolve/kept.h"
#include "layers/layers.h"
#include "util/path.h"

static void seek(struct quest *quest)
{
	struct store *store = &quest->request->fs->store;

	if (quest->wanted != WANT_EXECUTABLE || quest->best)
		return;
	auto_unref kept_list_t *all = kept_get(quest->request);

	vec_each(kept, all) {
		auto_unref struct blob *blob = NULL;

		if (!quest_may_mean(quest, &kept->facts) ||
		    disk_get(&store->disk, kept->entry, &blob))
			continue;
		auto_free char *path = path_join(store->disk.path, kept->entry);
		struct source *source = source_new(blob, NOWHERE, path);

		source->origin = str_copy(kept->facts.name);
		source->was_mapped = true;
		source->inode = kept->inode;
		source->mtime = kept->mtime;
		quest_offer(quest, source, source_probe(source, store));
	}
}

static void list(struct listing *listing)
{
	auto_unref kept_list_t *all = kept_get(listing->request);

	vec_each(kept, all)
		mapped_list(listing, &kept->facts);
}

static bool has_dir(struct request *request, const char *path)
{
	auto_unref kept_list_t *all = kept_get(request);

	vec_each(kept, all)
		if (mapped_is_below(request, &kept->facts, path))
			return true;
	return false;
}

const struct layer kept_layer = {
	.name = "kept",
	.seek = {[SEEK_PART] = seek, [SEEK_NAME] = seek, [SEEK_LIVE_PATH] = seek},
	.list = list,
	.has_dir = has_dir,
};
