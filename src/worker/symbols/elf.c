/* Rows from ELF symbol tables: which entries count, and what each machine means by them. */
#include <ctype.h>

#include "worker/symbols/dynamic.h"
#include "worker/symbols/table.h"
#include "worker/worker.h"

/* What a row takes from the section, or failing that the segment, that it is in. */
struct home {
	uint64_t start, size;
	char type; /* 0 if its symbols do not count */
	bool holds_descriptors;
};

struct scan {
	struct symbol_table *table;
	const struct elf_file *file;
	enum symbol_source source;
	struct home *homes; /* by section index */
	struct span extended_indices;
	struct span descriptor_relocations; /* a ppc64 module's, which refer to `image_symbols` */
	struct elf_symbols image_symbols;
	bool has_marked_names; /* for usual_spelling() */
	bool saw_local_function;
};

static char type_of(bool code, bool zeroed, bool writable)
{
	return code ? 'T' : zeroed ? 'B' : writable ? 'D' : 'R';
}

/* All of a debug-only file is NOBITS, so the image, or the name, tells .bss from .data. */
static bool is_zeroed(const struct scan *scan, const struct elf_section *section)
{
	const struct elf_file *image = scan->table->image;
	size_t index = section - scan->file->layout.sections.items;

	if (section->type != SHT_NOBITS)
		return false;
	if (image && index < image->layout.sections.count &&
	    streq(image->layout.sections.items[index].name, section->name))
		return image->layout.sections.items[index].type == SHT_NOBITS;
	return strstr(section->name, "bss") != NULL;
}

static struct home *homes_of(const struct scan *scan)
{
	const struct elf_layout *layout = &scan->file->layout;
	struct home *homes = mem_new(layout->sections.count, sizeof(*homes));

	for (size_t i = 1; i < layout->sections.count; i++) {
		const struct elf_section *s = &layout->sections.items[i];

		if (!(s->flags & SHF_ALLOC) || s->flags & SHF_TLS)
			continue;
		homes[i] = (struct home){
			s->placed, s->size,
			type_of(s->flags & SHF_EXECINSTR, is_zeroed(scan, s), s->flags & SHF_WRITE),
			layout->header.machine == EM_PPC64 && streq(s->name, ".opd")};
	}
	return homes;
}

static struct home home_by_segment(const struct elf_layout *layout, const GElf_Sym *entry)
{
	vec_each(s, &layout->segments)
		if (s->type == PT_LOAD && entry->st_value - s->vaddr < s->memsz)
			return (struct home){
				s->vaddr, s->memsz,
				type_of(s->flags & PF_X &&
						GELF_ST_TYPE(entry->st_info) != STT_OBJECT,
					entry->st_value - s->vaddr >= s->filesz, s->flags & PF_W),
				false};
	return (struct home){0};
}

static struct home home_of(const struct scan *scan, const GElf_Sym *entry, size_t position)
{
	const struct elf_layout *layout = &scan->file->layout;
	uint64_t index = entry->st_shndx;

	if (index == SHN_XINDEX && position < scan->extended_indices.size / 4)
		index = bytes_get(scan->extended_indices.data + 4 * position, 4,
				  layout->big_endian);
	else if (index == SHN_UNDEF || index >= SHN_LORESERVE)
		return (struct home){0};
	if (!layout->sections.count)
		return home_by_segment(layout, entry);
	return index < layout->sections.count ? scan->homes[index] : (struct home){0};
}

static uint64_t word_at(const struct elf_file *file, const char *record, size_t index)
{
	return bytes_get(record + 8 * index, 8, file->layout.big_endian);
}

/* In a module the word is yet to be filled in. Relocations come in the order of their places. */
static bool relocated_descriptor(const struct scan *scan, uint64_t place, uint64_t *code)
{
	const struct elf_file *image = scan->table->image;
	struct span entries = scan->descriptor_relocations;
	size_t low = 0, high = entries.size / sizeof(Elf64_Rela);
	GElf_Sym target;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const char *entry = entries.data + middle * sizeof(Elf64_Rela);
		uint64_t index = ELF64_R_SYM(word_at(image, entry, 1));

		if (word_at(image, entry, 0) < place) {
			low = middle + 1;
		} else if (word_at(image, entry, 0) > place) {
			high = middle;
		} else {
			if (index >= scan->image_symbols.count ||
			    !gelf_getsym(scan->image_symbols.entries, (int)index, &target) ||
			    !target.st_shndx || target.st_shndx >= image->layout.sections.count)
				return false;
			*code = image->layout.sections.items[target.st_shndx].placed +
				target.st_value + word_at(image, entry, 2);
			return true;
		}
	}
	return false;
}

/* ppc64 ELFv1: the symbol is a descriptor, whose first word, in the image, is the code. */
static bool follow_descriptor(const struct scan *scan, struct symbol *row, struct home *home)
{
	const struct elf_file *image = scan->table->image;
	struct span descriptor = image ? elf_file_at(image, row->address) : (struct span){0};

	if (descriptor.size < 8)
		return false;
	if (image->layout.header.type != ET_REL)
		row->address = word_at(image, descriptor.data, 0);
	else if (!relocated_descriptor(scan, row->address - home->start, &row->address))
		return false;
	for (size_t i = 0; i < scan->file->layout.sections.count; i++) {
		*home = scan->homes[i];
		if (home->type == 'T' && row->address - home->start < home->size)
			return true;
	}
	return false;
}

/* Untyped symbols are assembly routines and variables, but also marks that name nothing. */
static bool is_mark(const GElf_Sym *entry, const struct symbol *row, const struct home *home)
{
	const char *name = row->name;

	if (*name == '$' || (name[0] == '.' && (name[1] == 'L' || after_prefix(name, ".annobin"))))
		return true;
	return !entry->st_size && row->address - home->start >= home->size;
}

