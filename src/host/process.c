#include "host/process.h"

#include <signal.h>
#include <unistd.h>

#include "host/caller.h"
#include "host/dir.h"
#include "util/io.h"
#include "util/object.h"
#include "util/path.h"

#define MAX_PROC_TEXT GIB

/* Fields of /proc/<pid>/stat, counted from the one after the command. */
enum {
	STAT_THREADS = 17,
	STAT_START_TIME = 19,
	STAT_VSIZE,
	STAT_FIELDS,
};

static int usual_error(int error)
{
	return error == -ESRCH ? -ENOENT : error == -EPERM ? -EACCES : error;
}

static int read_entry(int dir, const char *name, char **out)
{
	auto_close int fd = openat(dir, name, O_RDONLY | O_CLOEXEC);
	auto_buf struct buf text = {0};
	int error = fd < 0 ? last_error() : io_read_all(fd, &text, MAX_PROC_TEXT);

	if (!error)
		*out = buf_take(&text);
	return usual_error(error);
}

static int read_stat(int dir, uint64_t fields[STAT_FIELDS])
{
	auto_free char *text = NULL;
	int error = read_entry(dir, "stat", &text);
	const char *command_end = text ? strrchr(text, ')') : NULL; /* it may hold anything */

	if (!command_end)
		return error ? error : -ENOENT;
	struct span rest = span_of(command_end + 1);

	for (int i = 0; i < STAT_FIELDS; i++)
		if (!span_decimal(span_next_word(&rest), &fields[i]))
			fields[i] = 0;
	return 0;
}

/* The last word of a line of /proc/<pid>/status. */
static struct span status_field(const char *status, const char *label)
{
	const char *at = status ? strstr(status, label) : NULL;
	struct span rest = span_of(at ? at + strlen(label) : ""), word = {0};

	for (rest = span_next_field(&rest, '\n'); rest.size;)
		word = span_next_word(&rest);
	return word;
}

static char *thread_status(pid_t thread)
{
	auto_free char *path = str_format("/proc/%d/status", thread);
	char *status = NULL;

	read_entry(AT_FDCWD, path, &status);
	return status;
}

pid_t thread_process(pid_t thread)
{
	auto_free char *status = thread_status(thread);
	uint64_t pid;

	return span_decimal(status_field(status, "\nTgid:"), &pid) ? (pid_t)pid : 0;
}

bool thread_is_doomed(pid_t thread)
{
	static const char *const labels[] = {"\nSigPnd:", "\nShdPnd:", "\nSigBlk:", "\nSigCgt:"};
	/* The kernel turns fatal signals into SIGKILL at once, except those that dump core. */
	const uint64_t fatal = 1u << (SIGKILL - 1) | 1u << (SIGQUIT - 1) | 1u << (SIGABRT - 1);
	auto_free char *status = thread_status(thread);
	uint64_t sets[ARRAY_SIZE(labels)] = {0};

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		span_hex(status_field(status, labels[i]), &sets[i]);
	return (sets[0] | sets[1]) & ~(sets[2] | sets[3]) & fatal;
}

static void process_destroy(void *self)
{
	close_at(&((struct process *)self)->dir);
}

/* When the first thread has exited, /proc shows the address space only under the others' ids. */
static void move_to_live_thread(struct process *process)
{
	auto_strings strings_t threads = {0};

	host_list(process->dir, "task", &threads);
	vec_each(thread, &threads) {
		auto_free char *path = path_join("/proc", *thread);
		auto_free char *own = path_join("task", *thread);
		struct process other = {.dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)};

		/* Asking again shows that the id had not passed to a stranger. */
		if (process_is_alive(&other) && !faccessat(process->dir, own, F_OK, 0)) {
			close(process->dir);
			process->dir = other.dir;
			return;
		}
		close_at(&other.dir);
	}
}

int process_open(pid_t pid, uint64_t start_time, struct process **out)
{
	auto_free char *path = str_format("/proc/%d", pid);
	auto_unref struct process *process = object_new(sizeof(*process), process_destroy);
	uint64_t fields[STAT_FIELDS] = {0};

	process->pid = pid;
	process->dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (process->dir < 0)
		return last_error();
	/* The kernel lets any thread see into its own process, whoever it is acting as. */
	if (caller_is_guest() && thread_process(pid) == getpid())
		return -EACCES;
	int error = read_stat(process->dir, fields);

	process->start_time = fields[STAT_START_TIME];
	if (!error && start_time && start_time != process->start_time)
		error = -ENOENT;
	if (error)
		return error;
	if (fields[STAT_THREADS] > 1 && !fields[STAT_VSIZE])
		move_to_live_thread(process);
	*out = take(process);
	return 0;
}

