/* Rows from Go's own function table, which survives stripping. */
#include "format/gopclntab.h"
#include "worker/symbols/table.h"

/*
 * Where the header has no start of text, the runtime's module record does. That record begins
 * with the table's address, and further on has the lowest and highest pc and then the start.
 */
#define MODULE_TEXT_WORD 22

/* lld leaves zeros where the loader will put an address. A copy lasts as long as the worker. */
static struct span relocated(const struct elf_file *image, const struct elf_section *section)
{
	const struct elf_layout *layout = &image->layout;
	struct span bytes = elf_file_contents(image, section);
	struct span entries = elf_file_contents(image, elf_section_typed(layout, SHT_RELA));
	unsigned word = layout->wide ? 8 : 4;
	char *copy = NULL;

	for (size_t at = 0; at + 3 * word <= entries.size; at += 3 * word) {
		const char *entry = entries.data + at;
		uint64_t place = bytes_get(entry, word, layout->big_endian) - section->addr;
		uint64_t info = bytes_get(entry + word, word, layout->big_endian);

		if (!info || info >> (layout->wide ? 32 : 8) ||
		    !range_fits(place, word, bytes.size))
			continue;
		if (!copy)
			copy = memcpy(mem_resize(NULL, bytes.size, 1), bytes.data, bytes.size);
		memcpy(copy + place, entry + 2 * word, word);
	}
	return copy ? (struct span){copy, bytes.size} : bytes;
}

static uint64_t text_from_module_record(const struct elf_file *image, uint64_t table_address)
{
	const struct elf_section *section = elf_section_named(&image->layout, ".go.module");
	struct span record = section ? relocated(image, section) : (struct span){0};
	unsigned word = image->layout.wide ? 8 : 4;
	bool big = image->layout.big_endian;

	if (record.size < (MODULE_TEXT_WORD + 1) * word ||
	    bytes_get(record.data, word, big) != table_address)
		return 0;
	return bytes_get(record.data + MODULE_TEXT_WORD * word, word, big);
}

/* In position-independent output, a C linker merges the table into .data.rel.ro. */
static int search_table(const struct elf_file *image, struct gopclntab *go, uint64_t *address)
{
	const struct elf_section *section = elf_section_named(&image->layout, ".data.rel.ro");

	if (!section || !elf_section_named(&image->layout, ".go.buildinfo"))
		return -ENOEXEC;
	struct span bytes = relocated(image, section);

	for (size_t at = 0; at < bytes.size; at += 4) {
		*address = section->addr + at;
		if (!gopclntab_open((struct span){bytes.data + at, bytes.size - at}, go) &&
		    go->big_endian == image->layout.big_endian && gopclntab_is_plausible(go))
			return 0;
	}
	return -ENOEXEC;
}

static int open_table(const struct elf_file *image, struct gopclntab *go)
{
	const struct elf_section *section = elf_section_named(&image->layout, ".gopclntab");

	if (!section)
		section = elf_section_named(&image->layout, ".data.rel.ro.gopclntab");
	uint64_t address = section ? section->addr : 0;
	int error = section ? gopclntab_open(relocated(image, section), go)
			    : search_table(image, go, &address);

	if (error || !go->relative || go->text_start)
		return error;
	go->text_start = text_from_module_record(image, address);
	return go->text_start ? 0 : -ENOEXEC; /* a guess would shift every name */
}

int symbols_add_go(struct symbol_table *table)
{
	struct gopclntab go;
	int error = open_table(table->image, &go);

	if (error)
		return error == -ENOEXEC ? 0 : error;
	error = symbols_check_count(table, go.count);
	for (uint64_t i = 0; !error && i < go.count; i++) {
		struct go_function function;

		error = gopclntab_function(&go, i, &function);
		if (!error && *function.name && elf_file_at(table->image, function.address).size)
			vec_push(&table->rows, (struct symbol){
						       .address = function.address,
						       .size = function.size,
						       .name = function.name,
						       .type = 'T',
						       .source = SOURCE_GOPCLNTAB,
						       .is_code = true,
					       });
	}
	return error;
}
