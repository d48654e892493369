#include "util/log.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include "util/io.h"
#include "util/text.h"

#define CLEAR_LINE "\r\033[K"

static struct {
	pthread_mutex_t lock;
	int level;
	bool syslog;
	bool muted;
	bool progress_shown;
} state = {.lock = PTHREAD_MUTEX_INITIALIZER, .level = LOG_WARNING};

void log_set_level(int level)
{
	state.level = level;
}

void log_to_syslog(void)
{
	openlog("symfs-fuse", LOG_PID, LOG_DAEMON);
	state.syslog = true;
}

static void emit(const struct buf *line, bool progress)
{
	if (state.progress_shown)
		io_write(STDERR_FILENO, CLEAR_LINE, strlen(CLEAR_LINE));
	io_write(STDERR_FILENO, line->data, line->size);
	state.progress_shown = progress && line->size;
}

void log_at(int level, const char *format, ...)
{
	auto_buf struct buf line = {0};

	if (level > state.level)
		return;
	auto_free char *text = STR_FORMAT_ARGUMENTS(format);

	if (!state.syslog)
		buf_printf(&line, "symfs-fuse: %s", level == LOG_WARNING ? "warning: " : "");
	buf_add_escaped(&line, text, strlen(text) - ends_with(text, "\n"));
	if (state.syslog) {
		syslog(level, "%s", buf_text(&line));
		return;
	}
	buf_add_char(&line, '\n');
	LOCK_SCOPE(&state.lock);
	emit(&line, false);
}

void log_progress(const char *text)
{
	auto_buf struct buf line = {0};
	struct winsize window;
	LOCK_SCOPE(&state.lock);

	if (state.muted || state.level < LOG_WARNING || ioctl(STDERR_FILENO, TIOCGWINSZ, &window))
		return;
	if (*text)
		buf_add_text(&line, "symfs-fuse: ");
	buf_add_escaped(&line, text, strlen(text));
	/* A line that wraps cannot be overwritten. */
	buf_truncate(&line, (window.ws_col ? window.ws_col : 80) - 1);
	emit(&line, true);
}

void log_mute_progress(bool mute)
{
	LOCK_SCOPE(&state.lock);
	state.muted = mute;
}
