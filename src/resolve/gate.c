/* The gate: whether a proposed file is the right build, and better than the best so far. */
#include "format/build_id.h"
#include "format/names.h"
#include "resolve/quest.h"
#include "store/job.h"

/* The feature bits are in order of richness. */
static unsigned richness(unsigned features)
{
	return features & ELF_SYMTAB ? features & ELF_UNSTRIPPED
				     : features & (ELF_ANY_SYMBOLS | ELF_DWARF);
}

static uint64_t rank_of_part(enum wanted wanted, unsigned features)
{
	switch (wanted) {
	case WANT_EXECUTABLE:
		return features & ELF_IMAGE ? 1 + richness(features) : 0;
	case WANT_SYMBOLS:
		return features & ELF_ANY_SYMBOLS
			       ? richness(features & ELF_SYMTAB ? features : features & ~ELF_DWARF)
			       : 0;
	case WANT_DEBUGINFO:
		return features & (ELF_UNSTRIPPED | ELF_KALLSYMS) ? richness(features) : 0;
	case WANT_DWO:
		return features & ELF_DWO ? 1 : 0;
	default:
		return 1;
	}
}

uint64_t quest_rank(const struct quest *quest, const struct member *member, const char *origin)
{
	unsigned features = member->features;

	if (quest->mode == SEEK_PART)
		return rank_of_part(quest->wanted, features);
	/* A kernel is known by its symbols as well as by its image. */
	bool stands = features & (ELF_IMAGE | ELF_KERNEL | ELF_KALLSYMS);

	if (quest->mode != SEEK_NAME)
		return stands || quest->mode != SEEK_BASE_NAME
			       ? (stands ? 1u << 16 : 0) | (1 + richness(features))
			       : 0;
	uint64_t fit = name_fit(quest->name, origin, member->soname);

	if (!fit || features & ELF_DWO)
		return 0;
	return fit << 60 | (uint64_t)stands << 59 |
	       (uint64_t)(features & ELF_NATIVE ? 1 : 0) << 58 |
	       MIN(member->mtime, (uint64_t)1 << 40) << 16 | richness(features);
}

bool quest_could_use(const struct quest *quest, unsigned features)
{
	return quest->mode != SEEK_PART || rank_of_part(quest->wanted, features) > quest->best_rank;
}

bool quest_is_over(const struct quest *quest)
{
	if (quest->mode == SEEK_PART &&
	    (quest->wanted == WANT_SYMBOLS || quest->wanted == WANT_DEBUGINFO))
		return quest->best_rank == ELF_UNSTRIPPED;
	return quest->best || quest->ambiguous || (quest->mode != SEEK_PART && quest->dso->known);
}

void quest_note(struct quest *quest, enum verdict verdict, const char *path, const char *detail)
{
	if (quest->trail)
		trail_add(quest->trail, (struct step){quest->wanted, quest->layer, verdict,
						      (char *)path, (char *)detail});
}

void quest_fail(struct quest *quest, const char *path, int error)
{
	enum verdict verdict = verdict_of_error(error);
	const char *reason = fail_reason(error);

	quest_note(quest, verdict, path, streq(reason, strerror(ENOENT)) ? NULL : reason);
	if (verdict != VERDICT_MISSING && !quest->error) {
		quest->error = error;
		quest->reason = str_format("%s: %s", path, reason);
	}
	fail_forget();
}

static enum verdict judge_dwo(struct quest *quest, const struct source *source, char **detail)
{
	struct job job = {JOB_DWO_IDS, {[SLOT_INPUT] = source->blob}, .subject = source->path};
	auto_unref struct blob *ids = NULL;
	struct span list = {0};

	if (!source_has(source, ELF_DWO))
		return VERDICT_LACKING;
	int error = job_in_memory(&quest->request->fs->store, &job, false, &ids);

	if (error || (error = blob_map(ids, &list))) {
		*detail = str_copy(fail_reason(error));
		return verdict_of_error(error);
	}
	for (size_t at = 0; at + 8 <= list.size; at += 8)
		if (bytes_get(list.data + at, 8, false) == quest->dwo_id)
			return VERDICT_USED;
	*detail = str_format("it has no unit %016" PRIx64, quest->dwo_id);
	return VERDICT_WRONG_ID;
}

static enum verdict judge_by_crc(struct quest *quest, const struct source *source, char **detail)
{
	uint32_t crc, wanted = quest->image->probe.debuglink_crc;
	int error = store_crc(&quest->request->fs->store, source->blob, &crc);

	if (error) {
		*detail = str_copy(fail_reason(error));
		return verdict_of_error(error);
	}
	if (crc == wanted)
		return VERDICT_USED;
	*detail = str_format("its CRC is %08x, not %08x", crc, wanted);
	return VERDICT_WRONG_CRC;
}

static bool has_other_code(const struct source *a, const struct source *b)
{
	uint64_t first = a ? elf_code_shape(&a->probe.layout) : 0,
		 second = elf_code_shape(&b->probe.layout);

	return first && second && first != second;
}

