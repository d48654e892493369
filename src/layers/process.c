/* What live processes map. It offers only images: anyone can forge an id, and so plant symbols. */
#include "layers/layers.h"
#include "resolve/census.h"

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
		mapped_list(listing, &file->facts);
}

static bool has_dir(struct request *request, const char *path)
{
	auto_unref struct census *census = census_get(request);

	vec_each(file, &census->files)
		if (mapped_is_below(request, &file->facts, path))
			return true;
	return false;
}

const struct layer process_layer = {
	.name = "process",
	.seek = {[SEEK_PART] = seek, [SEEK_NAME] = seek, [SEEK_LIVE_PATH] = seek},
	.list = list,
	.has_dir = has_dir,
};
