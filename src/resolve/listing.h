/* The builds that the layers know of locally, to a caller who may read them. For one thread. */
#pragma once

#include "resolve/symfs.h"

struct listed {
	char *id, *path; /* either may be NULL */
};

/* At most one of the filters is set. */
struct listing {
	struct request *request;
	const char *id_prefix;
	const char *name;
	const char *path;
	VEC(struct listed) found;
};

#define auto_listing __attribute__((cleanup(listing_free)))
/* Asks every layer. */
void listing_fill(struct listing *listing);
void listing_free(struct listing *listing);
/* Sorted, with one form of each. */
void listing_ids(const struct listing *listing, strings_t *ids);

/* For layers. Of `facts`, only the id and SONAME count. */
struct member;
bool listing_wants(const struct listing *listing, const struct member *facts, const char *path);
void listing_add(struct listing *listing, const char *id, const char *path);
/* For a file that a process maps or mapped. Under root=, its name and path count for nothing. */
void mapped_list(struct listing *listing, const struct member *mapped);
bool mapped_is_below(const struct request *request, const struct member *mapped, const char *dir);

/* Whether any layer or recording knows of a file below the path. */
bool layers_have_dir(struct request *request, const char *path);
/* Does now the scans that the first request would wait for. */
void layers_prepare(struct request *request);