static enum verdict judge_part(struct quest *quest, const struct source *source, char **detail)
{
	const char *id = source->probe.id;
	bool debug = quest->wanted == WANT_SYMBOLS || quest->wanted == WANT_DEBUGINFO;

	if (quest->wanted == WANT_DWO)
		return judge_dwo(quest, source, detail);
	if (source == quest->image || source == quest->dso->named)
		return VERDICT_USED;
	if (debug && (!id || !quest->id) && quest->image && quest->image->probe.debuglink)
		return judge_by_crc(quest, source, detail);
	if (!build_id_matches(id, quest->id)) {
		*detail = id ? str_format("its id is %s", id) : str_copy("it has no build id");
		return VERDICT_WRONG_ID;
	}
	/* An id can be set by hand, and then two programs may share one. */
	if (debug && has_other_code(quest->image, source)) {
		*detail = str_copy("it has the same id, but other code");
		return VERDICT_WRONG_ID;
	}
	return VERDICT_USED;
}

static bool is_same_build(struct quest *quest, const struct source *a, const struct source *b)
{
	uint32_t first, second;

	if (a->probe.id || b->probe.id)
		return build_id_matches(a->probe.id, b->probe.id) && !has_other_code(a, b);
	return !store_crc(&quest->request->fs->store, a->blob, &first) &&
	       !store_crc(&quest->request->fs->store, b->blob, &second) && first == second;
}

static enum verdict judge(struct quest *quest, const struct source *source, uint64_t rank,
			  char **detail)
{
	enum verdict verdict = VERDICT_USED;

	if (quest->mode == SEEK_PART)
		verdict = judge_part(quest, source, detail);
	else if (rank && quest->guard && (*detail = guard_objection(quest->guard, source)))
		verdict = VERDICT_CHANGED;
	if (verdict != VERDICT_USED)
		return verdict;
	if (!rank) {
		static const char *const lacks[WANTS] = {
			"it has no code", "it has no symbols",
			"it has neither DWARF nor a full symbol table"};

		*detail = str_copy(quest->mode == SEEK_NAME ? "it goes by another name"
							    : lacks[quest->wanted]);
		return VERDICT_LACKING;
	}
	if (quest_is_by_path(quest) && quest->best && !is_same_build(quest, quest->best, source)) {
		*detail = str_copy("another build goes by the same name");
		return VERDICT_AMBIGUOUS;
	}
	bool settled = quest->best && quest->mode == SEEK_PART &&
		       quest->wanted == WANT_EXECUTABLE &&
		       (quest->best->layer != source->layer || quest->best == quest->dso->named);

	if (rank > quest->best_rank && !settled)
		return VERDICT_USED;
	*detail = str_copy(has_other_code(quest->best, source) && quest->mode == SEEK_PART
				   ? "it has the same id, but other code than the earlier file"
				   : "an earlier file is as good");
	return VERDICT_LACKING;
}

static const char *best_feature(const struct source *source)
{
	return source_has(source, ELF_DWARF | ELF_DWO) ? "dwarf" : source_kind_of_symbols(source);
}

static bool is_same_file(const struct source *a, const struct source *b)
{
	return a && a != b && streq(a->blob->identity, b->blob->identity) &&
	       streq(a->path, b->path);
}

/* A file that is already in hand is offered first, and then found again by its layer. */
static bool is_repeat(const struct quest *quest, const struct source *source)
{
	return quest->mode == SEEK_PART && !quest->dwarf &&
	       (is_same_file(quest->best, source) || is_same_file(quest->image, source));
}

void quest_offer(struct quest *quest, struct source *source, int error)
{
	auto_unref struct source *owned = source;
	auto_free char *path =
		quest->trail || error ? source_show_path(source, quest->request) : NULL;
	auto_free char *detail = NULL;

	if (!source->layer)
		source->layer = quest->layer;
	if (error) {
		quest_fail(quest, path, error);
		return;
	}
	if (is_repeat(quest, source))
		return;
	struct member facts = {.soname = source->probe.soname,
			       .features = source->probe.features,
			       .mtime = source->mtime.tv_sec};
	uint64_t rank = quest_rank(quest, &facts, source->origin ? source->origin : source->path);
	enum verdict verdict = judge(quest, source, rank, &detail);

	if (quest->trail && quest->best && verdict == VERDICT_USED)
		trail_revise(&quest->trail->items[quest->best_step], VERDICT_LACKING,
			     "a later file is better");
	if (quest->trail && verdict == VERDICT_AMBIGUOUS)
		trail_revise(&quest->trail->items[quest->best_step], verdict, detail);
	quest->ambiguous |= verdict == VERDICT_AMBIGUOUS;
	quest_note(quest, verdict, path, verdict == VERDICT_USED ? best_feature(source) : detail);
	if (verdict != VERDICT_USED)
		return;
	object_unref(quest->best);
	quest->best = take(owned);
	quest->best_rank = rank;
	quest->best_step = quest->trail ? quest->trail->count - 1 : 0;
}
