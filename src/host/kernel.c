#include "host/kernel.h"

#include <link.h>
#include <signal.h>
#include <sys/auxv.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include "format/build_id.h"
#include "format/kallsyms.h"
#include "util/io.h"

#define KALLSYMS "/proc/kallsyms"

char *kernel_build_id(int root, const char *module)
{
	auto_free char *path =
		module ? str_format("/sys/module/%s/notes/.note.gnu.build-id", module)
		       : str_copy("/sys/kernel/notes");
	auto_close int fd = host_open_file(root, path, NULL);
	auto_buf struct buf notes = {0};

	if (fd < 0 || io_read_all(fd, &notes, MIB) || !notes.size)
		return NULL;
	/* A note starts with a small length, which gives a guest's byte order away. */
	return build_id_from_notes(notes.data, notes.size, 4, !notes.data[0]);
}

char *kernel_release(int root)
{
	auto_free char *text = NULL;
	struct span line;

	if (host_read_text(root, "/proc/sys/kernel/osrelease", &text))
		return NULL;
	struct span rest = span_skip_bom(span_of(text));

	return span_next_line(&rest, &line) ? span_copy(span_trim(line)) : NULL;
}

static bool shows_only_zeros(int fd)
{
	auto_free char *head = mem_new(KALLSYMS_HEAD_BYTES, 1);
	ssize_t size = io_read_at(fd, head, KALLSYMS_HEAD_BYTES, 0);

	return size > 0 && kallsyms_check((struct span){head, size}) == -EACCES;
}

static int open_setting(int root)
{
	struct stat status;
	auto_close int resolved = host_resolve(root, "/proc/sys/kernel/kptr_restrict", &status);
	auto_free char *link = str_format("/proc/self/fd/%d", resolved);

	return resolved < 0 || !S_ISREG(status.st_mode) ? -1 : open(link, O_RDWR | O_CLOEXEC);
}

/* A child puts the value back when the pipe closes, so it happens even if we are killed. */
static pid_t start_restorer(int setting, char old, int *leash)
{
	int ends[2];
	sigset_t all, previous;

	if (pipe2(ends, O_CLOEXEC))
		return -1;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	pid_t child = fork();

	if (child == 0) {
		char byte;

		setsid();
		dup2(ends[0], STDIN_FILENO);
		dup2(setting, STDOUT_FILENO);
		closefrom(STDERR_FILENO);
		_exit(read(STDIN_FILENO, &byte, 1) < 0 || pwrite(STDOUT_FILENO, &old, 1, 0) != 1);
	}
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	close(ends[0]);
	*leash = ends[1];
	return child;
}

static int open_unrestricted(int root, struct stat *status)
{
	auto_close int setting = open_setting(root);
	int leash = -1, fd = -EACCES;
	char old;

	/* The lock keeps another mount from taking our lowered value for the old one. */
	if (setting < 0 || flock(setting, LOCK_EX) || io_read_at(setting, &old, 1, 0) != 1 ||
	    old <= '1')
		return -EACCES;
	pid_t restorer = start_restorer(setting, old, &leash);

	/* 1 is low enough for root, and shows nothing to anyone else meanwhile. */
	if (restorer > 0 && io_write_at(setting, "1", 1, 0) == 0) {
		fd = host_open_file(root, KALLSYMS, status);
		io_write_at(setting, &old, 1, 0);
	}
	close_at(&leash);
	if (restorer > 0)
		TEMP_FAILURE_RETRY(waitpid(restorer, NULL, 0));
	return fd;
}

int kernel_open_kallsyms(int root, bool unrestrict, struct stat *status)
{
	auto_close int fd = host_open_file(root, KALLSYMS, status);
	int better = fd >= 0 && unrestrict && shows_only_zeros(fd) ? open_unrestricted(root, status)
								   : -1;

	return better >= 0 ? better : take_fd(&fd);
}

struct span kernel_vdso(void)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	if (!header)
		return (struct span){0};
	/* Whole pages, as perf saves it. */
	return (struct span){
		(const char *)header,
		round_up(header->e_shoff + header->e_shnum * header->e_shentsize, getpagesize())};
}
