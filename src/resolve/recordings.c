#include "resolve/recordings.h"

#include "format/build_id.h"
#include "host/caller.h"
#include "store/job.h"
#include "util/log.h"

#define RECHECK_MS 1000

struct loaded {
	char *identity;
	struct timespec written;
	struct recording recording;
};

static void loaded_destroy(void *self)
{
	free(((struct loaded *)self)->identity);
	recording_free(&((struct loaded *)self)->recording);
}

int recording_load(struct store *store, struct blob *file, const char *path, struct recording *out)
{
	struct job job = {JOB_RECORDING, {[SLOT_INPUT] = file}, .subject = path};
	auto_unref struct blob *summary = NULL;
	struct span bytes;
	int error = job_in_memory(store, &job, false, &summary);

	if (!error)
		error = blob_map(summary, &bytes);
	if (!error)
		error = recording_decode(bytes.data, bytes.size, out);
	if (!error && out->damage)
		log_warning("%s is damaged: %s; using what could be read", path, out->damage);
	return error;
}

struct order {
	struct store *store;
	const char *path;
};

/* It follows the file if that is recorded again, and outlasts it if it is deleted. */
static int load(void *context, struct made *made)
{
	const struct order *order = context;
	const struct loaded *previous = made->previous;
	struct stat status;
	AS_OWNER();
	int fd = host_open_file(HOST_ROOT, order->path, &status);
	auto_unref struct blob *file = fd < 0 ? NULL : blob_of_file(fd, &status);

	made->pinned = true;
	made->lifetime_ms = RECHECK_MS;
	if (previous && (!file || streq(file->identity, previous->identity))) {
		made->value = object_ref(previous);
		return 0;
	}
	struct loaded *loaded = made->value = object_new(sizeof(*loaded), loaded_destroy);
	int error = file ? recording_load(order->store, file, order->path, &loaded->recording) : fd;

	if (error)
		log_warning("ignoring %s: %s", order->path, fail_reason(error));
	loaded->identity = str_copy(file && (!error || error == -EIO) ? file->identity : "");
	loaded->written = file ? file->mtime : (struct timespec){0};
	return 0;
}

/* A reference to the recording, or NULL if it is not this caller's to see. */
static struct loaded *get(struct request *request, const char *path)
{
	auto_close int allowed = caller_is_guest() ? host_open_file(HOST_ROOT, path, NULL) : -1;
	auto_free char *key = str_format("recording %s", path);
	struct store *store = &request->fs->store;
	struct loaded *loaded = NULL;

	if (!caller_is_guest() || allowed >= 0)
		cache_get(store->cache, key, load, &(struct order){store, path}, &loaded);
	return loaded;
}

void recordings_each(struct request *request, recorded_visitor *visit, void *context)
{
	vec_each(path, &request->fs->config.perf_data) {
		auto_unref struct loaded *loaded = get(request, *path);

		for (size_t i = 0; loaded && i < loaded->recording.files.count; i++)
			if (visit(context, &loaded->recording.files.items[i]))
				return;
	}
}

struct location_query {
	const char *id;
	char *path;
};

static bool has_id(void *context, const struct recorded *file)
{
	struct location_query *query = context;

	if (build_id_matches(file->id, query->id))
		query->path = str_copy(file->path);
	return query->path;
}

char *recordings_locate(struct request *request, const char *id)
{
	struct location_query query = {id, NULL};

	recordings_each(request, has_id, &query);
	return query.path;
}

bool recordings_have_dir(struct request *request, const char *path)
{
	auto_free char *prefix = str_format("%s/", path);

	vec_each(name, &request->fs->config.perf_data) {
		auto_unref struct loaded *loaded = get(request, *name);
		const struct recorded *next =
			loaded ? recording_seek(&loaded->recording, prefix) : NULL;

		if (next && after_prefix(next->path, prefix))
			return true;
	}
	return false;
}

char *recordings_release(struct request *request)
{
	vec_each(path, &request->fs->config.perf_data) {
		auto_unref struct loaded *loaded = get(request, *path);

		if (loaded && loaded->recording.release)
			return str_copy(loaded->recording.release);
	}
	return NULL;
}

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

