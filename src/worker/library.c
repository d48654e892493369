#include "worker/library.h"

#include <dlfcn.h>

#include "util/map.h"

static void *handle;
static struct map symbols;

static int load(const char *name, bool built_in, const char *soname)
{
	if (!built_in)
		return fail(-ENOTSUP, "this build has no %s; rebuild with --with-%s", name, name);
	handle = dlopen(soname, RTLD_LAZY);
	return handle ? 0 : fail(-ENOTSUP, "%s; install %s", dlerror(), name);
}

int library_load_for(enum message_kind role)
{
	if (role == JOB_INDEX || role == JOB_EXTRACT)
		return load("libarchive", WITH_LIBARCHIVE, "libarchive.so.13");
	if (role == JOB_DOWNLOAD)
		return load("libdebuginfod", WITH_LIBDEBUGINFOD, "libdebuginfod.so.1");
	return 0;
}

void *library_symbol(const char *name)
{
	void *symbol = map_get(&symbols, name);

	if (!symbol) {
		symbol = dlsym(handle, name);
		if (!symbol)
			abort();
		map_put(&symbols, name, symbol);
	}
	return symbol;
}
