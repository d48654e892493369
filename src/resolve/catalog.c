#include "resolve/catalog.h"

#include "format/build_id.h"
#include "format/kallsyms.h"
#include "format/names.h"
#include "format/perf_cache.h"
#include "host/caller.h"
#include "resolve/archive.h"
#include "util/path.h"

/* The first character of a key says what the rest is. */
#define KEY_ID "#"
#define KEY_NAME "="
#define KEY_PATH ":"
#define KEY_LINK "@"

struct entry {
	const struct scanned *file;
	const struct member *member;
	char *inner; /* its path from the top of the source, or where perf's cache says it ran from
		      */
	bool stands_elsewhere; /* `inner` is a path that it has on some machine */
};

struct key {
	char *text;
	size_t entry;
};

struct catalog {
	enum location location;
	struct scan scan;
	VEC(struct entry) entries;
	VEC(struct key) keys; /* sorted */
	bool has_listed_ids, has_damage;
	uint64_t bytes;
};

static void catalog_destroy(void *self)
{
	struct catalog *catalog = self;

	vec_each(entry, &catalog->entries)
		free(entry->inner);
	vec_each(key, &catalog->keys)
		free(key->text);
	free(catalog->entries.items);
	free(catalog->keys.items);
	scan_free(&catalog->scan);
}

static void add_key(struct catalog *catalog, const char *kind, const char *text)
{
	if (!text)
		return;
	vec_push(&catalog->keys,
		 (struct key){str_format("%s%s", kind, text), catalog->entries.count});
	catalog->bytes += 2 * strlen(text) + 64;
}

static void add_entry(struct catalog *catalog, const struct scanned *file,
		      const struct member *member)
{
	struct entry entry = {.file = file, .member = member};
	bool inside = file->is_archive && member->name && !streq(member->name, ".");
	const char *path =
		inside ? member->name
		       : file->path + (catalog->location == IN_ROOT ? 0 : file->top_length);
	auto_free char *id = NULL;

	catalog->has_listed_ids |= file->is_archive && !member->name;
	if (!file->is_archive || member->name) {
		bool cached = perf_cache_parse(path, &entry.inner, &id) &&
			      build_id_matches(id, member->id);

		if (!cached) {
			free(entry.inner);
			entry.inner = path_normal("/", path);
		}
		entry.stands_elsewhere = cached || inside;
		auto_free char *name = name_of_path(entry.inner);
		auto_free char *module = module_name_of(entry.inner);

		add_key(catalog, KEY_NAME, name);
		add_key(catalog, KEY_NAME, module);
		add_key(catalog, KEY_NAME, member->soname);
		add_key(catalog, KEY_PATH, entry.inner);
		add_key(catalog, KEY_LINK, member->debuglink);
	}
	add_key(catalog, KEY_ID, member->id ? member->id : member->features ? "-" : NULL);
	vec_push(&catalog->entries, entry);
}

static int by_text(const void *left, const void *right)
{
	const struct key *a = left, *b = right;
	int order = strcmp(a->text, b->text);

	return order ? order : compare_u64(a->entry, b->entry);
}

static struct catalog *catalog_new(enum location location, struct scan scan)
{
	struct catalog *catalog = object_new(sizeof(*catalog), catalog_destroy);

	catalog->location = location;
	catalog->scan = scan;
	catalog->bytes = 1 + scan.dull.count * sizeof(uint64_t) + scan.files.count * 256;
	vec_each(file, &scan.files) {
		catalog->has_damage |= (*file)->damage != NULL;
		vec_each(member, &(*file)->members)
			add_entry(catalog, *file, member);
	}
	vec_sort(&catalog->keys, by_text);
	return catalog;
}

struct order {
	struct request *request;
	enum location location;
	struct scan_plan plan;
};

static bool is_same_scan(const struct scan *a, const struct scan *b)
{
	return a->files.count == b->files.count && a->dull.count == b->dull.count &&
	       (!a->files.count ||
		!memcmp(a->files.items, b->files.items, a->files.count * sizeof(void *))) &&
	       (!a->dull.count ||
		!memcmp(a->dull.items, b->dull.items, a->dull.count * sizeof(uint64_t)));
}

static int make_catalog(void *context, struct made *made)
{
	AS_OWNER();
	struct order *order = context;
	auto_request struct request own = {.fs = order->request->fs};
	const struct catalog *previous = made->previous;
	struct catalog *catalog;
	struct scan scan;

	order->plan.root = order->location == IN_ROOT ? request_root(&own) : HOST_ROOT;
	scan_run(&own.fs->store, &order->plan, previous ? &previous->scan : NULL, &scan);
	if (previous && is_same_scan(&scan, &previous->scan)) {
		scan_free(&scan);
		catalog = object_ref(previous);
	} else {
		catalog = catalog_new(order->location, scan);
	}
	*made = (struct made){catalog, catalog->bytes, .lifetime_ms = RESCAN_MS, .pinned = true};
	return 0;
}

struct catalog *catalog_get(struct request *request, enum location location, struct scan_plan plan)
{
	auto_buf struct buf key = {0};
	struct catalog *catalog = NULL;

	buf_printf(&key, "catalog %d%d%d", location, plan.recursive, plan.names_only);
	vec_each(path, plan.paths)
		buf_printf(&key, "\n%s", *path);
	cache_get(request->fs->store.cache, key.data, make_catalog,
		  &(struct order){request, location, plan}, &catalog);
	return catalog;
}

struct match {
	const struct entry *entry;
	uint64_t rank;
};

typedef VEC(struct match) matches_t;

