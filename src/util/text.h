/* Reading and writing the pieces that the text formats are made of. */
#pragma once

#include "util/buf.h"

/* Bytes that someone else owns, with no NUL after them. */
struct span {
	const char *data;
	size_t size;
};

struct span span_of(const char *text);
bool span_is(struct span span, const char *text);
bool span_ends_with(struct span span, const char *suffix);
char *span_copy(struct span span);
/* Each takes its piece off the front of `rest`. A line loses its LF or CRLF. */
bool span_next_line(struct span *rest, struct span *line);
/* Skips the blanks around the word. */
struct span span_next_word(struct span *rest);
struct span span_next_field(struct span *rest, char separator);
/* Without a UTF-8 byte order mark, which editors on other systems add. */
struct span span_skip_bom(struct span text);
struct span span_trim(struct span text);

/* -1 if it is none. */
int hex_digit(char c);
/* All of the span must be the number. Hex may start with 0x. */
bool span_hex(struct span text, uint64_t *value);
bool span_decimal(struct span text, uint64_t *value);

/* Control characters, backslashes and bytes that are not UTF-8 become \ooo. */
void buf_add_escaped(struct buf *buf, const char *text, size_t size);
char *span_escaped(struct span text);
char *span_unescaped(struct span text);
/* As buf_add_escaped() for a column, which is "-" when there is nothing to say. */
void buf_add_column(struct buf *buf, const char *text);
/* A quoted JSON string, or null. A byte that is not UTF-8 becomes the four characters \ooo. */
void buf_add_json(struct buf *buf, const char *text, size_t size);
void buf_add_json_text(struct buf *buf, const char *text);
