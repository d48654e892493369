#include "worker/demangle.h"

#include <setjmp.h>

#undef ARRAY_SIZE
#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

#define MAX_DEMANGLED (64 * KIB)
/* As nm -C. The recursion limit stays on: without it a name can overflow the stack. */
#define OPTIONS (DMGL_PARAMS | DMGL_ANSI)

struct sink {
	struct buf *out;
	size_t start;
	jmp_buf too_long;
};

/* A short name can expand to gigabytes, and the callback has no other way to say stop. */
static void collect(const char *text, size_t size, void *context)
{
	struct sink *sink = context;

	if (sink->out->size - sink->start + size > MAX_DEMANGLED)
		longjmp(sink->too_long, 1);
	buf_add(sink->out, text, size);
}

static bool attempt(int (*scheme)(const char *, int, demangle_callbackref, void *),
		    const char *name, struct buf *out)
{
	struct sink sink;

	sink.out = out;
	sink.start = out->size;
	if (!setjmp(sink.too_long) && scheme(name, OPTIONS, collect, &sink))
		return true;
	buf_truncate(out, sink.start);
	return false;
}

/* Legacy Rust names are valid C++ names too, told apart by the hash that they end in. */
static bool may_be_rust(const char *name, size_t length)
{
	const size_t hash = strlen("17h0123456789abcdefE");

	if (name[1] != 'Z' || name[2] != 'N')
		return name[1] == 'R';
	if (memchr(name, '.', length)) /* it may go on, as with ".llvm.123" */
		return strstr(name, "17h");
	return length > hash && after_prefix(name + length - hash, "17h");
}

void demangle(const char *name, struct buf *out)
{
	if (name[0] != '_' || (name[1] != 'Z' && name[1] != 'R' && name[1] != 'G')) {
		buf_add_text(out, name);
		return;
	}
	const char *suffix = strchrnul(name, '@');
	auto_free char *copy = *suffix ? str_slice(name, suffix - name) : NULL;
	const char *bare = copy ? copy : name;

	if ((may_be_rust(bare, suffix - name) && attempt(rust_demangle_callback, bare, out)) ||
	    attempt(cplus_demangle_v3_callback, bare, out))
		buf_add_text(out, suffix);
	else
		buf_add_text(out, name);
}
