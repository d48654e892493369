#include "util/text.h"

struct span span_of(const char *text)
{
	return (struct span){text, strlen(text)};
}

bool span_is(struct span span, const char *text)
{
	return span.size == strlen(text) && (!span.size || memcmp(span.data, text, span.size) == 0);
}

bool span_ends_with(struct span span, const char *suffix)
{
	size_t size = strlen(suffix);

	return span.size >= size &&
	       span_is((struct span){span.data + span.size - size, size}, suffix);
}

char *span_copy(struct span span)
{
	return str_slice(span.size ? span.data : "", span.size);
}

static struct span advance(struct span *rest, size_t size)
{
	struct span front = {rest->data, size};

	if (size) {
		rest->data += size;
		rest->size -= size;
	}
	return front;
}

struct span span_next_field(struct span *rest, char separator)
{
	const char *end = rest->size ? memchr(rest->data, separator, rest->size) : NULL;
	struct span field = advance(rest, end ? (size_t)(end - rest->data) : rest->size);

	advance(rest, end != NULL);
	return field;
}

bool span_next_line(struct span *rest, struct span *line)
{
	if (!rest->size)
		return false;
	*line = span_next_field(rest, '\n');
	while (line->size && line->data[line->size - 1] == '\r')
		line->size--;
	return true;
}

static bool is_blank(char c)
{
	return c == ' ' || c == '\t';
}

static inline void skip_blanks(struct span *rest)
{
	while (rest->size && is_blank(*rest->data))
		advance(rest, 1);
}

/* Whether each of eight bytes comes after the space, and so is no blank. */
static bool are_past_space(const char *text)
{
	const uint64_t ones = 0x0101010101010101u;
	uint64_t word;

	memcpy(&word, text, sizeof(word));
	return !((word - ones * (' ' + 1)) & ~word & ones * 0x80);
}

struct span span_next_word(struct span *rest)
{
	size_t size = 0;

	skip_blanks(rest);
	while (size + 8 <= rest->size && are_past_space(rest->data + size))
		size += 8;
	while (size < rest->size && !is_blank(rest->data[size]))
		size++;
	struct span word = advance(rest, size);

	skip_blanks(rest);
	return word;
}

struct span span_skip_bom(struct span text)
{
	if (text.size >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
		advance(&text, 3);
	return text;
}

struct span span_trim(struct span text)
{
	skip_blanks(&text);
	while (text.size && is_blank(text.data[text.size - 1]))
		text.size--;
	return text;
}

int hex_digit(char c)
{
	/* A table, since digits and letters come in an order that no branch predictor learns. */
	static const uint8_t plus_one[256] = {
		['0'] = 1,  ['1'] = 2,	['2'] = 3,  ['3'] = 4,	['4'] = 5,  ['5'] = 6,
		['6'] = 7,  ['7'] = 8,	['8'] = 9,  ['9'] = 10, ['a'] = 11, ['b'] = 12,
		['c'] = 13, ['d'] = 14, ['e'] = 15, ['f'] = 16, ['A'] = 11, ['B'] = 12,
		['C'] = 13, ['D'] = 14, ['E'] = 15, ['F'] = 16,
	};

	return plus_one[(uint8_t)c] - 1;
}

bool span_hex(struct span text, uint64_t *value)
{
	uint64_t sum = 0;

	if (text.size > 2 && text.data[0] == '0' && (text.data[1] == 'x' || text.data[1] == 'X'))
		advance(&text, 2);
	for (size_t i = 0; i < text.size; i++) {
		int digit = hex_digit(text.data[i]);

		if (digit < 0 || sum >> 60)
			return false;
		sum = sum << 4 | (unsigned)digit;
	}
	*value = sum;
	return text.size > 0;
}

bool span_decimal(struct span text, uint64_t *value)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < text.size; i++) {
		unsigned digit = (unsigned)text.data[i] - '0';

		if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
		    __builtin_add_overflow(sum, digit, &sum))
			return false;
	}
	*value = sum;
	return text.size > 0;
}

/* The length of the well-formed multibyte character here, else 0, as for a C1 control. */
static size_t multibyte_length(const uint8_t *bytes, size_t size)
{
	static const uint32_t smallest[] = {0, 0, 0xa0, 0x800, 0x10000};
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
	uint32_t code = bytes[0] & (0x7f >> length);

	if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || length > size)
		return 0;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	bool surrogate = code >= 0xd800 && code <= 0xdfff;

	return code < smallest[length] || code > 0x10ffff || surrogate ? 0 : length;
}

/* Each term sets a byte's top bit if some one of the eight bytes needs a closer look. */
static inline bool are_plain(const char *text, char quote)
{
	const uint64_t ones = 0x0101010101010101u;
	uint64_t word;

	memcpy(&word, text, sizeof(word));
	return !((word | (word + ones) | (word - ones * ' ') | ((word ^ ones * '\\') - ones) |
		  ((word ^ ones * (uint8_t)quote) - ones)) &
		 ones * 0x80);
}

/* How many leading bytes are printable ASCII other than a backslash and `quote`. */
static size_t plain_length(const char *text, size_t size, char quote)
{
	size_t i = 0;

	while (i + 8 <= size && are_plain(text + i, quote))
		i += 8;
	if (i && i + 8 > size && are_plain(text + size - 8, quote))
		return size;
	while (i < size && text[i] >= ' ' && text[i] <= '~' && text[i] != '\\' && text[i] != quote)
		i++;
	return i;
}

static void add_quoted(struct buf *buf, const char *text, size_t size, bool json)
{
	for (size_t i = 0; i < size;) {
		size_t length = plain_length(text + i, size - i, json ? '"' : '\\');
		uint8_t byte = text[i];

		if (!length)
			length = multibyte_length((const uint8_t *)text + i, size - i);
		if (length)
			buf_add(buf, text + i, length);
		else if (!json)
			buf_printf(buf, "\\%03o", byte);
		else if (byte >= 0x80)
			buf_printf(buf, "\\\\%03o", byte);
		else if (byte == '"' || byte == '\\')
			buf_printf(buf, "\\%c", byte);
		else
			buf_printf(buf, "\\u%04x", byte);
		i += length ? length : 1;
	}
}

void buf_add_escaped(struct buf *buf, const char *text, size_t size)
{
	add_quoted(buf, text, size, false);
}

char *span_escaped(struct span text)
{
	struct buf escaped = {0};

	buf_add_escaped(&escaped, text.data, text.size);
	return buf_take(&escaped);
}

char *span_unescaped(struct span text)
{
	struct buf raw = {0};

	for (const char *at = text.data, *end = at + text.size; at < end; at++) {
		bool coded = *at == '\\' && end - at > 3;

		buf_add_char(&raw, (char)(coded ? (at[1] & 3) << 6 | (at[2] & 7) << 3 | (at[3] & 7)
						: *at));
		at += coded ? 3 : 0;
	}
	return buf_take(&raw);
}

void buf_add_column(struct buf *buf, const char *text)
{
	if (text && *text)
		buf_add_escaped(buf, text, strlen(text));
	else
		buf_add_char(buf, '-');
}

void buf_add_json(struct buf *buf, const char *text, size_t size)
{
	if (!text) {
		buf_add_text(buf, "null");
		return;
	}
	buf_add_char(buf, '"');
	add_quoted(buf, text, size, true);
	buf_add_char(buf, '"');
}

void buf_add_json_text(struct buf *buf, const char *text)
{
	buf_add_json(buf, text, text ? strlen(text) : 0);
}
