/* symfs-fuse MOUNTPOINT */
#include "fuse/mount.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli/commands.h"
#include "util/io.h"
#include "util/log.h"

/* Long enough that most damaged sources are reported before the messages go to syslog. */
#define LINGER_MS 1000

static void on_unmounted(void)
{
	kill(getpid(), SIGTERM);
}

static void notify_systemd(void)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = {.sun_family = AF_UNIX};

	if (!path || (*path != '/' && *path != '@') || strlen(path) >= sizeof(address.sun_path))
		return;
	auto_close int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	memcpy(address.sun_path + (*path == '@'), path + (*path == '@'), strlen(path));
	sendto(fd, "READY=1", strlen("READY=1"), MSG_NOSIGNAL, (struct sockaddr *)&address,
	       offsetof(struct sockaddr_un, sun_path) + strlen(path));
}

/* The parent exits with the status that the child sends. Returns the child's end for that. */
static int fork_daemon(void)
{
	uint8_t status = EXIT_FAILURE;
	int ends[2];
	pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();

	if (child < 0)
		return last_error();
	close(ends[child ? 1 : 0]);
	if (child) {
		if (TEMP_FAILURE_RETRY(read(ends[0], &status, 1)) != 1)
			log_error("the daemon died while starting; run it with -f to see why");
		_exit(status);
	}
	setsid();
	return ends[1];
}

static void detach(void)
{
	auto_close int null = open("/dev/null", O_RDWR | O_CLOEXEC);

	log_progress("");
	log_to_syslog();
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
}

static int start(struct symfs *fs, const struct options *options, int signals, struct mount **mount)
{
	int status = serve_start(fs, options, on_unmounted, mount);

	if (status)
		return status;
	auto_close int prepared = serve_prepare(fs);
	struct pollfd waits[] = {{.fd = prepared}, {.fd = signals, .events = POLLIN}};

	notify_systemd();
	log_info("mounted on %s", fs->mount_point);
	/* It answers already. On a terminal, stay to show how the indexing goes. */
	if (!options->foreground && prepared >= 0)
		poll(waits, ARRAY_SIZE(waits), isatty(STDERR_FILENO) ? -1 : LINGER_MS);
	return chdir("/") ? complain("/", last_error()) : 0;
}

int command_mount(struct symfs *fs, struct options *options)
{
	const char *source = options->operands.count > 1 ? options->operands.items[0] : "none";
	struct signalfd_siginfo received;
	struct mount *mount;
	sigset_t ending;

	if (!streq(source, "symfs") && !streq(source, "symfs-fuse") && !streq(source, "none")) {
		log_error(
			"unknown command '%s'; see symfs-fuse --help (in fstab, the source is symfs)",
			source);
		return EXIT_USAGE;
	}
	int error = mount_point_prepare(options->operands.items[options->operands.count - 1],
					&fs->mount_point);

	if (error) {
		complain(NULL, error);
		return error == -ENOENT ? EXIT_USAGE : EXIT_FAILURE;
	}
	auto_close int parent = options->foreground ? -1 : fork_daemon();

	if (!options->foreground && parent < 0)
		return complain("cannot fork", parent);
	signal(SIGPIPE, SIG_IGN);
	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigaddset(&ending, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &ending, NULL);
	auto_close int signals = signalfd(-1, &ending, SFD_CLOEXEC);
	uint8_t status = start(fs, options, signals, &mount);

	if (parent >= 0) {
		if (!status)
			detach();
		io_write(parent, &status, 1);
	}
	if (status)
		return status;
	TEMP_FAILURE_RETRY(read(signals, &received, sizeof(received)));
	mount_stop(mount);
	return EXIT_SUCCESS;
}
