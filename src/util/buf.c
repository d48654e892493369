#include "util/buf.h"

#include <endian.h>
#include <stdarg.h>
#include <stdio.h>

void buf_free(struct buf *buf)
{
	free(buf->data);
	*buf = (struct buf){0};
}

void buf_enlarge(struct buf *buf, size_t extra)
{
	buf->capacity = MAX(2 * buf->capacity, buf->size + extra + 64);
	buf->data = mem_resize(buf->data, buf->capacity, 1);
	buf->data[buf->size] = '\0';
}

void buf_truncate(struct buf *buf, size_t size)
{
	if (size < buf->size) {
		buf->size = size;
		buf->data[size] = '\0';
	}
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

/* Spreads the nibbles over eight bytes, and turns them into digits all at once. */
static void put_eight_digits(char *into, uint32_t value)
{
	const uint64_t ones = 0x0101010101010101u;
	uint64_t word = value;

	word = (word | word << 16) & 0x0000ffff0000ffffu;
	word = (word | word << 8) & 0x00ff00ff00ff00ffu;
	word = (word | word << 4) & ones * 15;
	word = htobe64(word + ones * '0' + ((word + ones * 6) >> 4 & ones) * ('a' - '9' - 1));
	memcpy(into, &word, sizeof(word));
}

void buf_add_hex(struct buf *buf, uint64_t value, unsigned digits)
{
	char *end = buf_reserve(buf, digits);
	unsigned left = digits;

	for (; left >= 8; left -= 8, value >>= 32)
		put_eight_digits(end + left - 8, (uint32_t)value);
	for (; left--; value >>= 4)
		end[left] = "0123456789abcdef"[value & 15];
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
