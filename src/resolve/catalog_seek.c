/* Which of a catalog's entries may answer a quest, and offering them. */
#include "format/build_id.h"
#include "format/names.h"
#include "host/caller.h"
#include "resolve/archive.h"
#include "resolve/catalog_entries.h"
#include "util/path.h"

static void collect_by_id(const struct catalog *catalog, const char *id, matches_t *matches)
{
	auto_free char *stem = build_id_stem(id);

	catalog_collect_from(catalog, KEY_ID, stem, matches);
}

static void collect_for(const struct catalog *catalog, const struct quest *quest,
			matches_t *matches)
{
	auto_free char *other =
		quest->mode == SEEK_GIVEN_PATH ? name_across_usr(quest->name) : NULL;
	const struct source *image = quest->image;

	if (quest->mode == SEEK_NAME) {
		catalog_collect_named(catalog, quest->name, matches);
	} else if (quest->mode == SEEK_BASE_NAME) {
		catalog_collect(catalog, KEY_NAME, quest->name, matches);
	} else if (quest->mode != SEEK_PART) {
		catalog_collect(catalog, KEY_PATH, quest->name, matches);
		catalog_collect(catalog, KEY_PATH, matches->count ? NULL : other, matches);
	} else if (quest->id) {
		collect_by_id(catalog, quest->id, matches);
	}
	if (quest->mode == SEEK_PART &&
	    (quest->wanted == WANT_DWO || (!quest->id && image && image->probe.debuglink)))
		catalog_collect(catalog, KEY_ID, NO_ID, matches);
	if (quest->mode == SEEK_PART && !quest->dwarf && image)
		catalog_collect(catalog, KEY_NAME, image->probe.debuglink, matches);
}

/* Files without an id are too many to open them all, so their headers have to give a hint. */
static bool is_plausible(const struct quest *quest, const struct entry *entry)
{
	const struct member *member = entry->member;
	const struct source *image = quest->image;

	if (quest->mode != SEEK_PART)
		return true;
	if (quest->wanted == WANT_DWO)
		return streq(path_base(entry->inner), path_base(quest->name)) ||
		       ends_with(entry->inner, ".dwp");
	if (image && image->probe.debuglink && entry->inner &&
	    streq(path_base(entry->inner), image->probe.debuglink))
		return true;
	return member->id ? build_id_matches(member->id, quest->id)
			  : image && member->shape == elf_code_shape(&image->probe.layout);
}

static int best_first(const void *left, const void *right)
{
	const struct match *a = left, *b = right;

	return a->rank != b->rank ? compare_u64(b->rank, a->rank)
				  : (a->entry > b->entry) - (a->entry < b->entry);
}

static void offer_member(struct quest *quest, struct blob *archive, const struct entry *entry,
			 uint64_t rank)
{
	const struct member *member = entry->member;
	auto_free char *path = entry->stands_elsewhere
				       ? str_format("%s:%s", entry->file->path, member->name)
				       : str_copy(entry->file->path);
	struct store *store = &quest->request->fs->store;
	auto_unref struct blob *blob = NULL;

	/* A second file matters only when deciding by path, which it may make ambiguous. */
	if (!rank || (rank <= quest->best_rank && !quest_is_by_path(quest))) {
		quest_note(quest, VERDICT_LACKING, path, "not unpacked, as it would add nothing");
		return;
	}
	int error = archive_extract(store, archive, member, path, &blob);

	if (error) {
		quest_fail(quest, path, error);
		return;
	}
	struct source *source = source_new(blob, NOWHERE, path);

	source->origin = entry->stands_elsewhere ? str_copy(entry->inner) : NULL;
	source->mtime = (struct timespec){(time_t)member->mtime, 0};
	source->inode = 0;
	quest_offer(quest, source,
		    member->features & ELF_KALLSYMS ? source_assume_kallsyms(source, member->id)
						    : source_probe(source, store));
}

static void offer_entry(const struct catalog *catalog, struct quest *quest,
			const struct match *match)
{
	const struct entry *entry = match->entry;
	const struct member *member = entry->member;
	auto_unref struct blob *archive = NULL;

	if (!entry->file->is_archive)
		quest_offer_file(
			quest,
			&(struct offer){.location = catalog->location,
					.path = entry->file->path,
					.origin = entry->stands_elsewhere ? entry->inner : NULL,
					.kallsyms_id =
						member->features & ELF_KALLSYMS ? member->id : NULL,
					.confidential = true});
	else if (member->name && !catalog_open_file(catalog, quest->request, entry->file, &archive))
		offer_member(quest, archive, entry, match->rank);
}

