#include "resolve/census.h"

#include "host/caller.h"
#include "util/clock.h"
#include "util/map.h"

#define LIFETIME_MS 500

static void census_destroy(void *self)
{
	struct census *census = self;

	vec_each(file, &census->files) {
		member_free(&file->facts);
		free(file->spelling);
	}
	free(census->files.items);
}

/* Returns whether the file could be opened; if not, another process may give access to it. */
static bool add_file(struct census *census, const struct process *process,
		     const struct mapping *mapping)
{
	struct mapped_file file = {
		.pid = process->pid, .start_time = process->start_time, .mapping = *mapping};
	struct stat status;
	auto_close int fd = process_open_mapping(process, mapping, &status);

	if (fd < 0)
		return false;
	struct reader reader = reader_of_fd(&fd, status.st_size);
	auto_free char *path = mapping_path(mapping);

	if (member_describe(&reader, path, &file.facts))
		return true;
	file.is_stray = !host_leads_to(HOST_ROOT, path, &status);
	file.facts.name = take(path);
	file.facts.mtime = status.st_mtime;
	file.spelling = span_copy(mapping->path);
	file.mapping.path = span_of(file.spelling);
	vec_push(&census->files, file);
	return true;
}

static void add_process(struct census *census, pid_t pid, struct map *known)
{
	auto_unref struct process *process = NULL;
	auto_free char *maps = NULL;
	struct mapping mapping;
	auto_close int fd = process_open(pid, 0, &process) ? -1 : process_read_maps(process, &maps);

	if (fd < 0)
		return;
	for (struct span rest = span_of(maps); maps_next(&rest, &mapping);) {
		if (!mapping.inode || !mapping_is_code(&mapping))
			continue;
		auto_free char *key = mapping_key(&mapping);

		if (!map_get(known, key) && add_file(census, process, &mapping))
			map_put(known, key, census);
	}
}

static int take_census(UNUSED void *context, struct made *made)
{
	struct census *census = object_new(sizeof(*census), census_destroy);
	auto_strings strings_t pids = {0};
	struct map known = {0};

	process_list(&pids);
	vec_each(text, &pids) {
		uint64_t pid;

		if (span_decimal(span_of(*text), &pid))
			add_process(census, (pid_t)pid, &known);
		pulse_beat();
	}
	map_free(&known, NULL);
	*made = (struct made){census, .lifetime_ms = LIFETIME_MS};
	return 0;
}

struct census *census_get(struct request *request)
{
	auto_free char *key = str_format("census %s", caller_realm());
	struct census *census = NULL;

	cache_get(request->fs->store.cache, key, take_census, NULL, &census);
	return census;
}
