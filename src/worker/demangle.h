/* C++ and Rust names as people write them. Thread-safe. */
#pragma once

#include "util/buf.h"

/* Appends the name demangled, or as it is if that fails or passes 64 KiB. An @suffix is kept. */
void demangle(const char *name, struct buf *out);
