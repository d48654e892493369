/* A .build-id/xx/rest directory tree, as perf's cache and the debug directories have. */
#pragma once

#include "host/open.h"

/* The ids under `dir` that start with `prefix`, and whose names end in `suffix`. */
void id_tree_list(int root, const char *dir, const char *prefix, const char *suffix,
		  strings_t *ids);
/* The spelling that the tree has of an id: its own, or one that perf has cut or padded. */
char *id_tree_spelling(int root, const char *dir, const char *id, const char *suffix);
/* The text of the id's link, or NULL. */
char *id_tree_link(int root, const char *dir, const char *id);
