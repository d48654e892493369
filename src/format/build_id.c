#include "format/build_id.h"

#include <elf.h>

#include "format/bytes.h"
#include "util/path.h"
#include "util/text.h"

char *build_id_from_bytes(const void *bytes, size_t size)
{
	struct buf id = {0};

	for (size_t i = 0; i < MIN(size, BUILD_ID_MAX_BYTES); i++)
		buf_add_hex(&id, ((const uint8_t *)bytes)[i], 2);
	return id.data;
}

void build_id_to_bytes(const char *id, struct buf *out)
{
	for (; id[0] && id[1]; id += 2)
		buf_add_char(out, (char)(hex_digit(id[0]) * 16 + hex_digit(id[1])));
}

char *build_id_parse(const char *text)
{
	auto_buf struct buf id = {0};

	for (; *text; text++) {
		if (hex_digit(*text) < 0)
			return NULL;
		buf_add_hex(&id, hex_digit(*text), 1);
	}
	return id.size ? buf_take(&id) : NULL;
}

static bool is_perf_form(const char *form, const char *id)
{
	size_t shared = MIN(strlen(id), BUILD_ID_PERF_DIGITS);

	return strlen(form) == BUILD_ID_PERF_DIGITS && strncmp(form, id, shared) == 0 &&
	       shared + strspn(form + shared, "0") == BUILD_ID_PERF_DIGITS;
}

bool build_id_matches(const char *a, const char *b)
{
	return a && b && (streq(a, b) || is_perf_form(a, b) || is_perf_form(b, a));
}

char *build_id_stem(const char *id)
{
	size_t length = MIN(strlen(id), BUILD_ID_PERF_DIGITS);

	while (strlen(id) == BUILD_ID_PERF_DIGITS && length && id[length - 1] == '0')
		length--;
	return str_slice(id, length);
}

char *build_id_path(const char *dir, const char *id, const char *suffix)
{
	auto_free char *rest =
		str_format(".build-id/%.2s/%s%s", id, id + MIN(strlen(id), 2), suffix);

	return path_join(dir, rest);
}

static void skip_padding(struct cursor *cursor, size_t size, unsigned align)
{
	size_t used = size - cursor->left;

	cursor_bytes(cursor, MIN(round_up(used, align) - used, cursor->left));
}

char *build_id_from_notes(const void *notes, size_t size, unsigned align, bool big_endian)
{
	struct cursor cursor = cursor_over(notes, size, big_endian);

	while (cursor.left) {
		uint64_t name_size = cursor_number(&cursor, 4);
		uint64_t value_size = cursor_number(&cursor, 4);
		uint64_t type = cursor_number(&cursor, 4);
		const char *name = cursor_bytes(&cursor, name_size);

		skip_padding(&cursor, size, align);
		const void *value = cursor_bytes(&cursor, value_size);

		if (cursor.overrun)
			break;
		if (type == NT_GNU_BUILD_ID && name_size == 4 && memcmp(name, "GNU", 4) == 0)
			return build_id_from_bytes(value, value_size);
		skip_padding(&cursor, size, align);
	}
	return NULL;
}
