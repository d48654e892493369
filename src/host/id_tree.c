#include "host/id_tree.h"

#include "format/build_id.h"
#include "host/dir.h"
#include "util/path.h"

static void list_one(int root, const char *top, const char *first, const char *prefix,
		     const char *suffix, strings_t *ids)
{
	auto_free char *dir = path_join(top, first);
	auto_strings strings_t names = {0};

	host_list(root, dir, &names);
	vec_each(name, &names) {
		if (!ends_with(*name, suffix))
			continue;
		auto_free char *text =
			str_format("%s%.*s", first, (int)(strlen(*name) - strlen(suffix)), *name);
		auto_free char *id = build_id_parse(text);

		if (id && after_prefix(id, prefix))
			strings_take(ids, take(id));
	}
}

void id_tree_list(int root, const char *dir, const char *prefix, const char *suffix, strings_t *ids)
{
	auto_free char *top = path_join(dir, ".build-id");
	auto_strings strings_t firsts = {0};

	if (strlen(prefix) >= 2)
		strings_take(&firsts, str_slice(prefix, 2));
	else
		host_list(root, top, &firsts);
	vec_each(first, &firsts)
		if (strlen(*first) == 2)
			list_one(root, top, *first, prefix, suffix, ids);
}

char *id_tree_spelling(int root, const char *dir, const char *id, const char *suffix)
{
	auto_free char *stem = build_id_stem(id);
	auto_strings strings_t ids = {0};

	id_tree_list(root, dir, stem, suffix, &ids);
	vec_each(other, &ids)
		if (build_id_matches(*other, id))
			return str_copy(*other);
	return str_copy(id);
}

char *id_tree_link(int root, const char *dir, const char *id)
{
	auto_free char *path = build_id_path(dir, id, "");
	auto_free char *parent = path_dir(path);
	struct stat status;
	auto_close int fd = host_resolve(root, parent, &status);

	return fd < 0 ? NULL : host_read_link(fd, path_base(path));
}
