/* dso/: a directory for each name that a DSO goes by. */
#include "format/kallsyms.h"
#include "format/names.h"
#include "resolve/listing.h"
#include "tree/node.h"

LOOKUP(named_lookup)
{
	auto_dso struct dso dso;

	dso_open(request, BY_NAME, name, false, &dso);
	/* One that is there but damaged or denied has a directory, whose lookup says so. */
	if (!dso.known && dso_find(&dso, WANT_EXECUTABLE, NULL) == -ENOENT)
		return -ENOENT;
	entry_set_dso(out, dir, name, BY_NAME, name);
	return 0;
}

LIST(named_list)
{
	auto_listing struct listing listing = {.request = request};

	listing_fill(&listing);
	vec_each(listed, &listing.found) {
		auto_free char *name = listed->path ? name_of_path(listed->path) : NULL;
		auto_free char *module = name && *name == '[' ? module_name_of(name) : NULL;

		if (name)
			names_add(names, module ? module : name, S_IFDIR);
	}
	return 0;
}
