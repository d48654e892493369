#include "tree/node.h"

#include <limits.h>

#include "util/map.h"

static void node_destroy(void *self)
{
	struct node *node = self;

	object_unref(node->parent);
	free(node->path);
	free(node->text);
	free(node->argument);
}

struct node *node_new(void)
{
	return object_new(sizeof(struct node), node_destroy);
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
	struct node *node = node_new();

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