static void merge(struct guard *guard, const struct recorded *file, bool *several_inodes)
{
	if (file->id && guard->id)
		guard->ambiguous |= !build_id_matches(guard->id, file->id);
	else if (file->id)
		guard->id = str_copy(file->id);
	*several_inodes |= file->inode && guard->inode && file->inode != guard->inode;
	if (file->inode) {
		guard->device = file->device;
		guard->inode = file->inode;
	}
	if (file->end_offset) {
		guard->first_offset = file->first_offset;
		guard->end_offset = file->end_offset;
	}
	guard->start = MAX(guard->start, file->start);
}

static void look_at_host(struct guard *guard, const char *path)
{
	auto_close int fd = host_open_file(HOST_ROOT, path, &guard->host);

	if (fd < 0) {
		guard->host = (struct stat){0};
		return;
	}
	guard->is_host_file = guard->host.st_ino == guard->inode;
	if (is_later(guard->host.st_mtim, guard->written))
		guard->host_change = "was modified";
	/* A package manager keeps a new file's old mtime. */
	else if (guard->inode && !guard->is_host_file && guard->host.st_dev == guard->device &&
		 is_later(guard->host.st_ctim, guard->written))
		guard->host_change = "was replaced";
	if (guard->host_change) {
		struct reader reader = reader_of_fd(&fd, guard->host.st_size);
		auto_probe struct elf_probe probe;

		elf_probe_read(&reader, &probe);
		guard->host_id = take(probe.id);
	}
}

bool guard_read(struct request *request, const char *path, struct guard *guard)
{
	bool recorded = false, several_inodes = false;

	*guard = (struct guard){0};
	vec_each(name, &request->fs->config.perf_data) {
		auto_unref struct loaded *loaded = get(request, *name);
		const struct recording *recording = loaded ? &loaded->recording : NULL;

		for (const struct recorded *file = loaded ? recording_seek(recording, path) : NULL;
		     file && file < recording->files.items + recording->files.count &&
		     streq(file->path, path);
		     file++) {
			if (!recorded || is_later(guard->written, loaded->written))
				guard->written = loaded->written;
			recorded = true;
			merge(guard, file, &several_inodes);
		}
	}
	guard->ambiguous |= several_inodes && !guard->id;
	if (recorded && !guard->id && *path == '/')
		look_at_host(guard, path);
	return recorded;
}

void guard_free(struct guard *guard)
{
	free(guard->id);
	free(guard->host_id);
}

/*
 * A loader maps the executable segments, rounded out to pages of a size that we do not know. It may
 * first map the whole span from the lowest segment, and old programs have everything executable.
 */
static bool fits_mapping(const struct guard *guard, const struct elf_layout *layout)
{
	const struct elf_segment *first = NULL, *last = NULL, *first_code = NULL, *last_code = NULL;

	vec_each(segment, &layout->segments) {
		if (segment->type == PT_LOAD)
			first = first ? first : segment, last = segment;
		if (elf_segment_is_code(segment))
			first_code = first_code ? first_code : segment, last_code = segment;
	}
	for (uint64_t page = 4 * KIB; first && first_code && page <= 64 * KIB; page *= 4) {
		uint64_t span = last->vaddr + last->memsz - first->vaddr + first->offset;

		if ((guard->first_offset == first_code->offset / page * page ||
		     guard->first_offset == first->offset / page * page) &&
		    (guard->end_offset == round_up(last_code->offset + last_code->filesz, page) ||
		     guard->end_offset == round_up(last->offset + last->filesz, page) ||
		     guard->end_offset == round_up(span, page)))
			return true;
	}
	return false;
}

char *guard_objection(const struct guard *guard, const struct source *source)
{
	const struct stat *status = &source->blob->status;
	bool is_host = guard->host.st_mode && status->st_dev == guard->host.st_dev &&
		       status->st_ino == guard->host.st_ino;
	bool is_newer = is_later(source->mtime, guard->written), was_live = source->was_mapped;

	if (guard->host_change && is_host)
		return str_format("it %s after the recording was written", guard->host_change);
	if (build_id_matches(source->probe.id, guard->host_id) && is_newer)
		return str_format("it is a copy of a file that %s after the recording",
				  guard->host_change);
	if (guard->inode && source->inode != guard->inode && (guard->needs_inode || was_live))
		return str_copy("it does not have the recorded inode");
	if (was_live && is_newer)
		return str_copy("it was modified after the recording was written");
	if (guard->inode && source->inode == guard->inode && (is_host || was_live))
		return NULL;
	if (guard->end_offset && source_has(source, ELF_IMAGE) &&
	    !fits_mapping(guard, &source->probe.layout))
		return str_copy("its code does not fit the recorded mapping");
	return NULL;
}
