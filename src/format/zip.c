#include "format/zip.h"

#define ZLIB_CONST
#include <zlib.h>

#include "format/bytes.h"

#define LOCAL_HEADER 0x04034b50
#define CENTRAL_HEADER 0x02014b50
#define END_RECORD "PK\5\6"
#define END_RECORD_BYTES 22
#define FLAG_ENCRYPTED 1
#define METHOD_STORED 0
#define METHOD_DEFLATED 8
/* Any number of entries may point at one member, and that may be all empty blocks. */
#define MAX_PACKED_START 1024

struct zip_member {
	struct span name;
	unsigned flags, method;
	uint64_t packed_size, offset;
};

static struct cursor cursor_from(struct span file, uint64_t offset)
{
	struct cursor cursor = cursor_over(file.data, file.size, false);

	cursor_bytes(&cursor, offset);
	return cursor;
}

/* The directory must lead straight up to the end record, which rules out Zip64 and prefixes. */
static bool find_directory(struct span file, struct cursor *directory)
{
	if (file.size < END_RECORD_BYTES)
		return false;
	size_t end = file.size - END_RECORD_BYTES, earliest = end - MIN(end, UINT16_MAX);

	while (end > earliest && memcmp(file.data + end, END_RECORD, 4) != 0)
		end--; /* over a comment */
	struct cursor record = cursor_from(file, end + 12);
	uint64_t size = cursor_number(&record, 4), offset = cursor_number(&record, 4);

	*directory = cursor_from((struct span){file.data, end}, offset);
	return memcmp(file.data + end, END_RECORD, 4) == 0 && size && offset + size == end;
}

static bool next_member(struct cursor *directory, struct zip_member *member)
{
	bool is_header = cursor_number(directory, 4) == CENTRAL_HEADER;

	cursor_bytes(directory, 4); /* versions */
	member->flags = cursor_number(directory, 2);
	member->method = cursor_number(directory, 2);
	cursor_bytes(directory, 8); /* time and checksum */
	member->packed_size = cursor_number(directory, 4);
	cursor_bytes(directory, 4); /* size */
	member->name.size = cursor_number(directory, 2);
	uint64_t extra = cursor_number(directory, 2), comment = cursor_number(directory, 2);

	cursor_bytes(directory, 8); /* disk and attributes */
	member->offset = cursor_number(directory, 4);
	member->name.data = cursor_bytes(directory, member->name.size);
	cursor_bytes(directory, extra + comment);
	return is_header && !directory->overrun;
}

/* Returns how many bytes there are, or -1. */
static int read_start(struct span file, const struct zip_member *member, z_stream *stream,
		      char start[ZIP_START_BYTES])
{
	struct cursor local = cursor_from(file, member->offset);
	bool is_header = cursor_number(&local, 4) == LOCAL_HEADER;

	cursor_bytes(&local, 22); /* what the directory has said */
	uint64_t name = cursor_number(&local, 2), extra = cursor_number(&local, 2);

	cursor_bytes(&local, name + extra);
	const uint8_t *packed = cursor_bytes(&local, member->packed_size);

	if (!is_header || local.overrun || member->flags & FLAG_ENCRYPTED)
		return -1;
	if (member->method == METHOD_STORED) {
		memcpy(start, packed, MIN(member->packed_size, ZIP_START_BYTES));
		return MIN(member->packed_size, ZIP_START_BYTES);
	}
	if (member->method != METHOD_DEFLATED || inflateReset(stream) != Z_OK)
		return -1;
	stream->next_in = packed;
	stream->avail_in = MIN(member->packed_size, MAX_PACKED_START);
	stream->next_out = (uint8_t *)start;
	stream->avail_out = ZIP_START_BYTES;
	int status = inflate(stream, Z_SYNC_FLUSH);

	return status == Z_STREAM_END || !stream->avail_out ? (int)stream->total_out : -1;
}

bool zip_has_none(struct span file, const struct zip_filter *filter)
{
	struct cursor directory;
	z_stream stream = {0};
	bool none = find_directory(file, &directory) && inflateInit2(&stream, -MAX_WBITS) == Z_OK;

	while (none && directory.left) {
		char start[ZIP_START_BYTES];
		struct zip_member member;

		none = next_member(&directory, &member);
		if (!none || !filter->by_name(member.name))
			continue;
		int size = read_start(file, &member, &stream, start);

		none = size >= 0 && !filter->by_start(member.name, (struct span){start, size});
	}
	inflateEnd(&stream);
	return none;
}
