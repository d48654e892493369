/* JOB_SOURCES and JOB_DWO_IDS: lists made by going through every unit. */
#include "util/map.h"
#include "util/path.h"
#include "worker/dwarf/debug.h"
#include "worker/files.h"
#include "worker/worker.h"

static void add_sources(struct debug *debug, Dwarf_Die *root, struct map *seen, struct buf *out)
{
	Dwarf_Files *files = lines_files(debug, root);
	const char *name;

	for (size_t i = 0; (name = dwarf_filesrc(files, i, NULL, NULL)); i++) {
		if (streq(name, "???"))
			continue;
		auto_free char *path = unit_source_path(root, name);

		if (!map_put(seen, path, seen))
			buf_add_string(out, path);
	}
}

int job_sources(struct message *request, UNUSED struct message *reply)
{
	struct buf paths = {0};
	struct map seen = {0};
	Dwarf_CU *unit = NULL;
	struct debug debug;
	Dwarf_Die root;
	int error = debug_open(request, &debug);

	while (!error && dwarf_get_units(debug.dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0) {
		if (root.addr)
			add_sources(&debug, &root, &seen, &paths);
		worker_progress(0, 0);
	}
	return error ? error : output_write(request->fds[SLOT_OUTPUT], paths.data, paths.size);
}

int job_dwo_ids(struct message *request, UNUSED struct message *reply)
{
	struct buf ids = {0};
	Dwarf_CU *unit = NULL;
	Dwarf *dwarf;
	uint64_t id;
	int error = debug_open_split(request->fds[SLOT_INPUT], &dwarf);

	while (!error && dwarf_get_units(dwarf, unit, &unit, NULL, NULL, NULL, NULL) == 0)
		if (dwarf_cu_info(unit, NULL, NULL, NULL, NULL, &id, NULL, NULL) == 0)
			buf_add_number(&ids, id, 8);
	return error ? error : output_write(request->fds[SLOT_OUTPUT], ids.data, ids.size);
}
