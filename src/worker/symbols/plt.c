/*
 * Names for PLT stubs. Linkers order and size them differently, so nothing is assumed from a
 * stub's position: its code is decoded to the GOT slot that it jumps through, and the slot's
 * relocation gives the name.
 */
#include "worker/symbols/dynamic.h"
#include "worker/symbols/table.h"

struct slot {
	uint64_t address;
	const char *name;
};

struct plt {
	struct symbol_table *table;
	VEC(struct slot) slots;
	uint64_t got; /* i386: what %ebx holds */
};

/* Returns the length of the instructions up to and with the jump, or 0 if there is no stub here. */
typedef size_t decoder(const struct plt *plt, struct span code, uint64_t address, uint64_t *slot);

static bool skip(struct cursor *code, const char *opcode, size_t size, size_t operand)
{
	if (code->left < size + operand || memcmp(code->data, opcode, size) != 0)
		return false;
	cursor_bytes(code, size + operand);
	return true;
}

static size_t decode_x86_64(UNUSED const struct plt *plt, struct span bytes, uint64_t address,
			    uint64_t *slot)
{
	struct cursor code = cursor_over(bytes.data, bytes.size, false);

	skip(&code, "\xf3\x0f\x1e\xfa", 4, 0); /* endbr64 */
	skip(&code, "\x41\xbb", 2, 4);	       /* mold: mov $index,%r11d */
	skip(&code, "\xf2", 1, 0);	       /* bnd */
	if (!skip(&code, "\xff\x25", 2, 4))    /* jmp *slot(%rip) */
		return 0;
	*slot = address + (bytes.size - code.left) + (int32_t)bytes_get(code.data - 4, 4, false);
	return bytes.size - code.left;
}

static size_t decode_i386(const struct plt *plt, struct span bytes, UNUSED uint64_t address,
			  uint64_t *slot)
{
	struct cursor code = cursor_over(bytes.data, bytes.size, false);

	skip(&code, "\xf3\x0f\x1e\xfb", 4, 0);	       /* endbr32 */
	skip(&code, "\xb9", 1, 4);		       /* mold: mov $offset,%ecx */
	bool relative = skip(&code, "\xff\xa3", 2, 4); /* jmp *slot(%ebx) */

	if (!relative && !skip(&code, "\xff\x25", 2, 4))
		return 0;
	*slot = (uint32_t)((relative ? plt->got : 0) + bytes_get(code.data - 4, 4, false));
	return bytes.size - code.left;
}

