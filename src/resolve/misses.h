/* The DSOs that clients asked for and did not get, kept apart for each realm. Thread-safe. */
#pragma once

#include "resolve/dso.h"

struct miss {
	enum wanted wanted;
	enum dso_key key;
	char *text;
	char *realm;
	uint64_t count;
	pid_t thread;
	bool excused; /* a probe by path for what the client then got by id */
};

typedef VEC(struct miss) misses_t;

struct misses *misses_new(void);
void misses_add(struct request *request, enum wanted wanted, enum dso_key key, const char *text);
/* The client got the DSO by id, so its probes for the path were routine. */
void misses_excuse(struct request *request, const struct dso *dso);
/* The client got a DSO by path, so it has moved on from those that it missed before. */
void misses_confirm(struct request *request);

#define auto_misses __attribute__((cleanup(misses_free)))
/* The caller's, latest first, without those that can be had by now. */
void misses_read(struct request *request, misses_t *out);
void misses_free(misses_t *misses);
