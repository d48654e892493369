/*
 * A quick look at how each member of a zip starts. Most zips are jars with no native code, and
 * libarchive would inflate a quarter of a megabyte of each member to show that.
 *
 * Zip64, encryption and any method but deflate are not handled, and nothing is checked.
 */
#pragma once

#include "util/text.h"

#define ZIP_START_BYTES 8

struct zip_filter {
	/* Whether to look at the member at all. */
	bool (*by_name)(struct span name);
	/* `start` is shorter than ZIP_START_BYTES only if the member is. */
	bool (*by_start)(struct span name, struct span start);
};

/* Whether it is a zip of which no member passes the filter. False wherever there is doubt. */
bool zip_has_none(struct span file, const struct zip_filter *filter);
