/* What the libFuzzer targets share. Each checks its parser's promises, not only that it returns. */
#pragma once

#include <assert.h>

#include "util/text.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const char *data, size_t size);

static inline bool lies_within(struct span part, const char *data, size_t size)
{
	return !part.size || (part.data >= data && range_fits(part.data - data, part.size, size));
}
