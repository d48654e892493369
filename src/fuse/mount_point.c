/* Getting a directory ready to be mounted on. */
#include <spawn.h>
#include <sys/mount.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fuse/mount.h"
#include "host/dir.h"
#include "host/mounts.h"
#include "util/log.h"

#define DEVICE "/dev/fuse"

int mount_point_detach(const char *path)
{
	const char *const argv[] = {"fusermount3", "-uzq", "--", path, NULL};
	int status = -1;
	pid_t child;

	if (umount2(path, MNT_DETACH | UMOUNT_NOFOLLOW) == 0)
		return 0;
	if (errno == EPERM &&
	    !posix_spawnp(&child, argv[0], NULL, NULL, (char *const *)argv, environ))
		TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
	return status ? -EBUSY : 0;
}

static int check_device(void)
{
	if (access(DEVICE, R_OK | W_OK) == 0)
		return 0;
	if (errno == ENOENT)
		return fail(-ENODEV,
			    DEVICE " is missing: run modprobe fuse, or start the container with "
				   "--device " DEVICE "; 'symfs-fuse cat' needs no mount");
	return fail(-EACCES, "cannot use " DEVICE ": %s; run as root, or have it made mode 0666",
		    strerror(errno));
}

static int check_vacant(const char *path)
{
	auto_free char *type = NULL;
	struct statfs system;
	dev_t device;

	if (mounts_find(path, &device, &type) ||
	    !(streq(type, "fuse") || after_prefix(type, "fuse.")))
		return 0;
	if (statfs(path, &system) == 0 || errno != ENOTCONN)
		return fail(
			-EBUSY,
			"%s is busy: %s is mounted there; use another directory, or run fusermount3 -u %s",
			path, type, path);
	if (!streq(type, MOUNT_TYPE) || mount_point_detach(path))
		return fail(-EBUSY,
			    "%s is a stale %s mount whose daemon has gone; run fusermount3 -u %s",
			    path, type, path);
	log_info("cleared the stale mount on %s", path);
	return check_vacant(path);
}

int mount_point_prepare(const char *typed, char **path)
{
	auto_strings strings_t names = {0};
	struct stat status;

	/* Whoever passes a descriptor has done the mounting. */
	if (after_prefix(typed, "/dev/fd/")) {
		*path = str_copy(typed);
		return 0;
	}
	int error = check_device();

	if (error)
		return error;
	/* O_PATH asks nothing of what is mounted there, which may be dead. */
	auto_close int fd = open(typed, O_PATH | O_CLOEXEC);

	if (fd < 0 && errno == ENOENT && *typed != '/')
		return fail(
			-ENOENT,
			"%s is neither a command nor a directory; see symfs-fuse --help, or give an "
			"absolute path to have it created",
			typed);
	if (fd < 0 && errno == ENOENT && (error = host_make_dirs(typed, 0755)))
		return fail(error, "cannot create %s: %s; choose a directory that you can write to",
			    typed, strerror(-error));
	if (fd < 0)
		fd = open(typed, O_PATH | O_CLOEXEC);
	if (fd < 0 || !(*path = host_path_of(fd)))
		return fail(last_error(), "cannot mount on %s: %s", typed, strerror(errno));
	close(take_fd(&fd));
	if ((error = check_vacant(*path)))
		return error;
	if (stat(*path, &status) || !S_ISDIR(status.st_mode))
		return fail(-ENOTDIR, "%s is not a directory; give one to mount on", typed);
	if (geteuid() && access(*path, W_OK))
		return fail(-EACCES,
			    "%s is not yours to mount on; choose a directory that you can write to",
			    typed);
	host_list(HOST_ROOT, *path, &names);
	if (names.count)
		log_warning("%s is not empty; its files are hidden until it is unmounted", *path);
	return 0;
}
