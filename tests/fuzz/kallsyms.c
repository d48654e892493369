#include "format/kallsyms.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const char *data, size_t size)
{
	auto_free char *path = str_slice(data, size);
	auto_free char *name = module_name_of(path);
	struct kallsyms_row row;
	struct module_row module;

	assert(!name || !strchr(name, '-'));
	kallsyms_check((struct span){data, size});
	for (struct span rest = {data, size}; kallsyms_next(&rest, &row);) {
		assert(row.name.size && lies_within(row.name, data, size));
		assert(lies_within(row.tag, data, size));
		assert(!memchr(row.name.data, '\n', row.name.size));
	}
	for (struct span rest = {data, size}; modules_next(&rest, &module);)
		assert(module.name.size && lies_within(module.name, data, size));
	return 0;
}