static size_t decode_aarch64(UNUSED const struct plt *plt, struct span bytes, uint64_t address,
			     uint64_t *slot)
{
	struct cursor code = cursor_over(bytes.data, bytes.size, false);

	address += skip(&code, "\x5f\x24\x03\xd5", 4, 0) ? 4 : 0; /* bti c */
	uint32_t adrp = cursor_number(&code, 4), ldr = cursor_number(&code, 4);

	if ((adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0; /* not "adrp x16, page; ldr x17, [x16, offset]" */
	int64_t pages = (int32_t)(((adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3)) << 11) >> 11;

	*slot = (address & ~(uint64_t)0xfff) + pages * 4096 + (ldr >> 10 & 0xfff) * 8;
	if (code.left >= 4 && (bytes_get(code.data, 4, false) & 0xffc003ff) == 0x91000210)
		cursor_bytes(&code, 4);		    /* add x16, x16, offset */
	skip(&code, "\x9f\x21\x03\xd5", 4, 0);	    /* autia1716 */
	if (!skip(&code, "\x20\x02\x1f\xd6", 4, 0)) /* br x17 */
		return 0;
	return bytes.size - code.left;
}

static size_t decode_riscv(UNUSED const struct plt *plt, struct span bytes, uint64_t address,
			   uint64_t *slot)
{
	struct cursor code = cursor_over(bytes.data, bytes.size, false);
	uint32_t auipc = cursor_number(&code, 4), load = cursor_number(&code, 4);

	if ((auipc & 0xfff) != 0xe17 || (load & 0xfefff) != 0xe2e03)
		return 0; /* not "auipc t3, high; l[wd] t3, low(t3)" */
	*slot = address + (int32_t)(auipc & 0xfffff000) + ((int32_t)load >> 20);
	return MIN(bytes.size, 12);
}

/* "add ip, pc, #n", up to two "add ip, ip, #n", and "ldr pc, [ip, #n]!" */
static size_t decode_arm(UNUSED const struct plt *plt, struct span bytes, uint64_t address,
			 uint64_t *slot)
{
	struct cursor code = cursor_over(bytes.data, bytes.size, false);
	uint32_t word = cursor_number(&code, 4), target = address + 8;

	for (unsigned i = 0; i < 3 && word >> 12 == (i ? 0xe28cc : 0xe28fc); i++) {
		uint64_t twice = (word & 0xff) * 0x100000001u; /* so that a shift rotates */

		target += twice >> (word >> 7 & 0x1e);
		word = cursor_number(&code, 4);
		if (word >> 12 == 0xe5bcf) {
			*slot = target + (word & 0xfff);
			return bytes.size - code.left;
		}
	}
	return 0;
}

static size_t decode_s390x(UNUSED const struct plt *plt, struct span bytes, uint64_t address,
			   uint64_t *slot)
{
	struct cursor code = cursor_over(bytes.data, bytes.size, true);

	if (!skip(&code, "\xc0\x10", 2, 4) || /* larl %r1,slot; lg %r1,0(%r1); br %r1 */
	    !skip(&code, "\xe3\x10\x10\x00\x00\x04\x07\xf1", 8, 0))
		return 0;
	*slot = address + 2 * (int64_t)(int32_t)bytes_get(bytes.data + 2, 4, true);
	return bytes.size - code.left;
}

static const struct machine {
	unsigned number;
	decoder *decode;
	unsigned step;	  /* stubs start at multiples of this */
	unsigned longest; /* with the code for lazy binding that may follow the jump */
	unsigned irelative;
} machines[] = {
	{EM_X86_64, decode_x86_64, 8, 16, R_X86_64_IRELATIVE},
	{EM_386, decode_i386, 8, 16, R_386_IRELATIVE},
	{EM_AARCH64, decode_aarch64, 4, 0, R_AARCH64_IRELATIVE},
	{EM_ARM, decode_arm, 4, 0, R_ARM_IRELATIVE},
	{EM_S390, decode_s390x, 16, 32, R_390_IRELATIVE},
	{EM_RISCV, decode_riscv, 16, 16, R_RISCV_IRELATIVE},
};

static int by_address(const void *a, const void *b)
{
	return compare_u64(((const struct slot *)a)->address, ((const struct slot *)b)->address);
}

static const struct slot *find(const struct slot *slots, size_t count, uint64_t address)
{
	struct slot key = {address, NULL};

	return count ? bsearch(&key, slots, count, sizeof(key), by_address) : NULL;
}

/* An IRELATIVE relocation has no symbol, only the address of an ifunc's resolver. */
static struct plt resolvers_of(const struct symbol_table *table)
{
	struct plt resolvers = {0};

	for (unsigned binding = 0; binding < 3; binding++) {
		size_t better = resolvers.slots.count;

		vec_each(row, &table->rows)
			if (row->type == 'i' && row->binding == binding &&
			    !find(resolvers.slots.items, better, row->address))
				vec_push(&resolvers.slots, (struct slot){row->address, row->name});
		vec_sort(&resolvers.slots, by_address);
	}
	return resolvers;
}

static bool is_in_got(const struct elf_section *const got[2], uint64_t address)
{
	return (got[0] && address - got[0]->addr < got[0]->size) ||
	       (got[1] && address - got[1]->addr < got[1]->size);
}

static void read_slots(struct plt *plt, const struct machine *machine,
		       const struct elf_section *const got[2])
{
	const struct elf_file *image = plt->table->image;
	const struct elf_layout *layout = &image->layout;
	struct plt resolvers = resolvers_of(plt->table);
	unsigned word = layout->wide ? 8 : 4, shift = layout->wide ? 32 : 8;
	struct elf_symbols symbols;

	if (elf_symbols_of(image, elf_section_typed(layout, SHT_DYNSYM), &symbols))
		symbols.count = 0;
	vec_each(section, &layout->sections) {
		bool rela = section->type == SHT_RELA;
		struct span bytes = elf_file_contents(image, section);
		size_t size = word * (rela ? 3 : 2);

		if ((!rela && section->type != SHT_REL) || !(section->flags & SHF_ALLOC))
			continue;
		for (const char *at = bytes.data; at + size <= bytes.data + bytes.size;
		     at += size) {
			uint64_t address = bytes_get(at, word, layout->big_endian);

			if (!is_in_got(got, address))
				continue;
			uint64_t info = bytes_get(at + word, word, layout->big_endian);
			struct span addend = rela ? (struct span){at + 2 * word, word}
						  : elf_file_at(image, address);
			const struct slot *resolver = NULL;
			GElf_Sym entry;

			if (info == machine->irelative && addend.size >= word)
				resolver = find(resolvers.slots.items, resolvers.slots.count,
						bytes_get(addend.data, word, layout->big_endian));
			if (resolver)
				vec_push(&plt->slots, (struct slot){address, resolver->name});
			else if (info >> shift && info >> shift < symbols.count &&
				 gelf_getsym(symbols.entries, (int)(info >> shift), &entry))
				vec_push(&plt->slots,
					 (struct slot){address,
						       elf_symbols_name(&symbols, entry.st_name)});
		}
	}
	vec_sort(&plt->slots, by_address);
	free(resolvers.slots.items);
}

static void add_stubs(const struct plt *plt, const struct machine *machine,
		      const struct elf_section *section)
{
	struct span code = elf_file_contents(plt->table->image, section);
	struct symbol_table *table = plt->table;
	size_t first = table->rows.count;

	for (size_t at = 0, length; at < code.size; at += round_up(MAX(length, 1), machine->step)) {
		uint64_t address = section->addr + at, target = 0;

		length = machine->decode(plt, (struct span){code.data + at, code.size - at},
					 address, &target);
		if (!length)
			continue;
		if (table->rows.count > first) {
			struct symbol *last = &table->rows.items[table->rows.count - 1];

			last->size = MIN(last->size, address - last->address);
		}
		const struct slot *slot = find(plt->slots.items, plt->slots.count, target);

		if (slot && *slot->name)
			vec_push(
				&table->rows,
				(struct symbol){
					.address = address,
					.size = MIN(MAX(length, machine->longest), code.size - at),
					.name = symbols_keep_name(
						(struct span){slot->name, strcspn(slot->name, "@")},
						"@plt"),
					.type = 'T',
					.source = SOURCE_PLT,
					.is_code = true,
				});
	}
}

/* Returns how many there are. */
static size_t add_all_stubs(const struct plt *plt, const struct machine *machine)
{
	size_t before = plt->table->rows.count;

	vec_each(section, &plt->table->image->layout.sections)
		if (section->flags & SHF_EXECINSTR &&
		    (after_prefix(section->name, ".plt") || streq(section->name, ".iplt")))
			add_stubs(plt, machine, section);
	return plt->table->rows.count - before;
}

/* On i386 %ebx is .got.plt for most linkers and .got for mold. The right one names more stubs. */
static void choose_got(struct plt *plt, const struct machine *machine,
		       const struct elf_section *const got[2])
{
	size_t found[2] = {0};

	for (int i = 0; i < 2; i++) {
		plt->got = got[i] ? got[i]->addr : 0;
		found[i] = add_all_stubs(plt, machine);
		plt->table->rows.count -= found[i];
	}
	const struct elf_section *best = got[found[1] > found[0]];

	plt->got = best ? best->addr : 0;
}

void symbols_add_plt(struct symbol_table *table)
{
	const struct elf_layout *layout = &table->image->layout;
	const struct elf_section *const got[] = {elf_section_named(layout, ".got.plt"),
						 elf_section_named(layout, ".got")};
	struct plt plt = {.table = table};

	for (const struct machine *m = machines; m < machines + ARRAY_SIZE(machines); m++) {
		if (m->number != layout->header.machine || layout->header.type == ET_REL ||
		    (!got[0] && !got[1]))
			continue;
		read_slots(&plt, m, got);
		if (m->number == EM_386)
			choose_got(&plt, m, got);
		add_all_stubs(&plt, m);
	}
	free(plt.slots.items);
}
