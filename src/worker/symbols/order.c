/* Sorting a table, ranking aliases, inferring sizes and finding an address. */
#include "worker/symbols/table.h"

#include "worker/worker.h"

#define RADIX_BITS 11
#define RADIX_MASK ((1u << RADIX_BITS) - 1)
#define PAGE 4096
/* No kernel function is this long, so a wider gap lies between two allocations. */
#define WIDEST_KERNEL_SYMBOL (16 * MIB)

static bool is_sorted(const struct symbol *rows, size_t count)
{
	for (size_t i = 1; i < count; i++)
		if (rows[i - 1].address > rows[i].address)
			return false;
	return true;
}

static void radix_pass(const struct symbol *from, struct symbol *to, size_t count, unsigned shift)
{
	uint32_t next[RADIX_MASK + 1] = {0};

	for (size_t i = 0; i < count; i++)
		next[from[i].address >> shift & RADIX_MASK]++;
	for (uint32_t digit = 0, start = 0; digit <= RADIX_MASK; digit++) {
		uint32_t here = next[digit];

		next[digit] = start;
		start += here;
	}
	for (size_t i = 0; i < count; i++)
		to[next[from[i].address >> shift & RADIX_MASK]++] = from[i];
}

/* From the lowest digit up, until they are in order: the high digits seldom need a pass. */
static void sort_by_address(struct symbol_table *table)
{
	size_t count = table->rows.count;
	auto_free struct symbol *spare = mem_resize(NULL, count, sizeof(*spare));

	for (unsigned shift = 0; !is_sorted(table->rows.items, count); shift += RADIX_BITS) {
		struct symbol *from = table->rows.items;

		radix_pass(from, spare, count, shift);
		table->rows.items = spare;
		table->rows.capacity = count;
		spare = from;
		worker_progress(0, 0);
	}
}

static int by_name_then_source(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	int order = strcmp(a->name, b->name);

	if (!order)
		order = a->unsized - b->unsized;
	if (!order)
		order = a->source - b->source;
	return order ? order : a->binding - b->binding;
}

static int by_rank(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;
	int order = a->unsized - b->unsized;

	if (!order)
		order = a->binding - b->binding;
	if (!order)
		order = compare_u64(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order)
		order = compare_u64(strlen(b->name), strlen(a->name));
	return order ? order : strcmp(a->name, b->name);
}

/* Go's table says less exactly what a symbol table says, and spells some names differently. */
static bool is_superseded(const struct symbol *row, const struct symbol *group, size_t count)
{
	for (size_t i = 0; row->source == SOURCE_GOPCLNTAB && i < MIN(count, 16); i++)
		if (group[i].source != SOURCE_GOPCLNTAB && !group[i].unsized)
			return true;
	return false;
}

/* Returns how many of the rows at one address remain. */
static size_t rank_aliases(struct symbol *group, size_t count)
{
	size_t kept = 0;

	qsort(group, count, sizeof(*group), by_name_then_source);
	for (size_t i = 0; i < count; i++)
		if (!(kept && streq(group[i].name, group[kept - 1].name)) &&
		    !is_superseded(&group[i], group, count))
			group[kept++] = group[i];
	qsort(group, kept, sizeof(*group), by_rank);
	return kept;
}

/* kallsyms has no sections, so nothing but the next row says where a symbol ends. */
static uint64_t kallsyms_end(const struct symbol *row, const struct symbol *next)
{
	static const char *const end_marks[] = {"_etext", "_einittext", "_edata", "_end"};
	uint64_t page_end = (row->address | (PAGE - 1)) + 1;

	for (size_t i = 0; !row->part && *row->name == '_' && i < ARRAY_SIZE(end_marks); i++)
		if (streq(row->name, end_marks[i]))
			return row->address;
	if (next &&
	    (next->address < page_end ||
	     (next->part == row->part && next->address - row->address < WIDEST_KERNEL_SYMBOL)))
		return next->address;
	return MAX(page_end, row->address);
}

/* Until now a row that may grow has the room left in its section as its size. */
static void infer_sizes(struct symbol_table *table)
{
	const struct symbol *next = NULL;

	for (size_t i = table->rows.count; i--;) {
		struct symbol *row = &table->rows.items[i];

		if (i + 1 < table->rows.count && row[1].address != row->address)
			next = &row[1];
		if (row->source == SOURCE_KALLSYMS)
			row->size = kallsyms_end(row, next) - row->address;
		else if (row->may_grow && next)
			row->size = MIN(row->size, next->address - row->address);
	}
}

void symbol_table_finish(struct symbol_table *table)
{
	size_t kept = 0;

	sort_by_address(table);
	struct symbol *rows = table->rows.items;

	for (size_t start = 0, end; start < table->rows.count; start = end) {
		for (end = start + 1; end < table->rows.count; end++)
			if (rows[end].address != rows[start].address)
				break;
		size_t count = end - start > 1 ? rank_aliases(rows + start, end - start) : 1;

		for (size_t i = 0; i < count; i++)
			rows[kept++] = rows[start + i];
		if (start % 65536 == 0)
			worker_progress(0, 0);
	}
	table->rows.count = kept;
	infer_sizes(table);
}

static bool starts_by(const void *row, const void *address)
{
	return ((const struct symbol *)row)->address <= *(const uint64_t *)address;
}

const struct symbol *symbol_table_find(struct symbol_table *table, uint64_t address)
{
	const struct symbol *rows = table->rows.items, *found = NULL;

	if (!table->reach) {
		table->reach = mem_new(table->rows.count, sizeof(*table->reach));
		for (size_t i = 0; i < table->rows.count; i++)
			table->reach[i] =
				MAX(i ? table->reach[i - 1] : 0, rows[i].address + rows[i].size);
	}
	/* Of the rows that cover it, those that start last; of them, the first. */
	for (size_t i = vec_lower_bound(&table->rows, &address, starts_by);
	     i-- && table->reach[i] > address && (!found || rows[i].address == found->address);)
		if (address - rows[i].address < rows[i].size)
			found = &rows[i];
	return found;
}
