/*
 * One unit's line table, made when an address first falls in the unit.
 *
 * libdw names the files, but the rows are read here, because libdw sorts all of a unit's rows into
 * one list. The rows of discarded code, which linkers leave at address 0, then interleave with
 * real ones, and a row of no length at the end of one function spills into the next.
 */
#include <dwarf.h>

#include "worker/dwarf/debug.h"
#include "worker/worker.h"

#define DWARF64_MARK 0xffffffff
#define MAX_OPCODE 255

struct machine {
	const struct debug *debug;
	struct line_table *table;
	struct cursor program;
	unsigned instruction_size, line_range, opcode_base;
	int line_base;
	const uint8_t *operand_counts; /* of the standard opcodes, from 1 */

	struct line_row row;
	size_t first; /* of the rows of the current sequence */
};

static const struct line_row initial_row = {.file = 1, .line = 1};

static uint64_t read_leb128(struct cursor *cursor, bool is_signed)
{
	uint64_t value = 0, byte;
	unsigned shift = 0;

	do {
		byte = cursor_number(cursor, 1);
		value |= shift < 64 ? (byte & 0x7f) << shift : 0;
		shift += 7;
	} while (byte & 0x80);
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

/* Of the rows at one address, the last holds. */
static void emit_row(struct machine *machine)
{
	struct line_table *table = machine->table;

	if (table->rows.count > machine->first &&
	    table->rows.items[table->rows.count - 1].address == machine->row.address)
		table->rows.count--;
	vec_push(&table->rows, machine->row);
	machine->row.discriminator = 0;
}

static void end_sequence(struct machine *machine)
{
	struct line_table *table = machine->table;
	size_t count = table->rows.count - machine->first;
	uint64_t start = count ? table->rows.items[machine->first].address : UINT64_MAX;

	if (start < machine->row.address && ranges_next(&machine->debug->code, start, NULL)) {
		vec_push(&table->ranges,
			 (struct range){start, machine->row.address, 0, table->sequences.count});
		vec_push(&table->sequences, (struct line_sequence){machine->first, count});
		machine->first += count;
	}
	table->rows.count = machine->first;
	machine->row = initial_row;
}

static void run_extended(struct machine *machine)
{
	uint64_t size = read_leb128(&machine->program, false);
	const void *bytes = cursor_bytes(&machine->program, size);
	struct cursor operands = cursor_over(bytes, bytes ? size : 0, machine->program.big_endian);
	unsigned opcode = cursor_number(&operands, 1);

	if (opcode == DW_LNE_end_sequence)
		end_sequence(machine);
	else if (opcode == DW_LNE_set_address)
		machine->row.address = cursor_number(&operands, MIN(operands.left, 8));
	else if (opcode == DW_LNE_set_discriminator)
		machine->row.discriminator = read_leb128(&operands, false);
}

static void advance(struct machine *machine, uint64_t instructions)
{
	machine->row.address += instructions * machine->instruction_size;
}

static void run_standard(struct machine *machine, unsigned opcode)
{
	struct cursor *program = &machine->program;

	switch (opcode) {
	case DW_LNS_copy:
		emit_row(machine);
		break;
	case DW_LNS_advance_pc:
		advance(machine, read_leb128(program, false));
		break;
	case DW_LNS_advance_line:
		machine->row.line += read_leb128(program, true);
		break;
	case DW_LNS_set_file:
		machine->row.file = read_leb128(program, false);
		break;
	case DW_LNS_const_add_pc:
		advance(machine, (MAX_OPCODE - machine->opcode_base) / machine->line_range);
		break;
	case DW_LNS_fixed_advance_pc:
		machine->row.address += cursor_number(program, 2);
		break;
	default:
		for (unsigned i = 0; i < machine->operand_counts[opcode - 1]; i++)
			read_leb128(program, false);
	}
}

static void run_program(struct machine *machine)
{
	while (machine->program.left && !machine->program.overrun) {
		unsigned opcode = cursor_number(&machine->program, 1);

		if (!opcode) {
			run_extended(machine);
		} else if (opcode < machine->opcode_base) {
			run_standard(machine, opcode);
		} else {
			opcode -= machine->opcode_base;
			advance(machine, opcode / machine->line_range);
			machine->row.line +=
				machine->line_base + (int)(opcode % machine->line_range);
			emit_row(machine);
		}
	}
}

/* A table's header as far as the file names, and where its program is. */
struct header {
	uint64_t length_at; /* in the section */
	unsigned length_size;
	uint64_t length_without_program;
};

static bool read_header(struct span section, uint64_t offset, struct machine *machine,
			struct header *header)
{
	bool big_endian = machine->debug->file.layout.big_endian;
	struct cursor rest = cursor_over(section.data, section.size, big_endian);

	cursor_bytes(&rest, offset);
	uint64_t length = cursor_number(&rest, 4);

	*header = (struct header){offset, 4};
	if (length == DWARF64_MARK) {
		*header = (struct header){offset + 4, 8};
		length = cursor_number(&rest, 8);
	}
	if (rest.overrun || length > rest.left)
		return false;
	rest.left = length;
	unsigned version = cursor_number(&rest, 2);

	cursor_bytes(&rest, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */
	uint64_t fields_size = cursor_number(&rest, header->length_size);

	machine->program = rest;
	cursor_bytes(&machine->program, fields_size);
	header->length_without_program = length - machine->program.left;
	machine->instruction_size = cursor_number(&rest, 1);
	cursor_bytes(&rest, version >= 4 ? 2 : 1); /* for VLIW machines, and for breakpoints */
	uint8_t line_base = cursor_number(&rest, 1);

	machine->line_base = line_base > INT8_MAX ? line_base - 256 : line_base;
	machine->line_range = cursor_number(&rest, 1);
	machine->opcode_base = cursor_number(&rest, 1);
	machine->operand_counts = cursor_bytes(&rest, machine->opcode_base - 1);
	return version >= 2 && version <= 5 && machine->line_range && !rest.overrun &&
	       !machine->program.overrun;
}

static void store_length(struct debug *debug, struct span section, const struct header *header,
			 uint64_t length)
{
	char bytes[8];

	bytes_put(bytes, header->length_size, debug->file.layout.big_endian, length);
	elf_file_patch(&debug->file, section.data - debug->file.bytes + header->length_at, bytes,
		       header->length_size);
}

/* Leaves the machine at the start of the unit's program, and returns its files, or NULL. */
static Dwarf_Files *open_table(struct debug *debug, Dwarf_Die *root, struct machine *machine)
{
	struct span section = elf_file_contents(
		&debug->file, elf_section_named(&debug->file.layout, ".debug_line"));
	Dwarf_Attribute attribute;
	struct header header;
	Dwarf_Files *files;
	Dwarf_Word offset;

	*machine = (struct machine){.debug = debug, .row = initial_row};
	if (dwarf_formudata(dwarf_attr(root, DW_AT_stmt_list, &attribute), &offset) ||
	    !read_header(section, offset, machine, &header))
		return NULL;
	/* libdw 0.188 makes and keeps all the rows even for this, unless it sees none. */
	store_length(debug, section, &header, header.length_without_program);
	int failed = dwarf_getsrcfiles(root, &files, NULL);

	store_length(debug, section, &header,
		     header.length_without_program + machine->program.left);
	return failed ? NULL : files;
}

Dwarf_Files *lines_files(struct debug *debug, Dwarf_Die *root)
{
	return open_table(debug, root, &(struct machine){0});
}

const struct line_row *lines_find(struct debug *debug, struct unit *unit, uint64_t address)
{
	struct line_table *table = &unit->lines;
	struct machine machine;

	if (!table->is_read && (table->files = open_table(debug, &unit->root, &machine))) {
		machine.table = table;
		run_program(&machine);
		ranges_sort(&table->ranges);
		worker_progress(0, 0);
	}
	table->is_read = true;
	const struct range *range = ranges_next(&table->ranges, address, NULL);

	if (!range)
		return NULL;
	const struct line_sequence *sequence = &table->sequences.items[range->owner];
	const struct line_row *rows = table->rows.items + sequence->first;
	size_t count = count_up_to(address, rows, sequence->count, sizeof(*rows),
				   offsetof(struct line_row, address));

	return count ? &rows[count - 1] : NULL;
}
