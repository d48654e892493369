/* buildid/: a directory for each build id, or unique start of one. */
#include "format/build_id.h"
#include "resolve/listing.h"
#include "tree/node.h"

/* The only id that starts so: -ENOENT or -ENOTUNIQ. */
static int id_complete(struct request *request, const char *prefix, char **id)
{
	auto_listing struct listing listing = {.request = request, .id_prefix = prefix};
	auto_strings strings_t ids = {0};

	listing_fill(&listing);
	listing_ids(&listing, &ids);
	if (ids.count > 1 && !strings_contain(&ids, prefix))
		return fail(-ENOTUNIQ, "%zu build ids start so; give more digits", ids.count);
	if (ids.count)
		*id = str_copy(ids.items[0]);
	return ids.count ? 0 : -ENOENT;
}

LOOKUP(buildid_lookup)
{
	auto_free char *typed = build_id_parse(name);
	auto_free char *whole = NULL;

	if (!typed || strlen(typed) < BUILD_ID_MIN_PREFIX)
		return -ENOENT;
	/* The usual length needs no looking, which keeps this directory quick. */
	int error = strlen(typed) == BUILD_ID_PERF_DIGITS ? 0 : id_complete(request, typed, &whole);

	if (error && (error != -ENOENT || strlen(typed) < BUILD_ID_MIN_DIGITS))
		return error;
	entry_set_dso(out, dir, name, BY_ID, whole ? whole : typed);
	return 0;
}

LIST(buildid_list)
{
	auto_listing struct listing listing = {.request = request};
	auto_strings strings_t ids = {0};

	listing_fill(&listing);
	listing_ids(&listing, &ids);
	vec_each(id, &ids)
		if (strlen(*id) >= BUILD_ID_MIN_PREFIX)
			names_add(names, *id, S_IFDIR);
	return 0;
}
