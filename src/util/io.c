#include "util/io.h"

#include <unistd.h>

ssize_t io_read_at(int fd, void *bytes, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t got = TEMP_FAILURE_RETRY(
			pread(fd, (char *)bytes + done, size - done, (off_t)(offset + done)));

		if (got < 0)
			return last_error();
		if (!got)
			break;
		done += got;
	}
	return (ssize_t)done;
}

int io_read_all(int fd, struct buf *out, uint64_t limit)
{
	for (size_t start = out->size;;) {
		size_t room = MIN(MAX(out->size - start, 4 * KIB), MIB);
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buf_reserve(out, room), room));

		if (got <= 0)
			return got ? last_error() : 0;
		buf_grow(out, got);
		if (out->size - start > limit)
			return fail(-EFBIG, "larger than %" PRIu64 " bytes", limit);
	}
}

static int write_fully(int fd, const char *bytes, size_t size, const uint64_t *offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = TEMP_FAILURE_RETRY(
			offset ? pwrite(fd, bytes + done, size - done, (off_t)(*offset + done))
			       : write(fd, bytes + done, size - done));

		if (put < 0)
			return last_error();
		done += put;
	}
	return 0;
}

int io_write(int fd, const void *bytes, size_t size)
{
	return write_fully(fd, bytes, size, NULL);
}

int io_write_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
	return write_fully(fd, bytes, size, &offset);
}
