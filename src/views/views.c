#include "views/view.h"

const struct view *const dso_views[] = {
	&executable_view, &debuginfo_view, &symbols_view, &mangled_view, &functions_view,
	&variables_view,  &jsonl_view,	   &info_view,	  &lookup_view,	 &addr_view,
	&offset_view,	  &data_view,	   &section_view, &source_view,	 NULL,
};

const struct view *const process_views[] = {
	&process_maps_view, &process_symbols_view, &process_addr_view, &process_data_view, NULL,
};

const struct view *const kernel_views[] = {
	&kernel_symbols_view, &kernel_addr_view,   &kernel_modules_view,
	&kernel_info_view,    &kernel_lookup_view, NULL,
};

const struct view *const status_views[] = {&misses_view, &stats_view, NULL};
