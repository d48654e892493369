/* The debuginfod servers, asked only for what is still missing. */
#include "layers/layers.h"
#include "resolve/download.h"

static bool is_missing(const struct quest *quest)
{
	if (quest->wanted == WANT_SYMBOLS)
		return !source_has(quest->best, ELF_SYMTAB | ELF_KALLSYMS);
	return quest->wanted == WANT_DEBUGINFO ? !source_has(quest->best, ELF_DWARF) : !quest->best;
}

static void seek(struct quest *quest)
{
	const char *what = quest->wanted == WANT_EXECUTABLE ? "executable" : "debuginfo";
	const char *servers = quest->request->fs->config.debuginfod;
	auto_unref struct blob *blob = NULL;

	if (!servers || !quest->id || !is_missing(quest))
		return;
	/* Not the URL, which may hold a password. */
	auto_free char *path = str_format("buildid/%s/%s", quest->id, what);
	int error = download(quest->request, quest->id, what, &blob);

	if (error == -EPROTO) {
		quest_note(quest, VERDICT_WRONG_ID, path, fail_reason(error));
	} else if (error) {
		quest_fail(quest, path, error);
	} else {
		struct source *source = source_new(blob, NOWHERE, path);

		quest_offer(quest, source, source_probe(source, &quest->request->fs->store));
	}
}

static void list(struct listing *listing)
{
	auto_strings strings_t ids = {0};

	downloads_list(listing->request->fs, &ids);
	vec_each(id, &ids)
		if (listing_wants(listing, &(struct member){.id = *id}, NULL))
			listing_add(listing, *id, NULL);
}

const struct layer debuginfod_layer = {
	.name = "debuginfod",
	.seek = {[SEEK_PART] = seek},
	.list = list,
};
