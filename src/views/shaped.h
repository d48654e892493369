/*
 * The files that perf and debuggers find at the paths they probe. Each is the real file where that
 * would not mislead its client, else the real file with a few bytes changed, else generated.
 *
 * perf takes the first file that it meets with a section called .symtab, and the first with a
 * .dynsym. Other tools find those by type, so hiding a name from perf hides nothing from them.
 */
#pragma once

#include "resolve/dso.h"

enum shape {
	SHAPE_IMAGE,	    /* the code, as perf's cache has it */
	SHAPE_RECORDED,	    /* the same at its own path, from where perf follows the debuglink */
	SHAPE_DEBUG,	    /* the names, for perf */
	SHAPE_DEBUG_ALONE,  /* the same, for a perf that may not get the image */
	SHAPE_DEBUG_SHARED, /* the real debug file, where debuggers look as well as perf */
	SHAPE_LINKED, /* the real debug file for a debuglink's CRC, if that is safe for perf */
};

int dso_shaped(struct dso *dso, enum shape shape, struct blob **out);

/* The name that SHAPE_RECORDED has in place of a debuglink that perf must not follow at home. */
char *disguised_debuglink(const char *link);
/* Files shaped for perf name their dwz file "<its id>" and this, in their own directory. */
#define DWZ_SUFFIX ".dwz"
/* The dwz file of that id, if a file that was served refers to it. */
int dso_shaped_dwz(struct request *request, const char *id, bool uncompressed, struct blob **out);
