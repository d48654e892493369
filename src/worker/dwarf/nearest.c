#include "worker/dwarf/nearest.h"

#include <gelf.h>

struct nearest_row {
	uint64_t address, size;
	const char *name, *file;
	uint32_t section, order;
};

void nearest_open(const struct message *request, struct nearest_table *table)
{
	static const struct {
		int slot;
		unsigned type;
	} choices[] = {
		{SLOT_SYMBOLS, SHT_SYMTAB}, {SLOT_IMAGE, SHT_SYMTAB}, {SLOT_IMAGE, SHT_DYNSYM}};

	for (size_t i = 0; !table->section && i < ARRAY_SIZE(choices); i++) {
		int fd = request->fds[choices[i].slot];

		if (fd >= 0 && elf_file_open(fd, elf_section_holds_symbols, &table->file) == 0)
			table->section = elf_section_typed(&table->file.layout, choices[i].type);
	}
}

static bool may_be_function(const GElf_Sym *symbol, const char *name)
{
	switch (GELF_ST_TYPE(symbol->st_info)) {
	case STT_FUNC:
	case STT_GNU_IFUNC:
		return true;
	case STT_NOTYPE: /* but neither mapping symbols nor annobin's marks */
		return *name != '$' &&
		       (symbol->st_size || GELF_ST_BIND(symbol->st_info) != STB_LOCAL ||
			GELF_ST_VISIBILITY(symbol->st_other) != STV_HIDDEN);
	default:
		return false;
	}
}

/* The search runs backwards, so the favourite of an address goes last: largest, then first. */
static int by_address(const void *left, const void *right)
{
	const struct nearest_row *a = left, *b = right;

	if (a->address != b->address)
		return compare_u64(a->address, b->address);
	return a->size != b->size ? compare_u64(a->size, b->size) : compare_u64(b->order, a->order);
}

static void build_index(struct nearest_table *table)
{
	const struct elf_layout *layout = &table->file.layout;
	Elf *elf = table->file.elf;
	Elf_Data *data =
		elf_getdata(elf_getscn(elf, table->section - layout->sections.items), NULL);
	bool any_symbol = false, several_files = false;
	const char *file = NULL;
	GElf_Sym symbol;

	for (int i = 1; gelf_getsym(data, i, &symbol); i++) {
		const char *name = elf_strptr(elf, table->section->link, symbol.st_name);
		uint64_t address = symbol.st_value;

		if (GELF_ST_TYPE(symbol.st_info) == STT_FILE) {
			file = name;
			several_files = any_symbol;
			continue;
		}
		any_symbol = true;
		if (!name || !may_be_function(&symbol, name) || symbol.st_shndx == SHN_UNDEF ||
		    symbol.st_shndx >= MIN(layout->sections.count, SHN_LORESERVE))
			continue;
		if (layout->header.type == ET_REL)
			address += layout->sections.items[symbol.st_shndx].placed;
		if (layout->header.machine == EM_ARM)
			address &= ~(uint64_t)1;
		/* Globals come after all the files, so the last of several is not theirs. */
		bool has_file = GELF_ST_BIND(symbol.st_info) == STB_LOCAL || !several_files;

		vec_push(&table->rows,
			 (struct nearest_row){address, MAX(symbol.st_size, 1), name,
					      has_file ? file : NULL, symbol.st_shndx, i});
	}
	vec_sort(&table->rows, by_address);
	table->indexed = true;
}

void nearest_find(struct nearest_table *table, uint64_t address, struct frames *frames)
{
	if (table->section && !table->indexed)
		build_index(table);
	size_t count = vec_count_up_to(&table->rows, address, address);

	if (!count)
		return;
	const struct nearest_row *row = &table->rows.items[count - 1];
	const struct elf_section *section = &table->file.layout.sections.items[row->section];

	frames->nearest.exists =
		section->flags & SHF_ALLOC && address - section->placed < section->size;
	if (frames->nearest.exists && frames->symbol && frames->symbol_start == row->address) {
		frames->nearest.name = row->name;
		frames->nearest.file = row->file;
	}
}
