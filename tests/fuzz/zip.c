#include "format/zip.h"
#include "fuzz.h"

static struct span input;
static bool passed;

static bool by_name(struct span name)
{
	assert(lies_within(name, input.data, input.size));
	return !span_ends_with(name, ".class");
}

static bool by_start(UNUSED struct span name, struct span start)
{
	assert(start.size <= ZIP_START_BYTES);
	passed |= start.size && *start.data == '\177';
	return passed;
}

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	input = (struct span){data, size};
	passed = false;
	bool none = zip_has_none(input, &(struct zip_filter){by_name, by_start});

	assert(!(none && passed));
	return 0;
}