struct package_order {
	struct store *store;
	struct blob *archive;
	const char *path;
};

static int make_package(void *context, struct made *made)
{
	const struct package_order *order = context;
	struct scanned *file = scanned_new(order->path, 0);
	struct scan scan = {0};
	AS_OWNER();
	int error = archive_index_fully(order->store, order->archive, file);

	file->is_archive = true;
	vec_push(&scan.files, file);
	made->value = catalog_new(ON_HOST, scan);
	made->keep_error = error == -EIO;
	return error;
}

/* A package that lists its ids is read in full only once something in it is wanted. */
static size_t seek_in_package(const struct catalog *catalog, struct quest *quest,
			      const struct scanned *file)
{
	struct store *store = &quest->request->fs->store;
	auto_unref struct catalog *inner = NULL;
	auto_unref struct blob *archive = NULL;

	if (catalog_open_file(catalog, quest->request, file, &archive))
		return 0;
	auto_free char *key = str_format("package %s %s", archive->identity, file->path);
	int error = cache_get(store->cache, key, make_package,
			      &(struct package_order){store, archive, file->path}, &inner);

	if (error)
		quest_fail(quest, file->path, error);
	return error ? 1 : catalog_seek(inner, quest);
}

/* Such a package has debug files, and with them perhaps their dwz file, or a kernel. */
static size_t seek_in_packages(const struct catalog *catalog, struct quest *quest)
{
	bool is_kernel = quest->mode == SEEK_NAME && streq(quest->name, "vmlinux");
	const char *id = quest->mode == SEEK_PART && quest->wanted != WANT_EXECUTABLE
				 ? quest->dso->id
				 : NULL;
	auto_vec matches_t matches = {0};
	const struct scanned *last = NULL;
	size_t offered = 0;

	if (quest->mode == SEEK_PART && quest->dso->kind != DSO_USER)
		id = quest->dso->id;
	if (is_kernel || id)
		collect_by_id(catalog, is_kernel ? "" : id, &matches);
	vec_sort(&matches, best_first);
	vec_each(match, &matches) {
		const struct scanned *file = match->entry->file;

		if (file->is_archive && !match->entry->member->name && file != last &&
		    !quest_is_over(quest))
			offered += seek_in_package(catalog, quest, last = file);
	}
	return offered;
}

size_t catalog_seek(const struct catalog *catalog, struct quest *quest)
{
	auto_vec matches_t matches = {0};
	const struct entry *last = NULL;
	size_t offered = 0;

	collect_for(catalog, quest, &matches);
	vec_each(match, &matches)
		match->rank = quest_rank(quest, match->entry->member, match->entry->inner);
	vec_sort(&matches, best_first);
	vec_each(match, &matches) {
		if (match->entry == last || !match->entry->inner ||
		    !is_plausible(quest, match->entry) ||
		    (quest->mode == SEEK_NAME && !match->rank) ||
		    (quest->mode == SEEK_PART && quest->best && match->rank <= quest->best_rank &&
		     !quest->trail) ||
		    !catalog_may_see(catalog, quest->request, match->entry->file))
			continue;
		offer_entry(catalog, quest, match);
		last = match->entry;
		offered++;
	}
	if (catalog->has_listed_ids)
		offered += seek_in_packages(catalog, quest);
	for (size_t i = 0; quest->trail && catalog->has_damage && i < catalog->scan.files.count;
	     i++) {
		const struct scanned *file = catalog->scan.files.items[i];

		if (file->damage && catalog_may_see(catalog, quest->request, file))
			quest_note(quest, verdict_of_error(file->error), file->path, file->damage);
	}
	return offered;
}

size_t catalog_offer_module(const struct catalog *catalog, struct quest *quest, const char *module)
{
	auto_vec matches_t matches = {0};

	catalog_collect(catalog, KEY_NAME, module, &matches);
	vec_each(match, &matches)
		offer_entry(catalog, quest, match);
	return matches.count;
}