static bool sorts_before(const void *key, const void *text)
{
	return strcmp(((const struct key *)key)->text, text) < 0;
}

/* Adds the entries that have the key, or with a `length` those whose keys start with that much of
 * it. */
static void collect(const struct catalog *catalog, const char *kind, const char *text,
		    size_t length, matches_t *matches)
{
	if (!text)
		return;
	auto_free char *sought = str_format("%s%.*s", kind, (int)MIN(length, strlen(text)), text);

	for (size_t i = vec_lower_bound(&catalog->keys, sought, sorts_before);
	     i < catalog->keys.count; i++) {
		const struct key *key = &catalog->keys.items[i];
		const char *rest = after_prefix(key->text, sought);

		if (!rest || (*rest && length > strlen(text)))
			break;
		vec_push(matches, (struct match){&catalog->entries.items[key->entry], 0});
	}
}

#define WHOLE SIZE_MAX

static void collect_named(const struct catalog *catalog, const char *name, matches_t *matches)
{
	auto_free char *as_file = str_format("%s%s", name, ends_with(name, ".ko") ? "" : ".ko");
	auto_free char *module = module_name_of(as_file);

	collect(catalog, KEY_NAME, name, strlen(name), matches);
	collect(catalog, KEY_NAME, module, WHOLE, matches);
}

static void collect_for(const struct catalog *catalog, const struct quest *quest,
			matches_t *matches)
{
	auto_free char *other =
		quest->mode == SEEK_GIVEN_PATH ? name_across_usr(quest->name) : NULL;
	const struct source *image = quest->image;

	if (quest->mode == SEEK_NAME) {
		collect_named(catalog, quest->name, matches);
	} else if (quest->mode == SEEK_BASE_NAME) {
		collect(catalog, KEY_NAME, quest->name, WHOLE, matches);
	} else if (quest->mode != SEEK_PART) {
		collect(catalog, KEY_PATH, quest->name, WHOLE, matches);
		collect(catalog, KEY_PATH, matches->count ? NULL : other, WHOLE, matches);
	} else if (quest->id) {
		collect(catalog, KEY_ID, quest->id, build_id_stem(quest->id), matches);
	}
	if (quest->mode == SEEK_PART &&
	    (quest->wanted == WANT_DWO || (!quest->id && image && image->probe.debuglink)))
		collect(catalog, KEY_ID, "-", WHOLE, matches);
	if (quest->mode == SEEK_PART && quest->wanted < WANT_ALTLINK && image)
		collect(catalog, KEY_NAME, image->probe.debuglink, WHOLE, matches);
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

static int open_file(const struct catalog *catalog, struct request *request,
		     const struct scanned *file, struct blob **out)
{
	struct stat status;
	int fd = host_open_file(catalog->location == IN_ROOT ? request_root(request) : HOST_ROOT,
				file->path, &status);

	if (fd >= 0)
		*out = blob_of_file(fd, &status);
	return MIN(fd, 0);
}

static bool may_see(const struct catalog *catalog, struct request *request,
		    const struct scanned *file)
{
	auto_unref struct blob *blob = NULL;

	return !caller_is_guest() || !open_file(catalog, request, file, &blob);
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

	/* Only when deciding by path does a second file matter: it may make the answer ambiguous.
	 */
	if (!rank || (rank <= quest->best_rank && quest->mode <= SEEK_NAME)) {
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
	else if (member->name && !open_file(catalog, quest->request, entry->file, &archive))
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

	if (open_file(catalog, quest->request, file, &archive))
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
		collect(catalog, KEY_ID, is_kernel ? "" : id, is_kernel ? 0 : build_id_stem(id),
			&matches);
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
		    !may_see(catalog, quest->request, match->entry->file))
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

		if (file->damage && may_see(catalog, quest->request, file))
			quest_note(quest, verdict_of_error(file->error), file->path, file->damage);
	}
	return offered;
}

size_t catalog_offer_module(const struct catalog *catalog, struct quest *quest, const char *module)
{
	auto_vec matches_t matches = {0};

	collect(catalog, KEY_NAME, module, WHOLE, &matches);
	vec_each(match, &matches)
		offer_entry(catalog, quest, match);
	return matches.count;
}

void catalog_list(const struct catalog *catalog, struct listing *listing)
{
	const char *prefix = listing->id_prefix ? listing->id_prefix : "";
	auto_vec matches_t matches = {0};

	if (listing->name)
		collect_named(catalog, listing->name, &matches);
	else if (listing->path || listing->debuglink)
		collect(catalog, listing->path ? KEY_PATH : KEY_LINK,
			listing->path ? listing->path : listing->debuglink, WHOLE, &matches);
	else
		collect(catalog, KEY_ID, prefix, strlen(prefix), &matches);
	vec_each(match, &matches) {
		const struct entry *entry = match->entry;
		bool named = entry->member->features & (ELF_IMAGE | ELF_KERNEL) || listing->name;

		if (listing_wants(listing, entry->member, entry->inner) &&
		    may_see(catalog, listing->request, entry->file))
			listing_add(listing, entry->member->id, named ? entry->inner : NULL);
	}
}

bool catalog_has_dir(const struct catalog *catalog, struct request *request, const char *path)
{
	auto_free char *prefix = str_format(KEY_PATH "%s/", path);

	for (size_t i = vec_lower_bound(&catalog->keys, prefix, sorts_before);
	     i < catalog->keys.count && after_prefix(catalog->keys.items[i].text, prefix); i++)
		if (may_see(catalog, request,
			    catalog->entries.items[catalog->keys.items[i].entry].file))
			return true;
	return false;
}