static char letter_of(const GElf_Sym *entry, const struct home *home)
{
	unsigned type = GELF_ST_TYPE(entry->st_info), binding = GELF_ST_BIND(entry->st_info);

	if (type == STT_GNU_IFUNC)
		return 'i';
	if (binding == STB_WEAK)
		return type == STT_OBJECT ? 'V' : 'W';
	if (binding == STB_GNU_UNIQUE)
		return 'u';
	return binding == STB_LOCAL ? (char)tolower(home->type) : home->type;
}

static const char *usual_spelling(const char *name)
{
	const char *mark = strpbrk(name, "@$");

	if (!mark)
		return name;
	const char *version = strstr(mark, "@@");

	if (version)
		return symbols_keep_name((struct span){name, version - name}, "");
	/* mold names its PLT stubs, in a way of its own. */
	if (ends_with(mark, "$plt") || ends_with(mark, "$pltgot"))
		return symbols_keep_name((struct span){name, strrchr(name, '$') - name}, "@plt");
	return name;
}

/* The new row, or NULL if the entry is no function or variable. The table must have room. */
static struct symbol *add_entry(struct scan *scan, const struct elf_symbols *symbols,
				size_t position)
{
	const struct elf_header *header = &scan->file->layout.header;
	GElf_Sym entry;

	if (!gelf_getsym(symbols->entries, (int)position, &entry))
		return NULL;
	unsigned type = GELF_ST_TYPE(entry.st_info), binding = GELF_ST_BIND(entry.st_info);
	bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
	struct home home = home_of(scan, &entry, position);
	struct symbol *row = &scan->table->rows.items[scan->table->rows.count];

	*row = (struct symbol){
		.address = entry.st_value + (header->type == ET_REL ? home.start : 0),
		.size = entry.st_size,
		.name = elf_symbols_name(symbols, entry.st_name),
		.source = scan->source,
		.binding = binding == STB_LOCAL ? 2 : binding == STB_WEAK,
		.unsized = !entry.st_size,
	};

	if (!home.type || !*row->name || (!function && type != STT_OBJECT && type != STT_NOTYPE) ||
	    (type == STT_NOTYPE && is_mark(&entry, row, &home)) ||
	    (function && home.holds_descriptors && !follow_descriptor(scan, row, &home)))
		return NULL;
	if (function && header->machine == EM_ARM)
		row->address &= ~(uint64_t)1; /* the Thumb bit */
	if (scan->has_marked_names)
		row->name = usual_spelling(row->name);
	row->type = letter_of(&entry, &home);
	row->is_code = function || (type == STT_NOTYPE && home.type == 'T');
	if (row->unsized && row->address - home.start < home.size) {
		row->may_grow = true;
		row->size = home.start + home.size - row->address;
	}
	scan->saw_local_function |= function && binding == STB_LOCAL;
	scan->table->rows.count++;
	return row;
}

static int add_all(struct scan *scan, const struct elf_symbols *symbols,
		   const struct dynamic *dynamic)
{
	struct symbol_table *table = scan->table;
	auto_free UNUSED struct home *homes = scan->homes = homes_of(scan);
	size_t first = table->rows.count;
	int error = symbols_check_count(table, symbols->count);

	if (error)
		return error;
	scan->has_marked_names =
		symbols->count && (memchr(symbols->names.data, '@', symbols->names.size) ||
				   memchr(symbols->names.data, '$', symbols->names.size));
	symbols_reserve(table, symbols->count);
	for (size_t i = 1; i < symbols->count; i++) {
		GElf_Sym ahead;

		if (i + LOOK_AHEAD < symbols->count &&
		    gelf_getsym(symbols->entries, (int)i + LOOK_AHEAD, &ahead))
			__builtin_prefetch(elf_symbols_name(symbols, ahead.st_name));
		struct symbol *row = add_entry(scan, symbols, i);
		const char *version =
			row && dynamic ? dynamic_version(scan->file, dynamic, i) : NULL;

		if (version) {
			auto_free char *suffix = str_format("@%s", version);

			row->name = symbols_keep_name(span_of(row->name), suffix);
		}
		if (i % 65536 == 0)
			worker_progress(i, symbols->count);
	}
	symbols_limit_extents(table, first,
			      scan->source == SOURCE_SYMTAB &&
				      symtab_is_full(scan->file, scan->saw_local_function));
	return 0;
}

int symbols_add_symtab(struct symbol_table *table, const struct elf_file *file,
		       enum symbol_source source)
{
	struct scan scan = {
		.table = table,
		.file = file,
		.source = source,
		.extended_indices =
			elf_file_contents(file, elf_section_typed(&file->layout, SHT_SYMTAB_SHNDX)),
	};
	struct elf_symbols symbols;
	int error = elf_symbols_of(file, elf_section_typed(&file->layout, SHT_SYMTAB), &symbols);
	const struct elf_file *image = table->image;
	const struct elf_section *relocations =
		image ? elf_section_named(&image->layout, ".rela.opd") : NULL;

	if (!error && relocations) {
		scan.descriptor_relocations = elf_file_contents(image, relocations);
		error = elf_symbols_of(image, elf_section_typed(&image->layout, SHT_SYMTAB),
				       &scan.image_symbols);
	}
	return error ? error : add_all(&scan, &symbols, NULL);
}

int symbols_add_dynsym(struct symbol_table *table)
{
	struct scan scan = {.table = table, .file = table->image, .source = SOURCE_DYNSYM};
	struct dynamic dynamic;
	int error = dynamic_read(table->image, &dynamic);

	return error ? error : add_all(&scan, &dynamic.symbols, &dynamic);
}
