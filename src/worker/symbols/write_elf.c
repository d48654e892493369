/*
 * A table as an ELF file that perf can use alone or beside the image.
 *
 * perf looks a symbol's section up by index in the image, and turns addresses into offsets through
 * the PT_LOADs, so both tables are cloned. For kallsyms there is one NOBITS .text over everything.
 */
#include <ctype.h>
#include <link.h>

#include "format/build_id.h"
#include "worker/files.h"
#include "worker/symbols/table.h"

extern const ElfW(Ehdr) __ehdr_start;

struct writer {
	struct elf_layout layout;
	struct buf section_names, names, entries, note;
};

static void add_section(struct writer *writer, const char *name, struct elf_section section)
{
	section.name_offset = writer->section_names.size;
	buf_add_string(&writer->section_names, name);
	vec_push(&writer->layout.sections, section);
}

static void clone_layout(struct writer *writer, const struct elf_layout *from)
{
	writer->layout.big_endian = from->big_endian;
	writer->layout.header = from->header;
	for (size_t i = 1; i < MIN(from->sections.count, SHN_LORESERVE - 8); i++) {
		struct elf_section section = from->sections.items[i];
		/* Without its dot, a name no longer makes perf expect a PLT or a table there. */
		bool keep = streq(section.name, ".text") || !*section.name;

		section.type = SHT_NOBITS;
		section.link = section.info = 0;
		add_section(writer, section.name + !keep, section);
	}
	vec_each(segment, &from->segments) {
		if (segment->type != PT_LOAD)
			continue;
		vec_push(&writer->layout.segments, *segment);
		if (!from->sections.count)
			add_section(writer, elf_segment_is_code(segment) ? ".text" : ".data",
				    (struct elf_section){
					    .type = SHT_NOBITS,
					    .flags = SHF_ALLOC |
						     (segment->flags & PF_X ? SHF_EXECINSTR : 0),
					    .addr = segment->vaddr,
					    .placed = segment->vaddr,
					    .offset = segment->offset,
					    .size = segment->memsz,
				    });
	}
}

static void span_kallsyms(struct writer *writer, const struct symbol_table *table, bool is_module)
{
	uint64_t start = is_module ? 0 : UINT64_MAX, end = 0;

	vec_each(row, &table->rows) {
		if (row->is_code)
			start = MIN(start, row->address);
		end = MAX(end, row->address);
	}
	writer->layout.big_endian = __ehdr_start.e_ident[EI_DATA] == ELFDATA2MSB;
	writer->layout.header = (struct elf_header){
		.type = is_module ? ET_REL : ET_EXEC,
		.machine = __ehdr_start.e_machine,
		.version = EV_CURRENT,
	};
	add_section(writer, ".text",
		    (struct elf_section){.type = SHT_NOBITS,
					 .flags = SHF_ALLOC | SHF_EXECINSTR,
					 .addr = start,
					 .placed = start,
					 .size = end >= start ? end - start + 1 : 0});
}

/* Rows come in address order, so the last answer is nearly always the next one too. */
static size_t section_at(const struct elf_layout *layout, uint64_t address, size_t last)
{
	for (size_t n = 0, i = last; n < layout->sections.count; n++, i++) {
		if (i == layout->sections.count)
			i = 0;
		const struct elf_section *section = &layout->sections.items[i];

		if ((section->flags & (SHF_ALLOC | SHF_TLS)) == SHF_ALLOC &&
		    address - section->placed < section->size)
			return i;
	}
	return 0;
}

static inline void add_number(struct writer *writer, struct buf *out, uint64_t value,
			      unsigned width)
{
	bytes_put(buf_reserve(out, width), width, writer->layout.big_endian, value);
	buf_grow(out, width);
}

static void add_entry(struct writer *writer, const struct symbol *row, size_t section)
{
	static const unsigned bindings[] = {STB_GLOBAL, STB_WEAK, STB_LOCAL};
	bool wide = writer->layout.wide, relative = writer->layout.header.type == ET_REL;
	uint64_t value =
		row->address - (relative ? writer->layout.sections.items[section].placed : 0);
	struct buf *out = &writer->entries;

	add_number(writer, out, writer->names.size, 4);
	buf_add_string(&writer->names, row->name);
	if (!wide) {
		add_number(writer, out, value, 4);
		add_number(writer, out, row->size, 4);
	}
	add_number(writer, out,
		   ELF64_ST_INFO(bindings[row->binding], row->is_code ? STT_FUNC : STT_OBJECT), 1);
	add_number(writer, out, STV_DEFAULT, 1);
	add_number(writer, out, section, 2);
	if (wide) {
		add_number(writer, out, value, 8);
		add_number(writer, out, row->size, 8);
	}
}

