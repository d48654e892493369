/* What run knows of perf's and gdb's command lines. */
#pragma once

#include "util/vec.h"

struct client {
	enum {
		CLIENT_OTHER,
		CLIENT_PERF,
		CLIENT_GDB
	} kind;
	size_t insert_at;	 /* where our arguments go */
	strings_t recordings;	 /* those that perf will read, by absolute path */
	const char *buildid_dir; /* perf's --buildid-dir, or NULL */
};

/* A perf command that takes no --symfs, or has its own, is CLIENT_OTHER. */
void client_recognise(const strings_t *words, struct client *client);
/* The command line that uses the mount, ending in NULL. */
void client_command(const struct client *client, const strings_t *words, const char *mount,
		    strings_t *out);
