#include "format/maps.h"

#include <sys/sysmacros.h>

static bool parse(struct span line, struct mapping *mapping)
{
	struct span range = span_next_word(&line), permissions = span_next_word(&line);
	struct span offset = span_next_word(&line), device = span_next_word(&line);
	uint64_t major, minor;

	if (!span_hex(span_next_field(&range, '-'), &mapping->start) ||
	    !span_hex(range, &mapping->end) || mapping->end <= mapping->start ||
	    permissions.size != 4 || !span_hex(offset, &mapping->offset) ||
	    !span_hex(span_next_field(&device, ':'), &major) || !span_hex(device, &minor) ||
	    !span_decimal(span_next_word(&line), &mapping->inode))
		return false;
	memcpy(mapping->permissions, permissions.data, 4);
	mapping->permissions[4] = '\0';
	mapping->device = makedev(major, minor);
	mapping->path = line;
	return true;
}

bool maps_next(struct span *rest, struct mapping *mapping)
{
	while (rest->size)
		if (parse(span_next_field(rest, '\n'), mapping))
			return true;
	return false;
}

bool mapping_is_code(const struct mapping *mapping)
{
	return mapping->permissions[2] == 'x';
}

char *mapping_path(const struct mapping *mapping)
{
	char *path = span_copy(mapping->path);

	for (char *at = path; (at = strstr(at, "\\012")); at++) {
		*at = '\n';
		memmove(at + 1, at + 4, strlen(at + 4) + 1);
	}
	return path;
}

char *mapping_key(const struct mapping *mapping)
{
	return str_format("%" PRIx64 " %" PRIx64 " %.*s", mapping->device, mapping->inode,
			  (int)mapping->path.size, mapping->path.data);
}
