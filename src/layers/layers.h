/* The lookup chain. */
#pragma once

#include "resolve/layer.h"

extern const struct layer search_layer, buildid_cache_layer, debuglink_layer, debug_dir_layer,
	system_layer, kernel_layer, process_layer, kept_layer, debuginfod_layer;

/* In order, ending in NULL. */
extern const struct layer *const all_layers[];

/* The debug directories in one root, and whether they are that root's or the host's. */
enum location debug_dirs_of(const struct request *request, enum location root, strings_t *dirs);

/* One round of keep: saves the images that only a live process can reach. */
void kept_collect(struct request *request);
