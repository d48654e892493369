/* After run: which DSOs went without symbols, and what would supply them. */
#pragma once

#include "resolve/symfs.h"

void advice_print(struct symfs *fs);
