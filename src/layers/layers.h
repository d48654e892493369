/* The lookup chain. */
#pragma once

#include "resolve/layer.h"

/* In order, ending in NULL. */
extern const struct layer *const all_layers[];

/* The debug directories in one root, and whether they are that root's or the host's. */
enum location debug_dirs_of(const struct request *request, enum location root, strings_t *dirs);
