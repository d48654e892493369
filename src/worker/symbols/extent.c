/* How far a symbol without a size may be taken to reach, and never over a stripped function. */
#include "worker/symbols/table.h"

static bool has_compiled_code(const struct elf_file *file)
{
	const struct elf_section *unwind = elf_section_named(&file->layout, ".eh_frame");
	struct span tools = elf_file_contents(file, elf_section_named(&file->layout, ".comment"));

	return (unwind && unwind->size > 4) || elf_section_named(&file->layout, ".ARM.exidx") ||
	       memmem(tools.data, tools.size, "GCC", 3) ||
	       memmem(tools.data, tools.size, "clang", 5);
}

/*
 * strip -x and strip -K leave a .symtab that has lost its local functions. A compiler's output
 * always has some; plain assembly may have none.
 */
bool symtab_is_full(const struct elf_file *file, bool has_local_function)
{
	return has_local_function || file->layout.header.type == ET_REL || !has_compiled_code(file);
}

/* The sorted starts of the functions that can be unwound, each counted from `base`. */
struct unwind_index {
	struct span pairs;
	uint64_t base;
	bool big_endian;
};

static struct unwind_index unwind_index_of(const struct elf_file *image)
{
	/* Version 1, then the encodings that every linker uses: four bytes for each field. */
	static const char usual[] = {0x01, 0x1b, 0x03, 0x3b};
	const struct elf_section *section =
		image ? elf_section_named(&image->layout, ".eh_frame_hdr") : NULL;
	struct span bytes = section ? elf_file_contents(image, section) : (struct span){0};

	if (bytes.size < 12 || memcmp(bytes.data, usual, sizeof(usual)) != 0)
		return (struct unwind_index){0};
	uint64_t count = bytes_get(bytes.data + 8, 4, image->layout.big_endian);

	return (struct unwind_index){{bytes.data + 12, MIN(bytes.size - 12, 8 * count)},
				     section->addr,
				     image->layout.big_endian};
}

static uint64_t next_function_after(const struct unwind_index *index, uint64_t address)
{
	uint64_t next = UINT64_MAX;

	for (size_t low = 0, high = index->pairs.size / 8; low < high;) {
		size_t middle = low + (high - low) / 2;
		uint64_t start = index->base + (int32_t)bytes_get(index->pairs.data + 8 * middle, 4,
								  index->big_endian);

		if (start > address) {
			next = start;
			high = middle;
		} else {
			low = middle + 1;
		}
	}
	return next;
}

/* A table that has lost only some of its locals looks full, but the unwind table knows them. */
void symbols_limit_extents(struct symbol_table *table, size_t first, bool full)
{
	struct unwind_index index = unwind_index_of(table->image);

	for (size_t i = first; i < table->rows.count; i++) {
		struct symbol *row = &table->rows.items[i];

		if (row->may_grow && !full)
			row->size = row->may_grow = false;
		else if (row->may_grow && row->is_code)
			row->size = MIN(row->size,
					next_function_after(&index, row->address) - row->address);
	}
}
