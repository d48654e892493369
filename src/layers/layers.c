#include "layers/layers.h"

const struct layer *const all_layers[] = {
	&search_layer, &buildid_cache_layer, &debuglink_layer, &debug_dir_layer,  &system_layer,
	&kernel_layer, &process_layer,	     &kept_layer,      &debuginfod_layer, NULL,
};
