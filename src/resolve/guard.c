/* Holding the candidates for a path to what the recordings say about it. */
#include "format/build_id.h"
#include "resolve/recordings.h"

static bool is_later(struct timespec a, struct timespec b)
{
	return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

struct reading {
	struct guard *guard;
	bool recorded, several_inodes;
	/* The recording being read, and whether it or an earlier one gave the path no id. */
	struct timespec current;
	bool current_has_id, one_lacks_id;
};

static void merge(void *context, const struct recorded *file, struct timespec written)
{
	struct reading *reading = context;
	struct guard *guard = reading->guard;

	if (!reading->recorded || is_later(guard->written, written))
		guard->written = written;
	if (memcmp(&written, &reading->current, sizeof(written)) != 0) {
		reading->one_lacks_id |= reading->recorded && !reading->current_has_id;
		reading->current = written;
		reading->current_has_id = false;
	}
	reading->current_has_id |= file->id != NULL;
	reading->recorded = true;
	if (file->id && guard->id)
		guard->ambiguous |= !build_id_matches(guard->id, file->id);
	else if (file->id)
		guard->id = str_copy(file->id);
	reading->several_inodes |= file->inode && guard->inode && file->inode != guard->inode;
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
	/* The ctime too, since a clock that is ahead gives files an mtime in the future. */
	if (is_later(guard->host.st_mtim, guard->written) &&
	    is_later(guard->host.st_ctim, guard->written))
		guard->host_change = "was modified";
	/* A package manager keeps a new file's old mtime. */
	else if (guard->inode && !guard->is_host_file && guard->host.st_dev == guard->device &&
		 is_later(guard->host.st_ctim, guard->written))
		guard->host_change = "was replaced";
	struct reader reader = reader_of_fd(&fd, guard->host.st_size);
	auto_probe struct elf_probe probe;

	elf_probe_read(&reader, &probe);
	guard->host_id = take(probe.id);
}

bool guard_read(struct request *request, const char *path, struct guard *guard)
{
	struct reading reading = {.guard = guard};

	*guard = (struct guard){0};
	recordings_each_at(request, path, merge, &reading);
	guard->ambiguous |= reading.several_inodes && !guard->id;
	if (!reading.recorded || *path != '/' || (reading.current_has_id && !reading.one_lacks_id))
		return reading.recorded;
	look_at_host(guard, path);
	/* One recording's id holds for another only if the host has had that file all along. */
	guard->ambiguous |= guard->id &&
			    (guard->host_change || !guard->is_host_file || reading.several_inodes ||
			     !build_id_matches(guard->host_id, guard->id));
	return reading.recorded;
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
		if (segment->type == PT_LOAD) {
			first = first ? first : segment;
			last = segment;
		}
		if (elf_segment_is_code(segment)) {
			first_code = first_code ? first_code : segment;
			last_code = segment;
		}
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
	if (guard->host_change && build_id_matches(source->probe.id, guard->host_id) && is_newer)
		return str_format("it is a copy of a file that %s after the recording",
				  guard->host_change);
	if (guard->inode && source->inode != guard->inode && (guard->needs_inode || was_live))
		return str_copy("it does not have the recorded inode");
	if (was_live && is_newer && !is_host)
		return str_copy("it was modified after the recording was written");
	if (guard->end_offset && source_has(source, ELF_IMAGE) &&
	    !fits_mapping(guard, &source->probe.layout))
		return str_copy("its code does not fit the recorded mapping");
	return NULL;
}
