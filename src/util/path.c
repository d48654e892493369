#include "util/path.h"

#include "util/text.h"

const char *path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

char *path_dir(const char *path)
{
	const char *slash = strrchr(path, '/');

	if (!slash)
		return str_copy(".");
	return str_slice(path, slash == path ? 1 : slash - path);
}

/* Without printf, since a scan joins a path for every file. */
char *path_join(const char *dir, const char *rest)
{
	char *path = mem_new(strlen(dir) + strlen(rest) + 2, 1);

	stpcpy(stpcpy(stpcpy(path, dir), ends_with(dir, "/") ? "" : "/"), rest + strspn(rest, "/"));
	return path;
}

char *path_normal(const char *dir, const char *path)
{
	auto_free char *whole = path_join(*path == '/' ? "/" : dir, path);
	struct buf normal = {0};

	for (struct span rest = span_of(whole); rest.size;) {
		struct span name = span_next_field(&rest, '/');

		if (span_is(name, "..")) {
			if (normal.size)
				buf_truncate(&normal, strrchr(normal.data, '/') - normal.data);
		} else if (name.size && !span_is(name, ".")) {
			buf_add_char(&normal, '/');
			buf_add(&normal, name.data, name.size);
		}
	}
	if (!normal.size)
		buf_add_char(&normal, '/');
	return buf_take(&normal);
}

const char *path_below(const char *path, const char *dir)
{
	const char *rest = after_prefix(path, streq(dir, "/") ? "" : dir);

	return rest && (*rest == '/' || !*rest) ? rest : NULL;
}
