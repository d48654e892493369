/* Long work, for status/stats.json and the terminal. Thread-safe. */
#pragma once

#include "store/store.h"

struct activity {
	struct store *store;
	char *what;
	uint64_t done, total;
	int64_t started, shown;
};

PRINTF(3, 4)
void activity_begin(struct activity *activity, struct store *store, const char *format, ...);
/* `total` is 0 if it is not known. */
void activity_update(struct activity *activity, uint64_t done, uint64_t total);
void activity_end(struct activity *activity);
#define auto_activity __attribute__((cleanup(activity_end)))
/* A child_listener that takes an activity. */
void activity_listen(void *activity, const struct message *heard, struct message *answer);
