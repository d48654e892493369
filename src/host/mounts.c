#include "host/mounts.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/sysmacros.h>

#include "util/io.h"
#include "util/text.h"
#include "util/vec.h"

struct mount {
	dev_t device;
	struct span path, type;
};

/* ID PARENT MAJOR:MINOR ROOT PATH OPTIONS [TAG...] - TYPE SOURCE OPTIONS */
static bool next_mount(struct span *rest, struct mount *mount)
{
	struct span line = span_next_field(rest, '\n'), fields[5];
	uint64_t major, minor;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = span_next_word(&line);
	while (line.size && !span_is(span_next_word(&line), "-"))
		;
	if (!span_decimal(span_next_field(&fields[2], ':'), &major) ||
	    !span_decimal(fields[2], &minor))
		return false;
	*mount = (struct mount){makedev(major, minor), fields[4], span_next_word(&line)};
	return true;
}

#define TABLE "/proc/self/mountinfo"

static char *read_table(void)
{
	auto_close int fd = open(TABLE, O_RDONLY | O_CLOEXEC);
	auto_buf struct buf text = {0};

	if (fd >= 0)
		io_read_all(fd, &text, GIB);
	return str_copy(buf_text(&text));
}

int mounts_find(const char *path, dev_t *device, char **type)
{
	auto_free char *table = read_table();
	auto_buf struct buf escaped = {0};
	struct span rest = span_of(table);
	struct mount mount, top = {0};

	for (; *path; path++)
		buf_printf(&escaped, strchr(" \t\n\\", *path) ? "\\%03o" : "%c", *path);
	while (next_mount(&rest, &mount))
		if (span_is(mount.path, buf_text(&escaped)))
			top = mount;
	if (!top.path.size)
		return -ENOENT;
	*device = top.device;
	if (type)
		*type = span_copy(top.type);
	return 0;
}

bool mounts_is_synthetic(dev_t device)
{
	static const char *const types[] = {MOUNT_TYPE, "proc",	   "sysfs",   "devtmpfs", "devpts",
					    "cgroup",	"cgroup2", "debugfs", "tracefs",  "autofs"};
	auto_free char *table = read_table();
	struct span rest = span_of(table);

	for (struct mount mount; next_mount(&rest, &mount);)
		for (size_t i = 0; mount.device == device && i < ARRAY_SIZE(types); i++)
			if (span_is(mount.type, types[i]))
				return true;
	return false;
}

bool mounts_is_symfs(dev_t device)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct pollfd changes = {.fd = -1, .events = POLLPRI};
	static VEC(dev_t) devices;
	LOCK_SCOPE(&lock);

	/* An open table signals each change once, which spares reading it for every path. */
	if (changes.fd < 0 || poll(&changes, 1, 0) > 0) {
		if (changes.fd < 0)
			changes.fd = open(TABLE, O_RDONLY | O_CLOEXEC);
		auto_free char *table = read_table();
		struct span rest = span_of(table);

		devices.count = 0;
		for (struct mount mount; next_mount(&rest, &mount);)
			if (span_is(mount.type, MOUNT_TYPE))
				vec_push(&devices, mount.device);
	}
	vec_each(known, &devices)
		if (*known == device)
			return true;
	return false;
}
