/*
 * A layer is one place to look. It proposes files to the gate and never judges them.
 * Every member but the name may be left out. Layers keep no state of their own.
 */
#pragma once

#include "resolve/listing.h"
#include "resolve/quest.h"

struct layer {
	const char *name;
	void (*seek[SEEK_MODES])(struct quest *quest);
	/* By name, layers go from the highest of these down, and then in their usual order. */
	int name_priority;

	/* Adds the builds that it knows of. */
	void (*list)(struct listing *listing);
	/* The path that the build ran from, if it can say so cheaply. */
	char *(*locate)(struct request *request, const char *id);
	/* Whether it knows of a file somewhere below this path. */
	bool (*has_dir)(struct request *request, const char *path);
	/* Work to start on before the first request. */
	void (*prepare)(struct request *request);
};
