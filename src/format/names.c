#include "format/names.h"

#include "format/kallsyms.h"
#include "format/maps.h"
#include "format/recording.h"
#include "util/path.h"

char *name_of_path(const char *path)
{
	const char *base = path_base(path);

	if (streq(path, KERNEL_PATH))
		return str_copy("vmlinux");
	return str_slice(base,
			 strlen(base) -
				 (ends_with(base, DELETED_SUFFIX) ? strlen(DELETED_SUFFIX) : 0));
}

static enum name_fit fit_one(const char *name, const char *full)
{
	const char *rest = full ? after_prefix(full, name) : NULL;

	return !rest	      ? NAME_OTHER
	       : !*rest	      ? NAME_EXACT
	       : *rest == '.' ? NAME_SHORTENED
			      : NAME_OTHER;
}

static bool is_same_module(const char *name, const char *module)
{
	while (*module && (*name == '-' ? '_' : *name) == *module) {
		name++;
		module++;
	}
	return !*module && (!*name || streq(name, ".ko"));
}

enum name_fit name_fit(const char *name, const char *path, const char *soname)
{
	enum name_fit fit = fit_one(name, soname);

	if (!path)
		return fit;
	auto_free char *own = name_of_path(path);
	auto_free char *module = module_name_of(path);
	const char *memfd = after_prefix(own, "memfd:");
	enum name_fit by_file = MAX(fit_one(name, own), fit_one(name, memfd));

	if (streq(name, path_base(path)) || (module && is_same_module(name, module)))
		return NAME_EXACT;
	if (streq(name, "vmlinux") && after_prefix(own, "vmlinux-"))
		by_file = NAME_SHORTENED;
	return MAX(fit, by_file);
}

char *name_across_usr(const char *path)
{
	const char *bare = path_below(path, "/usr") ? path + strlen("/usr") : path;

	if (!after_prefix(bare, "/lib") && !path_below(bare, "/bin") && !path_below(bare, "/sbin"))
		return NULL;
	return bare == path ? path_join("/usr", path) : str_copy(bare);
}
