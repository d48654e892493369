/* The root, and walking down from it. */
#include "resolve/listing.h"
#include "tree/node.h"
#include "util/path.h"
#include "util/sort.h"

#define MAX_LINKS 40
#define MAX_PATH_BYTES (2 * PATH_MAX)

static LOOKUP(table_lookup)
{
	return views_lookup(request, dir, dir->views, name, out);
}

static LIST(table_list)
{
	views_list(dir->views, names);
	return 0;
}

static const struct {
	const char *name;
	LOOKUP((*lookup));
	LIST((*list));
	const struct view *const *views;
} top_dirs[] = {
	{"buildid", buildid_lookup, buildid_list},
	{"dso", named_lookup, named_list},
	{"path", path_lookup, NULL},
	{"pid", pids_lookup, pids_list},
	{"kernel", table_lookup, table_list, kernel_views},
	{"status", table_lookup, table_list, status_views},
};

static LOOKUP(root_lookup)
{
	for (size_t i = 0; i < ARRAY_SIZE(top_dirs); i++) {
		if (streq(name, top_dirs[i].name)) {
			entry_set_dir(out, dir, name, top_dirs[i].lookup, top_dirs[i].list)->views =
				top_dirs[i].views;
			return 0;
		}
	}
	return mirror_lookup(request, dir, name, out);
}

static LIST(root_list)
{
	for (size_t i = 0; i < ARRAY_SIZE(top_dirs); i++)
		names_add(names, top_dirs[i].name, S_IFDIR);
	return 0;
}

struct node *tree_root(void)
{
	struct node *root = node_new();

	*root = (struct node){.path = str_copy(""), .lookup = root_lookup, .list = root_list};
	return root;
}

/* A recorded path may start like one of ours, as /path/to/app does, and gets the names we lack. */
static bool may_hide_recorded_path(struct request *request, const struct node *dir)
{
	const struct node *top = dir;

	while (top->parent && top->parent->parent)
		top = top->parent;
	return top->parent && top->lookup != mirror_lookup && top->list &&
	       dir->lookup != mirror_lookup && dir->lookup != path_lookup &&
	       layers_have_dir(request, top->path);
}

int tree_lookup(struct request *request, const struct node *parent, const char *name,
		struct entry *out)
{
	*out = (struct entry){0};
	fail_forget();
	if (!parent->lookup)
		return -ENOTDIR;
	if (strlen(parent->path) + strlen(name) > MAX_PATH_BYTES)
		return -ENAMETOOLONG;
	int error = parent->lookup(request, parent, name, out);

	if (error != -ENOENT)
		return error;
	auto_free char *reason = str_copy(fail_reason(error));

	if (may_hide_recorded_path(request, parent) &&
	    !mirror_find(request, parent, name, true, out))
		return 0;
	return fail(error, "%s", reason);
}

int tree_read(struct request *request, const struct node *file, bool may_promise, struct blob **out)
{
	auto_entry struct entry entry;

	request->may_promise = may_promise;
	int error = tree_lookup(request, file->parent, path_base(file->path), &entry);

	*out = entry.type == S_IFREG ? take(entry.blob) : NULL;
	return error ? error : *out ? 0 : -ESTALE;
}

static const char *text_of(const void *name)
{
	return ((const struct name *)name)->text;
}

int tree_list(struct request *request, const struct node *dir, names_t *out)
{
	size_t kept = 0;

	*out = (names_t){0};
	fail_forget();
	if (!dir->lookup)
		return -ENOTDIR;
	/* Or `find` would download everything that it passes. */
	request->offline = true;
	int error = dir->list ? dir->list(request, dir, out) : 0;

	vec_sort_by_text(out, text_of);
	vec_each(name, out) {
		if (kept && streq(name->text, out->items[kept - 1].text))
			free(name->text);
		else
			out->items[kept++] = *name;
	}
	out->count = kept;
	return error;
}

int tree_walk(struct request *request, const char *path, struct entry *out)
{
	auto_free char *rest = str_copy(path);

	*out = (struct entry){.node = tree_root(), .type = S_IFDIR};
	for (int links = 0; *rest;) {
		struct span text = span_of(rest);
		auto_free char *name = span_copy(span_next_field(&text, '/'));
		auto_entry struct entry next = {0};
		int error = out->type == S_IFDIR ? 0 : -ENOTDIR;

		memmove(rest, text.data, text.size + 1);
		if (!error &&
		    (!*name || streq(name, ".") || (streq(name, "..") && !out->node->parent)))
			continue;
		if (!error && streq(name, ".."))
			next = (struct entry){.node = object_ref(out->node->parent),
					      .type = S_IFDIR};
		else if (error || (error = tree_lookup(request, out->node, name, &next)))
			return error;
		if (next.type == S_IFLNK) {
			auto_free char *after = rest;

			rest = str_format("%s/%s", next.blob->data, after);
			if (++links > MAX_LINKS)
				return -ELOOP;
			continue;
		}
		entry_free(out);
		*out = next;
		next = (struct entry){0};
	}
	return 0;
}
