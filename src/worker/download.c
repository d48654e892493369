/* JOB_DOWNLOAD: one file from debuginfod servers. */
#include "worker/worker.h"

#if WITH_LIBDEBUGINFOD
#include <elfutils/debuginfod.h>

#include "worker/files.h"
#include "worker/library.h"

/* It is called while nothing arrives too, and only arriving bytes may hold off the deadline. */
static int report(UNUSED debuginfod_client *client, long done, long total)
{
	static long most;

	if (done > most) {
		most = done;
		worker_progress(done, MAX(total, 0));
	}
	return 0;
}

/* The library takes its settings from the environment. Its own cache is only scratch space. */
static void configure(const char *servers, const char *scratch)
{
	auto_free char *limit = str_format("%" PRIu64, worker_size_limit());

	setenv("DEBUGINFOD_URLS", servers, 1);
	setenv("DEBUGINFOD_CACHE_PATH", scratch, 1);
	setenv("DEBUGINFOD_MAXSIZE", limit, 1);
	/* Its timeout would cut off a download that is slow but alive. The daemon has the deadline.
	 */
	setenv("DEBUGINFOD_TIMEOUT", "0", 1);
	setenv("DEBUGINFOD_RETRY_LIMIT", "0", 1);
	unsetenv("DEBUGINFOD_MAXTIME");
}

int job_download(struct message *request, UNUSED struct message *reply)
{
	struct cursor text = cursor_over(request->text.data, request->text.size, false);
	const char *servers = cursor_string(&text), *scratch = cursor_string(&text);
	const unsigned char *id = (const unsigned char *)cursor_string(&text);
	const char *what = cursor_string(&text);
	auto_unmap struct span file = {0};
	auto_close int fd = -1;

	configure(servers, scratch);
	debuginfod_client *client = LIB(debuginfod_begin)();

	if (!client)
		return -ENOMEM;
	LIB(debuginfod_set_progressfn)(client, report);
	if (streq(what, "executable"))
		fd = LIB(debuginfod_find_executable)(client, id, 0, NULL);
	else if (streq(what, "debuginfo"))
		fd = LIB(debuginfod_find_debuginfo)(client, id, 0, NULL);
	else
		fd = LIB(debuginfod_find_source)(client, id, 0, what, NULL);
	if (fd == -ENOENT)
		return fail(fd, "no server has it");
	if (fd == -EFBIG)
		return worker_check_size("the download", UINT64_MAX);
	if (fd < 0)
		return fail(-ECOMM, "the download failed: %s", strerror(-fd));
	int error = input_map(fd, &file);

	return error ? error : output_write(request->fds[SLOT_OUTPUT], file.data, file.size);
}
#endif
