#include "host/open.h"

#include <linux/magic.h>
#include <linux/openat2.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "host/caller.h"
#include "host/mounts.h"
#include "util/io.h"
#include "util/text.h"

#define MAX_LINKS 40
#define MAX_TEXT (256 * MIB)
#define READ_FLAGS (O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK)

static _Atomic dev_t own_device;
static atomic_bool lacks_openat2;

void host_avoid_device(dev_t device)
{
	own_device = device;
}

static int path_error(void)
{
	if (errno == ENOTDIR || errno == ELOOP || errno == ENAMETOOLONG || errno == ESRCH)
		return -ENOENT;
	return errno == EPERM ? -EACCES : last_error();
}

static int stat_at(int dir, const char *name, int flags, struct stat *status)
{
	struct statx x;

	*status = (struct stat){0};
	if (statx(dir, name, flags | AT_STATX_DONT_SYNC | AT_NO_AUTOMOUNT, STATX_BASIC_STATS, &x))
		return path_error();
	*status = (struct stat){
		.st_dev = makedev(x.stx_dev_major, x.stx_dev_minor),
		.st_ino = x.stx_ino,
		.st_mode = x.stx_mode,
		.st_uid = x.stx_uid,
		.st_size = (off_t)x.stx_size,
		.st_mtim = {x.stx_mtime.tv_sec, x.stx_mtime.tv_nsec},
		.st_ctim = {x.stx_ctime.tv_sec, x.stx_ctime.tv_nsec},
	};
	if (own_device && status->st_dev == own_device)
		return fail(-ENOENT, "it leads into this mount");
	return 0;
}

int host_stat_entry(int dir, const char *name, struct stat *status)
{
	return stat_at(dir, name, AT_SYMLINK_NOFOLLOW, status);
}

/* Takes what open() returned. */
static int checked(int opened, struct stat *status)
{
	auto_close int fd = opened;

	*status = (struct stat){0};
	int error = fd < 0 ? path_error() : stat_at(fd, "", AT_EMPTY_PATH, status);

	return error ? error : take_fd(&fd);
}

/* The same where a mount may have been entered. Two of ours could wait on each other. */
static int crossed(int opened, struct stat *status)
{
	auto_close int fd = checked(opened, status);

	if (fd >= 0 && own_device && !major(status->st_dev) && mounts_is_symfs(status->st_dev))
		return fail(-ENOENT, "it leads into another symfs mount");
	return take_fd(&fd);
}

int host_resolve_proc_link(int dir, const char *name, struct stat *status)
{
	return crossed(openat(dir, name, O_PATH | O_CLOEXEC), status);
}

/* Staying within one mount rules ours out. -EXDEV means that the path has to be walked. */
static int open_within_mount(int dir, const char *path, int flags, uint64_t resolve,
			     struct stat *status)
{
	struct open_how how = {.flags = flags,
			       .resolve = resolve | RESOLVE_NO_XDEV | RESOLVE_NO_MAGICLINKS};

	if (lacks_openat2)
		return -EXDEV;
	int fd = (int)syscall(SYS_openat2, dir, path, &how, sizeof(how));

	if (fd < 0 && errno == ENOSYS)
		lacks_openat2 = true;
	if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == ELOOP || errno == EAGAIN))
		return -EXDEV;
	return checked(fd, status);
}

struct walk {
	int root;
	VEC(int) trail; /* the directories from the root down, so that ".." cannot pass it */
	char *rest;
	unsigned links;
};

static void walk_back_to(struct walk *walk, size_t depth)
{
	while (walk->trail.count > depth)
		close(walk->trail.items[--walk->trail.count]);
}

static void walk_free(struct walk *walk)
{
	walk_back_to(walk, 0);
	free(walk->trail.items);
	free(walk->rest);
}

/* /proc's links are not their text. A guest may not use ours, since we can see into ourselves. */
static bool follows_by_kernel(const struct walk *walk, int link)
{
	struct statfs system;

	return walk->root == HOST_ROOT && !caller_is_guest() && fstatfs(link, &system) == 0 &&
	       system.f_type == PROC_SUPER_MAGIC;
}

