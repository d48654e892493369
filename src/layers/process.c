/* What live processes map. It offers only images: anyone can forge an id, and so plant symbols. */
#include "layers/layers.h"
#include "resolve/census.h"
#include "util/path.h"

static void seek(struct quest *quest)
{
	if (quest->wanted != WANT_EXECUTABLE || quest->dso->kind != DSO_USER || quest->best)
		return;
	auto_unref struct census *census = census_get(quest->request);
	bool any = false;

	vec_each(file, &census->files) {
		auto_unref struct process *process = NULL;

		if (quest_may_mean(quest, &file->facts) &&
		    !process_open(file->pid, file->start_time, &process)) {
			quest_offer_mapping(quest, process, &file->mapping);
			any = true;
		}
	}
	if (!any)
		quest_note(quest, VERDICT_MISSING, NULL, "no live process maps it");
}

static void list(struct listing *listing)
{
	auto_unref struct census *census = census_get(listing->request);

	vec_each(file, &census->files)
		if (listing_wants(listing, &file->facts, file->facts.name))
			listing_add(listing, file->facts.id, file->facts.name);
}

static bool has_dir(struct request *request, const char *path)
{
	auto_unref struct census *census = census_get(request);

	vec_each(file, &census->files)
		if (path_below(file->facts.name, path) && !streq(file->facts.name, path))
			return true;
	return false;
}

const struct layer process_layer = {
	.name = "process",
	.seek = {[SEEK_PART] = seek, [SEEK_NAME] = seek, [SEEK_LIVE_PATH] = seek},
	.list = list,
	.has_dir = has_dir,
};
