/* What a mount keeps between requests, and the workers that make it. Thread-safe. */
#pragma once

#include "host/child.h"
#include "store/disk.h"

/* Long work, for status/stats.json and the terminal. */
struct activity {
	struct store *store;
	char *what;
	uint64_t done, total;
	int64_t started, shown;
};

/* The workers at one kind of job. */
struct lane {
	pthread_cond_t freed;
	unsigned busy;
	int64_t moved_at;
};

struct store {
	struct cache *cache;
	struct disk disk;
	struct children children;

	pthread_mutex_t lock;
	struct lane parsing, unpacking, downloading;
	VEC(struct activity *) activities;
};

struct store_limits {
	const char *cache_dir;
	uint64_t cache_size, memory;
	int64_t timeout_ms;
};

void store_init(struct store *store, const struct store_limits *limits);

/* A small fact to remember, such as where an id was seen. It may be forgotten when there are many.
 */
PRINTF(3, 4) void store_note(struct store *store, const char *text, const char *key, ...);
/* A copy, or NULL. */
PRINTF(2, 3) char *store_recall(struct store *store, const char *key, ...);

/* The blob's CRC-32, worked out once. */
int store_crc(struct store *store, const struct blob *blob, uint32_t *crc);
/* A copy in memory, which does not pin the mount that the file is on. */
int store_copy(struct store *store, struct blob *blob, struct blob **out);

PRINTF(3, 4)
void activity_begin(struct activity *activity, struct store *store, const char *format, ...);
/* `total` is 0 if it is not known. */
void activity_update(struct activity *activity, uint64_t done, uint64_t total);
void activity_end(struct activity *activity);
#define auto_activity __attribute__((cleanup(activity_end)))
/* A child_listener that takes an activity. */
void activity_listen(void *activity, const struct message *heard, struct message *answer);
