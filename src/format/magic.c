#include "format/magic.h"

#define ZLIB_CONST
#include <zlib.h>

#define AT(offset, text) offset, sizeof(text) - 1, text

static const struct {
	enum magic magic;
	unsigned offset, size;
	const char *bytes;
} signatures[] = {
	{MAGIC_ELF, AT(0, "\177ELF")},
	{MAGIC_TAR, AT(257, "ustar")},
	{MAGIC_GZIP, AT(0, "\x1f\x8b\x08")},
	{MAGIC_XZ, AT(0, "\3757zXZ\0")},
	{MAGIC_ZSTD, AT(0, "\x28\xb5\x2f\xfd")},
	{MAGIC_BZIP2, AT(0, "BZh")},
	{MAGIC_ZIP, AT(0, "PK\3\4")},
	{MAGIC_DEB, AT(0, "!<arch>\ndebian-binary")},
	{MAGIC_RPM, AT(0, "\xed\xab\xee\xdb")},
	{MAGIC_PERF_DATA, AT(0, "PERFILE2")},
	{MAGIC_PERF_DATA, AT(0, "2ELIFREP")},
};

enum magic magic_of(const void *bytes, size_t size)
{
	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (range_fits(signatures[i].offset, signatures[i].size, size) &&
		    memcmp((const char *)bytes + signatures[i].offset, signatures[i].bytes,
			   signatures[i].size) == 0)
			return signatures[i].magic;
	return MAGIC_UNKNOWN;
}

bool magic_is_codec(enum magic magic)
{
	return magic == MAGIC_GZIP || magic == MAGIC_XZ || magic == MAGIC_ZSTD;
}

/* A tree has thousands of gzipped manual pages, and a few hundred bytes of each rule it out. */
static bool is_gzipped_other(const void *bytes, size_t size)
{
	uint8_t inside[MAGIC_BYTES];
	z_stream stream = {.next_in = bytes,
			   .avail_in = size,
			   .next_out = inside,
			   .avail_out = sizeof(inside)};
	int status = inflateInit2(&stream, 16 + MAX_WBITS) == Z_OK ? inflate(&stream, Z_SYNC_FLUSH)
								   : Z_MEM_ERROR;
	enum magic magic = magic_of(inside, stream.total_out);

	inflateEnd(&stream);
	return (status == Z_STREAM_END || !stream.avail_out) && magic != MAGIC_ELF &&
	       magic != MAGIC_TAR;
}

bool magic_may_contain_elf(const void *bytes, size_t size)
{
	enum magic magic = magic_of(bytes, size);

	return magic == MAGIC_GZIP ? !is_gzipped_other(bytes, size)
				   : magic > MAGIC_GZIP && magic <= MAGIC_RPM;
}
