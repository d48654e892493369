/* One program under three names: the commands, addr2line, and the worker. */
#include <malloc.h>
#include <signal.h>
#include <unistd.h>

#include "cli/commands.h"
#include "fuse/mount.h"
#include "layers/layers.h"
#include "util/log.h"
#include "worker/worker.h"

#define MANY SIZE_MAX

static const struct command {
	const char *name;
	const char *operands;
	size_t most_operands;
	bool mounts;
	command_main *main;
} commands[] = {
	{"", "[SOURCE] MOUNTPOINT", 2, true, command_mount},
	{"run", "-- COMMAND [ARG...]", MANY, true, command_run},
	{"cat", "PATH...", MANY, false, command_cat},
	{"ls", "PATH", 1, false, command_ls},
	{"add", "FILE...", MANY, false, command_add},
	{"remove", "ID...", MANY, false, command_remove},
};

static int print_help(void)
{
	puts("Examples:\n"
	     "  symfs-fuse run --search ~/Downloads -- perf report\n"
	     "  symfs-fuse /mnt/sym && perf report --symfs=/mnt/sym\n"
	     "  symfs-fuse cat dso/libc.so/symbols");
	for (const struct command *c = commands; c < commands + ARRAY_SIZE(commands); c++)
		if (c == commands)
			printf("Usage: symfs-fuse [-f] [-d] [-s] [OPTIONS] %s\n       symfs-fuse {",
			       c->operands);
		else
			printf("%s%s", c->name,
			       c + 1 < commands + ARRAY_SIZE(commands) ? "|"
								       : "} [OPTIONS] ARG...\n");
	puts("Options, also as -o name=value beside libfuse's; see symfs-fuse(1), symfs(5):");
	options_print_help(stdout);
	return EXIT_SUCCESS;
}

static int print_version(void)
{
	printf("%s\nfeatures: %clibarchive %clibdebuginfod\nlibfuse %s\n", PACKAGE_STRING,
	       "-+"[WITH_LIBARCHIVE], "-+"[WITH_LIBDEBUGINFOD], mount_library_version());
	return EXIT_SUCCESS;
}

static int parse(char **words, const struct command *command, struct options *options)
{
	int error = options_parse(words, command->main == command_run, options);
	size_t count = options->operands.count;

	if (error || options->help || options->version)
		return error;
	if (!command->mounts && options->fuse.count)
		return options_unknown(options->fuse.items[0]);
	if (!count || count > command->most_operands)
		return fail(-EINVAL, "usage: symfs-fuse %s%s[OPTIONS] %s; see symfs-fuse --help",
			    command->name, *command->name ? " " : "", command->operands);
	return 0;
}

/* The command may come after options, but not as the value of one. */
static const struct command *take_command(char **words)
{
	for (char **word = words; *word && !streq(*word, "--"); word++) {
		for (size_t i = 1; i < ARRAY_SIZE(commands); i++) {
			if (streq(*word, commands[i].name)) {
				memmove(words + 1, words, (word - words) * sizeof(*words));
				return &commands[i];
			}
		}
		if (**word != '-')
			break;
		word += word[1] && options_takes_next(*word);
	}
	return &commands[0];
}

static int run_command(char **words)
{
	static struct options options;
	static struct symfs fs;
	const struct command *command = take_command(words);
	int error = parse(words + (command != commands), command, &options);

	if (error) {
		complain(NULL, error);
		return EXIT_USAGE;
	}
	if (options.help || options.version)
		return options.help ? print_help() : print_version();
	if ((error = options_check_paths(&options.config)))
		return complain(NULL, error);
	symfs_init(&fs, &options.config, all_layers);
	int status = command->main(&fs, &options);

	children_close(&fs.store.children, true);
	return status;
}

int main(int argc, char **argv)
{
	if (argc < 1)
		return EXIT_USAGE;
	/* A standard descriptor that is closed would be given to one of our files. */
	for (int fd; (fd = open("/dev/null", O_RDWR)) >= 0;)
		if (fd > STDERR_FILENO && !close(fd))
			break;
	if (streq(argv[0], WORKER_NAME))
		return worker_main(argc, argv);
	signal(SIGCHLD, SIG_DFL); /* were it ignored, no worker could be waited for */
	if (ends_with(argv[0], "addr2line"))
		return addr2line_main(argc, argv);
	/* Each thread would otherwise hoard freed memory in an arena of its own. */
	mallopt(M_ARENA_MAX, 4);
	int status = run_command(argv + 1);

	if (fflush(stdout) && !status)
		status = complain("standard output", last_error());
	_exit(status); /* threads may still be serving */
}
