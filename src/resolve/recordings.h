/* What the perf_data= recordings say, to a caller who may read them. Thread-safe. */
#pragma once

#include "format/recording.h"
#include "resolve/source.h"

/* All that is known about one recorded path, against which candidates for it are held. */
struct guard {
	char *id; /* if set, the rest is not needed */
	bool ambiguous;
	uint64_t device, inode, start, first_offset, end_offset;
	struct timespec written;

	/* The host's file at the path, if there is one. */
	struct stat host;
	char *host_id;
	bool is_host_file;	 /* it has the recorded inode */
	const char *host_change; /* how it has changed since, or NULL */

	bool needs_inode; /* for now, only the recorded inode will do */
};

#define auto_guard __attribute__((cleanup(guard_free)))
/* Returns whether the path was recorded. Free the guard either way. */
bool guard_read(struct request *request, const char *path, struct guard *guard);
void guard_free(struct guard *guard);
/* Why the file cannot be the recorded one, or NULL. */
char *guard_objection(const struct guard *guard, const struct source *source);

/* Calls `visit` for each file that was recorded at the path, with the time of its recording. */
typedef void recorded_visitor(void *context, const struct recorded *file, struct timespec written);
void recordings_each_at(struct request *request, const char *path, recorded_visitor *visit,
			void *context);
/* The path that was recorded with this id, or NULL. */
char *recordings_locate(struct request *request, const char *id);
bool recordings_have_dir(struct request *request, const char *path);
/* The release of the kernel that was recorded, or NULL. */
char *recordings_release(struct request *request);
/* Reads one that need not be among the options. */
int recording_load(struct store *store, struct blob *file, const char *path, struct recording *out);