static bool is_for_perf(const struct symbol *row)
{
	if (row->source == SOURCE_KALLSYMS) /* those that perf takes from kallsyms itself */
		return strchr("TWDB", toupper((uint8_t)row->type));
	/* perf makes its own PLT names, and would stretch an unsized symbol over its neighbours. */
	return row->source != SOURCE_PLT && row->size;
}

static void add_entries(struct writer *writer, const struct symbol_table *table)
{
	size_t size = table->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym), section = 0;
	size_t most = (table->rows.count + 1) * size;

	mem_expect_use(buf_reserve(&writer->entries, most), most);
	memset(writer->entries.data, 0, size);
	buf_grow(&writer->entries, size);
	buf_add_char(&writer->names, '\0');
	vec_each(row, &table->rows)
		if (is_for_perf(row) &&
		    (section = section_at(&writer->layout, row->address, section)))
			add_entry(writer, row, section);
}

static void add_note(struct writer *writer, const char *id)
{
	struct buf *note = &writer->note;

	add_number(writer, note, 4, 4);
	add_number(writer, note, strlen(id) / 2, 4);
	add_number(writer, note, NT_GNU_BUILD_ID, 4);
	buf_add_string(note, "GNU");
	build_id_to_bytes(id, note);
	while (note->size % 4)
		buf_add_char(note, '\0');
}

/* The header, segments, contents and then the section table, each at a multiple of 8. */
static int write_file(struct writer *writer, int fd)
{
	struct elf_layout *layout = &writer->layout;
	struct elf_header *header = &layout->header;
	size_t first = layout->sections.count;
	const struct {
		const char *name;
		struct buf *contents;
		struct elf_section section;
	} parts[] = {
		{".symtab",
		 &writer->entries,
		 {.type = SHT_SYMTAB,
		  .link = first + 1,
		  .info = 1,
		  .align = 8,
		  .entsize = layout->wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym)}},
		{".strtab", &writer->names, {.type = SHT_STRTAB, .align = 1}},
		{writer->note.size ? ".note.gnu.build-id" : ".note",
		 &writer->note,
		 {.type = SHT_NOTE, .align = 4}},
		{".shstrtab", &writer->section_names, {.type = SHT_STRTAB, .align = 1}},
	};
	struct buf head = {0}, tail = {0};

	header->ehsize = layout->wide ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	header->phentsize = layout->wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	header->shentsize = layout->wide ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr);
	header->phnum = layout->segments.count;
	header->phoff = header->phnum ? header->ehsize : 0;
	header->shoff = round_up(header->ehsize + header->phnum * header->phentsize, 8);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		add_section(writer, parts[i].name, parts[i].section);
		layout->sections.items[first + i].offset = header->shoff;
		layout->sections.items[first + i].size = parts[i].contents->size;
		while (parts[i].contents->size % 8)
			buf_add_char(parts[i].contents, '\0');
		header->shoff += parts[i].contents->size;
	}
	header->shnum = layout->sections.count;
	header->shstrndx = header->shnum - 1;
	elf_header_encode(layout, header, &head);
	vec_each(segment, &layout->segments)
		elf_segment_encode(layout, segment, &head);
	while (head.size % 8)
		buf_add_char(&head, '\0');
	vec_each(section, &layout->sections)
		elf_section_encode(layout, section, &tail);
	int error = output_write(fd, head.data, head.size);

	for (size_t i = 0; !error && i < ARRAY_SIZE(parts); i++)
		error = output_write(fd, parts[i].contents->data, parts[i].contents->size);
	return error ? error : output_write(fd, tail.data, tail.size);
}

int symbols_write_elf(const struct symbol_table *table, const char *id, bool is_module, int fd)
{
	struct writer writer = {.layout.wide = table->wide};

	add_section(&writer, "", (struct elf_section){0});
	if (table->layout)
		clone_layout(&writer, table->layout);
	else
		span_kallsyms(&writer, table, is_module);
	add_entries(&writer, table);
	if (*id)
		add_note(&writer, id);
	return write_file(&writer, fd);
}
