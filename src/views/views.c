#include "views/view.h"

/* Each directory's views. A row names a `const struct view` that some file here defines. */
/* clang-format off */
#define DSO_VIEWS(ROW) \
	ROW(executable_view) \
	ROW(debuginfo_view) \
	ROW(symbols_view) \
	ROW(mangled_view) \
	ROW(functions_view) \
	ROW(variables_view) \
	ROW(jsonl_view) \
	ROW(info_view) \
	ROW(lookup_view) \
	ROW(addr_view) \
	ROW(offset_view) \
	ROW(data_view) \
	ROW(section_view) \
	ROW(source_view)

#define PROCESS_VIEWS(ROW) \
	ROW(process_maps_view) \
	ROW(process_symbols_view) \
	ROW(process_addr_view) \
	ROW(process_data_view)

#define KERNEL_VIEWS(ROW) \
	ROW(kernel_symbols_view) \
	ROW(kernel_addr_view) \
	ROW(kernel_modules_view) \
	ROW(kernel_info_view) \
	ROW(kernel_lookup_view)

#define STATUS_VIEWS(ROW) \
	ROW(misses_view) \
	ROW(stats_view)
/* clang-format on */

#define DECLARE(object) extern const struct view object;
#define ADDRESS(object) &(object),
#define TABLE(name, ROWS) \
	ROWS(DECLARE)     \
	const struct view *const name[] = {ROWS(ADDRESS) NULL}

TABLE(dso_views, DSO_VIEWS);
TABLE(process_views, PROCESS_VIEWS);
TABLE(kernel_views, KERNEL_VIEWS);
TABLE(status_views, STATUS_VIEWS);
