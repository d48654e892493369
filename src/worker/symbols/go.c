/* Rows from Go's own function table, which survives stripping. */
#include "format/gopclntab.h"
#include "worker/symbols/table.h"

/*
 * Where the header has no start of text, the runtime's module record does. That record begins
 * with the table's address, and further on has the lowest and highest pc and then the start.
 */
#define MODULE_TEXT_WORD 22

static uint64_t text_from_module_record(const struct elf_file *image, uint64_t table_address)
{
	unsigned word = image->layout.wide ? 8 : 4;
	bool big = image->layout.big_endian;

	vec_each(section, &image->layout.sections) {
		struct span data = elf_file_contents(image, section);

		if (!(section->flags & SHF_WRITE))
			continue;
		for (size_t at = 0; at + (MODULE_TEXT_WORD + 1) * word <= data.size; at += word) {
			const char *record = data.data + at;

			if (bytes_get(record, word, big) == table_address &&
			    bytes_get(record + word, word, big) > table_address)
				return bytes_get(record + MODULE_TEXT_WORD * word, word, big);
		}
	}
	return 0;
}

/* A position-independent file may leave the word to a RELATIVE relocation. */
static uint64_t text_from_relocation(const struct elf_file *image, uint64_t address)
{
	struct span bytes = elf_file_contents(image, elf_section_typed(&image->layout, SHT_RELA));
	unsigned word = image->layout.wide ? 8 : 4;

	for (size_t at = 0; at + 3 * word <= bytes.size; at += 3 * word)
		if (bytes_get(bytes.data + at, word, image->layout.big_endian) == address)
			return bytes_get(bytes.data + at + 2 * word, word,
					 image->layout.big_endian);
	return 0;
}

int symbols_add_go(struct symbol_table *table)
{
	const struct elf_file *image = table->image;
	const struct elf_section *section = elf_section_named(&image->layout, ".gopclntab");
	struct gopclntab go;

	if (!section)
		section = elf_section_named(&image->layout, ".data.rel.ro.gopclntab");
	int error = section ? gopclntab_open(elf_file_contents(image, section), &go) : -ENOEXEC;

	if (error)
		return error == -ENOEXEC ? 0 : error;
	if (go.relative && !go.text_start)
		go.text_start =
			text_from_relocation(image, section->addr + (table->wide ? 24 : 16));
	if (go.relative && !go.text_start)
		go.text_start = text_from_module_record(image, section->addr);
	if (go.relative && !go.text_start)
		return 0; /* a guess would shift every name */
	error = symbols_check_count(table, go.count);
	for (uint64_t i = 0; !error && i < go.count; i++) {
		struct go_function function;

		error = gopclntab_function(&go, i, &function);
		if (!error && *function.name && elf_file_at(image, function.address).size)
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
