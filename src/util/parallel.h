/* Spreading work over the cores. The threads share the caller's pulse and credentials. */
#pragma once

#include "util/base.h"

/* How many threads parallel_each() uses at the most. */
unsigned parallel_width(void);
/* Calls `work` for each index below `count`, started in order, and returns when all are done. */
void parallel_each(size_t count, void (*work)(void *context, size_t index), void *context);