static int walk_into(struct walk *walk, const char *name, struct stat *status)
{
	int dir = walk->trail.items[walk->trail.count - 1];
	const int flags = O_PATH | O_NOFOLLOW | O_CLOEXEC;
	/* Only asking for a directory sets off an automount, as passing through it would. */
	int opened = openat(dir, name, flags | O_DIRECTORY);
	auto_close int fd =
		crossed(opened < 0 && errno == ENOTDIR ? openat(dir, name, flags) : opened, status);

	if (fd >= 0 && S_ISLNK(status->st_mode) && follows_by_kernel(walk, fd)) {
		close(fd);
		fd = host_resolve_proc_link(dir, name, status);
	}
	if (fd < 0)
		return fd;
	if (!S_ISLNK(status->st_mode)) {
		vec_push(&walk->trail, take_fd(&fd));
		return 0;
	}
	auto_free char *target = host_read_link(fd, "");
	auto_free char *rest = walk->rest;

	walk->rest = NULL;
	if (!target || ++walk->links > MAX_LINKS)
		return -ENOENT;
	walk->rest = str_format("%s/%s", target, rest);
	if (*target == '/')
		walk_back_to(walk, 1);
	return 0;
}

static int walk_path(int root, const char *path, struct stat *status)
{
	__attribute__((cleanup(walk_free))) struct walk walk = {.root = root,
								.rest = str_copy(path)};
	int error =
		checked(openat(root, root == HOST_ROOT ? "/" : ".", O_PATH | O_CLOEXEC), status);

	if (error < 0)
		return error;
	vec_push(&walk.trail, error);
	for (error = 0; !error && *walk.rest;) {
		struct span rest = span_of(walk.rest);
		auto_free char *name = span_copy(span_next_field(&rest, '/'));

		memmove(walk.rest, rest.data, rest.size + 1);
		if (streq(name, ".."))
			walk_back_to(&walk, MAX(walk.trail.count - 1, 1));
		else if (*name && !streq(name, "."))
			error = walk_into(&walk, name, status);
	}
	return error ? error : checked(walk.trail.items[--walk.trail.count], status);
}

int host_resolve(int root, const char *path, struct stat *status)
{
	if (root < 0 && root != HOST_ROOT)
		return root;
	int fd = open_within_mount(root, path, O_PATH | O_CLOEXEC,
				   root == HOST_ROOT ? 0 : RESOLVE_IN_ROOT, status);

	return fd == -EXDEV ? walk_path(root, path, status) : fd;
}

bool host_leads_to(int root, const char *path, const struct stat *file)
{
	struct stat status;
	auto_close int fd = host_resolve(root, path, &status);

	return fd >= 0 && status.st_dev == file->st_dev && status.st_ino == file->st_ino;
}

static int check_type(const struct stat *status, mode_t type)
{
	if ((status->st_mode & S_IFMT) == type)
		return 0;
	return fail(-ENOENT, "not a %s", type == S_IFDIR ? "directory" : "regular file");
}

int host_reopen(int resolved, const struct stat *status, mode_t type)
{
	int error = resolved < 0 ? resolved : check_type(status, type);

	if (error)
		return error;
	auto_free char *link = str_format("/proc/self/fd/%d", resolved);
	int fd = type == S_IFDIR ? openat(resolved, ".", READ_FLAGS) : open(link, READ_FLAGS);

	return fd < 0 ? path_error() : fd;
}

int host_open_file(int root, const char *path, struct stat *status)
{
	struct stat own;
	auto_close int resolved = host_resolve(root, path, status = status ? status : &own);
	auto_close int fd = host_reopen(resolved, status, S_IFREG);

	/* A network file system may have newer attributes than those it had at hand. */
	if (fd >= 0 && fstat(fd, status))
		return last_error();
	return take_fd(&fd);
}

int host_open_dir(int root, const char *path)
{
	struct stat status;
	auto_close int resolved = host_resolve(root, path, &status);

	return host_reopen(resolved, &status, S_IFDIR);
}

int host_open_entry(int dir, const char *name, mode_t type, struct stat *status)
{
	auto_close int fd =
		open_within_mount(dir, name, READ_FLAGS | O_NOFOLLOW, RESOLVE_NO_SYMLINKS, status);

	if (fd != -EXDEV)
		return fd >= 0 && check_type(status, type) ? -ENOENT : take_fd(&fd);
	fd = checked(openat(dir, name, O_PATH | O_NOFOLLOW | O_CLOEXEC), status);
	return host_reopen(fd, status, type);
}

int host_read_text(int root, const char *path, char **out)
{
	auto_close int fd = host_open_file(root, path, NULL);
	auto_buf struct buf text = {0};
	int error = fd < 0 ? fd : io_read_all(fd, &text, MAX_TEXT);

	if (!error)
		*out = buf_take(&text);
	return error;
}

char *host_read_link(int dir, const char *name)
{
	char text[PATH_MAX];
	ssize_t size = readlinkat(dir, name, text, sizeof(text));

	return size > 0 && size < PATH_MAX ? str_slice(text, size) : NULL;
}

char *host_path_of(int fd)
{
	auto_free char *link = str_format("/proc/self/fd/%d", fd);

	return host_read_link(AT_FDCWD, link);
}
