#include "util/buf.h"

#include <stdarg.h>
#include <stdio.h>

void buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){0};
}

char *buf_reserve(struct buf *buf, size_t extra)
{
	if (!buf->data || extra >= buf->capacity - buf->size) {
		buf->capacity = MAX(2 * buf->capacity, buf->size + extra + 64);
		buf->data = mem_resize(buf->data, buf->capacity, 1);
		buf->data[buf->size] = '\0';
	}
	return buf->data + buf->size;
}

void buf_grow(struct buf *buf, size_t written)
{
	buf->size += written;
	buf->data[buf->size] = '\0';
}

void buf_truncate(struct buf *buf, size_t size)
{
	if (size < buf->size) {
		buf->size = size;
		buf->data[size] = '\0';
	}
}

void buf_add(struct buf *buf, const void *bytes, size_t size)
{
	if (!size)
		return;
	memcpy(buf_reserve(buf, size), bytes, size);
	buf_grow(buf, size);
}

void buf_add_char(struct buf *buf, char c)
{
	*buf_reserve(buf, 1) = c;
	buf_grow(buf, 1);
}

void buf_add_text(struct buf *buf, const char *text)
{
	buf_add(buf, text, strlen(text));
}

void buf_add_string(struct buf *buf, const char *text)
{
	buf_add_text(buf, text ? text : "");
	buf_add_char(buf, '\0');
}

void buf_printf(struct buf *buf, const char *format, ...)
{
	for (size_t room = 128;;) {
		char *end = buf_reserve(buf, room);
		va_list arguments;

		va_start(arguments, format);
		int length = vsnprintf(end, room + 1, format, arguments);
		va_end(arguments);
		if (length < 0 || (size_t)length <= room) {
			buf_grow(buf, MAX(length, 0));
			return;
		}
		room = length;
	}
}

void buf_add_hex(struct buf *buf, uint64_t value, unsigned digits)
{
	char *end = buf_reserve(buf, digits);

	for (unsigned i = digits; i--; value >>= 4)
		end[i] = "0123456789abcdef"[value & 15];
	buf_grow(buf, digits);
}

const char *buf_text(const struct buf *buf)
{
	return buf->data ? buf->data : "";
}

char *buf_take(struct buf *buf)
{
	buf_reserve(buf, 0);
	char *data = buf->data;

	*buf = (struct buf){0};
	return data;
}
