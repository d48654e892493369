/*
 * Names for PLT stubs. Linkers order and size them differently, so nothing is assumed from a
 * stub's position: its code is decoded to the GOT slot that it jumps through, and the slot's
 * relocation gives the name.
 */
#include "worker/symbols/dynamic.h"
#include "worker/symbols/plt_machines.h"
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

static void read_slots(struct plt *plt, const struct plt_machine *machine,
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

static void add_stubs(const struct plt *plt, const struct plt_machine *machine,
		      const struct elf_section *section)
{
	struct span code = elf_file_contents(plt->table->image, section);
	struct symbol_table *table = plt->table;
	size_t first = table->rows.count;

	for (size_t at = 0, length; at < code.size; at += round_up(MAX(length, 1), machine->step)) {
		uint64_t address = section->addr + at, target = 0;

		length = machine->decode(plt->got, (struct span){code.data + at, code.size - at},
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
static size_t add_all_stubs(const struct plt *plt, const struct plt_machine *machine)
{
	size_t before = plt->table->rows.count;

	vec_each(section, &plt->table->image->layout.sections)
		if (section->flags & SHF_EXECINSTR &&
		    (after_prefix(section->name, ".plt") || streq(section->name, ".iplt")))
			add_stubs(plt, machine, section);
	return plt->table->rows.count - before;
}

/* On i386 %ebx is .got.plt for most linkers and .got for mold. The right one names more stubs. */
static void choose_got(struct plt *plt, const struct plt_machine *machine,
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
	const struct plt_machine *machine = plt_machine_of(layout->header.machine);
	struct plt plt = {.table = table};

	if (!machine || layout->header.type == ET_REL || (!got[0] && !got[1]))
		return;
	read_slots(&plt, machine, got);
	if (machine->number == EM_386)
		choose_got(&plt, machine, got);
	add_all_stubs(&plt, machine);
	free(plt.slots.items);
}