static void add_pid(void *pids, const char *name, UNUSED unsigned type)
{
	if (*name >= '1' && *name <= '9')
		strings_add(pids, name);
}

void process_list(strings_t *pids)
{
	auto_close int proc = host_open_dir(HOST_ROOT, "/proc");

	host_each_entry(proc, add_pid, pids);
}

bool process_is_alive(const struct process *process)
{
	uint64_t fields[STAT_FIELDS] = {0};

	return !read_stat(process->dir, fields) && fields[STAT_VSIZE];
}

/* An open maps file is tied to one address space, and once that has gone it just reads as empty. */
int process_check_maps(const struct process *process, int maps)
{
	char byte;

	if (io_read_at(maps, &byte, 1, 0) == 1 && process_is_alive(process))
		return 0;
	return fail(-ENOENT, "the process has exited, or has started another program");
}

int process_read_maps(const struct process *process, char **text)
{
	auto_close int maps = openat(process->dir, "maps", O_RDONLY | O_CLOEXEC);
	auto_buf struct buf read = {0};
	int error = maps < 0 ? last_error() : io_read_all(maps, &read, MAX_PROC_TEXT);

	if (error || (error = process_check_maps(process, maps)))
		return usual_error(error);
	*text = buf_take(&read);
	return take_fd(&maps);
}

int process_open_root(const struct process *process)
{
	struct stat status;

	return host_resolve_proc_link(process->dir, "root", &status);
}

/* Takes `resolved`. On overlayfs and btrfs the device in maps is not the one that stat gives. */
static int open_if_mapped(int resolved, const struct mapping *mapping, const char *path,
			  struct stat *status)
{
	auto_close int fd = resolved;

	if (fd < 0 || status->st_ino != mapping->inode)
		return fd < 0 ? fd : -ENOENT;
	auto_free char *found = status->st_dev == mapping->device ? NULL : host_path_of(fd);

	if (status->st_dev != mapping->device && !(found && streq(found, path)))
		return -ENOENT;
	return host_reopen(fd, status, S_IFREG);
}

/* Without root there is no map_files, but the file may be at its path, its program, or open. */
static int open_without_map_files(const struct process *process, const struct mapping *mapping,
				  struct stat *status)
{
	auto_free char *path = mapping_path(mapping);
	auto_close int root = process_open_root(process);
	auto_strings strings_t numbers = {0};
	int fd = open_if_mapped(host_resolve(root, path, status), mapping, path, status);

	if (fd < 0) /* after a chroot, maps still spells paths from our root */
		fd = open_if_mapped(host_resolve(HOST_ROOT, path, status), mapping, path, status);
	if (fd < 0)
		fd = open_if_mapped(host_resolve_proc_link(process->dir, "exe", status), mapping,
				    path, status);
	if (fd < 0)
		host_list(process->dir, "fd", &numbers);
	for (size_t i = 0; fd < 0 && i < numbers.count; i++) {
		auto_free char *link = path_join("fd", numbers.items[i]);

		fd = open_if_mapped(host_resolve_proc_link(process->dir, link, status), mapping,
				    path, status);
	}
	return fd < 0 ? -ENOENT : fd;
}

int process_open_mapping(const struct process *process, const struct mapping *mapping,
			 struct stat *status)
{
	/* Unlike maps, these names have no leading zeros. */
	auto_free char *name =
		str_format("map_files/%" PRIx64 "-%" PRIx64, mapping->start, mapping->end);
	auto_close int resolved = host_resolve_proc_link(process->dir, name, status);

	/* The name also goes whenever mprotect() splits or merges the mapping. */
	if (resolved == -EACCES || resolved == -ENOENT) {
		int fd = open_without_map_files(process, mapping, status);

		if (fd < 0 && resolved == -EACCES)
			return fail(-EACCES,
				    "only root can open a mapped file that is out of reach");
		return fd;
	}
	if (resolved >= 0 && status->st_dev == mapping->device && status->st_ino != mapping->inode)
		return fail(-ENOENT, "another file is mapped there now");
	return host_reopen(resolved, status, S_IFREG);
}

int process_open_perf_map(const struct process *process, struct stat *status, char **path)
{
	auto_close int root = process_open_root(process);
	auto_free char *text = NULL;
	uint64_t inner = process->pid, owner = 0;

	read_entry(process->dir, "status", &text);
	span_decimal(status_field(text, "\nNStgid:"), &inner);
	span_decimal(status_field(text, "\nUid:"), &owner);
	*path = str_format("/tmp/perf-%" PRIu64 ".map", inner);
	auto_close int fd = host_open_file(root, *path, status);

	/* Anyone can write to /tmp. */
	if (fd >= 0 && status->st_uid != owner && status->st_uid != 0)
		return fail(-ENOENT, "it belongs to another user");
	return take_fd(&fd);
}
