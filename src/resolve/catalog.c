/* Making a catalog, and finding its entries by key. */
#include "resolve/catalog_entries.h"

#include "format/build_id.h"
#include "format/kallsyms.h"
#include "format/names.h"
#include "format/perf_cache.h"
#include "host/caller.h"
#include "util/path.h"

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

struct catalog *catalog_new(enum location location, struct scan scan)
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

	order->plan.root = location_root(&own, order->location);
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

static bool sorts_before(const void *key, const void *text)
{
	return strcmp(((const struct key *)key)->text, text) < 0;
}

void catalog_collect(const struct catalog *catalog, const char *kind, const char *text,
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

void catalog_collect_named(const struct catalog *catalog, const char *name, matches_t *matches)
{
	auto_free char *as_file = str_format("%s%s", name, ends_with(name, ".ko") ? "" : ".ko");
	auto_free char *module = module_name_of(as_file);

	catalog_collect(catalog, KEY_NAME, name, strlen(name), matches);
	catalog_collect(catalog, KEY_NAME, module, WHOLE, matches);
}

int catalog_open_file(const struct catalog *catalog, struct request *request,
		      const struct scanned *file, struct blob **out)
{
	return blob_open(location_root(request, catalog->location), file->path, out);
}

bool catalog_may_see(const struct catalog *catalog, struct request *request,
		     const struct scanned *file)
{
	auto_unref struct blob *blob = NULL;

	return !caller_is_guest() || !catalog_open_file(catalog, request, file, &blob);
}

void catalog_list(const struct catalog *catalog, struct listing *listing)
{
	const char *prefix = listing->id_prefix ? listing->id_prefix : "";
	auto_vec matches_t matches = {0};

	if (listing->name)
		catalog_collect_named(catalog, listing->name, &matches);
	else if (listing->path)
		catalog_collect(catalog, KEY_PATH, listing->path, WHOLE, &matches);
	else
		catalog_collect(catalog, KEY_ID, prefix, strlen(prefix), &matches);
	vec_each(match, &matches) {
		const struct entry *entry = match->entry;
		bool named = entry->member->features & (ELF_IMAGE | ELF_KERNEL) || listing->name;

		if (listing_wants(listing, entry->member, entry->inner) &&
		    catalog_may_see(catalog, listing->request, entry->file))
			listing_add(listing, entry->member->id, named ? entry->inner : NULL);
	}
}

bool catalog_has_dir(const struct catalog *catalog, struct request *request, const char *path)
{
	auto_free char *prefix = str_format(KEY_PATH "%s/", path);

	for (size_t i = vec_lower_bound(&catalog->keys, prefix, sorts_before);
	     i < catalog->keys.count && after_prefix(catalog->keys.items[i].text, prefix); i++)
		if (catalog_may_see(catalog, request,
				    catalog->entries.items[catalog->keys.items[i].entry].file))
			return true;
	return false;
}
