/* Nodes, the root, and walking. */
#include "resolve/listing.h"
#include "tree/node.h"
#include "util/map.h"
#include "util/path.h"

#define MAX_LINKS 40
#define MAX_PATH_BYTES (2 * PATH_MAX)

static void node_destroy(void *self)
{
	struct node *node = self;

	object_unref(node->parent);
	free(node->path);
	free(node->text);
	free(node->argument);
}

char *node_child_path(const struct node *dir, const char *name)
{
	return str_format("%s/%s", dir->path, name);
}

char *node_way_up(const struct node *dir)
{
	struct buf way = {0};

	for (; dir->parent; dir = dir->parent)
		buf_add_text(&way, "../");
	return buf_take(&way);
}

static struct node *set_child(struct entry *out, const struct node *parent, const char *name,
			      mode_t type)
{
	struct node *node = object_new(sizeof(*node), node_destroy);

	*node = *parent;
	node->path = node_child_path(parent, name);
	node->parent = object_ref(parent);
	node->text = str_copy(parent->text);
	node->argument = str_copy(parent->argument);
	node->lookup = NULL;
	node->list = NULL;
	*out = (struct entry){.node = node, .type = type};
	return node;
}

struct node *entry_set_dir(struct entry *out, const struct node *parent, const char *name,
			   __typeof__(parent->lookup) lookup, __typeof__(parent->list) list)
{
	struct node *node = set_child(out, parent, name, S_IFDIR);

	node->lookup = lookup;
	node->list = list;
	return node;
}

int entry_set_file(struct entry *out, const struct node *parent, const char *name,
		   struct blob *blob)
{
	set_child(out, parent, name, S_IFREG);
	out->blob = blob;
	return 0;
}

int entry_set_link(struct entry *out, const struct node *parent, const char *name,
		   const char *format, ...)
{
	auto_free char *target = STR_FORMAT_ARGUMENTS(format);
	struct buf text = {0};

	buf_add_text(&text, target);
	set_child(out, parent, name, S_IFLNK);
	out->blob = blob_of_buf(&text);
	return 0;
}

void node_set_text(struct node *node, enum dso_key key, const char *text)
{
	free(node->text);
	node->key = key;
	node->text = str_copy(text);
}

void entry_free(struct entry *entry)
{
	object_unref(entry->node);
	object_unref(entry->blob);
	*entry = (struct entry){0};
}

void names_add(names_t *names, const char *text, mode_t type)
{
	if (*text && strlen(text) <= NAME_MAX && !strchr(text, '/') && !streq(text, ".") &&
	    !streq(text, ".."))
		vec_push(names, (struct name){str_copy(text), type});
}

void names_free(names_t *names)
{
	vec_each(name, names)
		free(name->text);
	free(names->items);
}

const char *node_path(const struct node *node)
{
	return node->path;
}

uint64_t node_generation(const struct node *node)
{
	uint64_t facts[] = {(uintptr_t)node->lookup, node->start_time,
			    node->text ? hash_bytes(node->text, strlen(node->text)) : 0};

	return hash_bytes(facts, sizeof(facts));
}

static LOOKUP(table_lookup)
{
	return views_lookup(request, dir, dir->views, name, out);
}

static int table_list(UNUSED struct request *request, const struct node *dir, names_t *names)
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

static int root_list(UNUSED struct request *request, UNUSED const struct node *dir, names_t *names)
{
	for (size_t i = 0; i < ARRAY_SIZE(top_dirs); i++)
		names_add(names, top_dirs[i].name, S_IFDIR);
	return 0;
}

struct node *tree_root(void)
{
	struct node *root = object_new(sizeof(*root), node_destroy);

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

static int by_text(const void *a, const void *b)
{
	return strcmp(((const struct name *)a)->text, ((const struct name *)b)->text);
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

	vec_sort(out, by_text);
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
