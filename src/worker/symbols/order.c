/* Sorting a table, ranking aliases, inferring sizes and finding an address. */
#include "worker/symbols/table.h"

#include "worker/worker.h"

#define RADIX_BITS 11
#define RADIX_MASK ((1u << RADIX_BITS) - 1)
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

	mem_expect_use(spare, count * sizeof(*spare));
	for (unsigned shift = 0; !is_sorted(table->rows.items, count); shift += RADIX_BITS) {
		struct symbol *from = table->rows.items;

		radix_pass(from, spare, count, shift);
		table->rows.items = spare;
		table->rows.capacity = count;
		spare = from;
		worker_progress(0, 0);
	}
}

/* A row among others at its address. A kernel has thousands at one, so comparing must be cheap. */
struct alias {
	uint64_t shape; /* lowest for the fewest leading underscores, and then the longest name */
	struct symbol row;
	bool is_redundant;
};

static struct alias alias_of(const struct symbol *row)
{
	uint64_t underscores = 0;

	while (row->name[underscores] == '_')
		underscores++;
	return (struct alias){underscores << 32 | (uint32_t)~strlen(row->name), *row};
}

/* Sized before unsized, then by binding. */
#define STANDINGS 6
static unsigned standing(const struct symbol *row)
{
	return 3 * row->unsized + row->binding;
}

/* Names in the order of their rank; of the rows with one name, the one to keep comes first. */
static int by_name(const void *left, const void *right)
{
	const struct alias *a = left, *b = right;
	int order = compare_u64(a->shape, b->shape);

	if (!order)
		order = strcmp(a->row.name, b->row.name);
	if (!order)
		order = a->row.unsized - b->row.unsized;
	if (!order)
		order = a->row.source - b->row.source;
	return order ? order : a->row.binding - b->row.binding;
}

/* Go's table says less exactly what a symbol table says, and spells some names differently. */
static bool supersedes_go(const struct symbol *row)
{
	return row->source != SOURCE_GOPCLNTAB && !row->unsized;
}

static bool is_named_before(const void *left, const void *right)
{
	const struct alias *a = left, *b = right;

	return a->shape != b->shape ? a->shape < b->shape : strcmp(a->row.name, b->row.name) < 0;
}

/* lld and mold leave versions out of .symtab, where "name@OLD" then passes for the default. */
static void mark_twin_without_version(struct alias *aliases, size_t count, const char *name)
{
	const char *version = strchr(name, '@');

	if (!version)
		return;
	auto_free char *bare = str_slice(name, version - name);
	struct alias key = alias_of(&(struct symbol){.name = bare});
	size_t start = lower_bound(&key, aliases, count, sizeof(key), is_named_before), end = start;

	for (; end < count && streq(aliases[end].row.name, bare); end++)
		if (aliases[end].row.source == SOURCE_DYNSYM)
			return; /* there is a default version at the same address */
	for (size_t i = start; i < end; i++)
		aliases[i].is_redundant |= aliases[i].row.binding < 2;
}

/* Returns how many of the rows at one address remain. */
static size_t rank_aliases(struct symbol *group, size_t count)
{
	auto_free struct alias *aliases = mem_resize(NULL, count, sizeof(*aliases));
	size_t distinct = 0, kept = 0;
	bool without_go = false;

	for (size_t i = 0; i < count; i++) {
		aliases[i] = alias_of(&group[i]);
		without_go |= supersedes_go(&group[i]);
	}
	qsort(aliases, count, sizeof(*aliases), by_name);
	for (size_t i = 0; i < count; i++) {
		if (aliases[i].row.source == SOURCE_DYNSYM)
			mark_twin_without_version(aliases, count, aliases[i].row.name);
		aliases[i].is_redundant |= without_go && aliases[i].row.source == SOURCE_GOPCLNTAB;
	}
	for (size_t i = 0; i < count; i++)
		if (!aliases[i].is_redundant &&
		    !(distinct && streq(aliases[i].row.name, aliases[distinct - 1].row.name)))
			aliases[distinct++] = aliases[i];
	for (unsigned rank = 0; rank < STANDINGS && kept < distinct; rank++)
		for (size_t i = 0; i < distinct; i++)
			if (standing(&aliases[i].row) == rank)
				group[kept++] = aliases[i].row;
	return kept;
}

/* kallsyms has no sections, so nothing but the next row says where a symbol ends. */
static uint64_t kallsyms_end(const struct symbol *row, const struct symbol *next)
{
	static const char *const end_marks[] = {"_etext", "_einittext", "_edata", "_end"};
	uint64_t page_end = (row->address | (SMALL_PAGE - 1)) + 1;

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
	for (size_t i = vec_count_up_to(&table->rows, address, address);
	     i-- && table->reach[i] > address && (!found || rows[i].address == found->address);)
		if (address - rows[i].address < rows[i].size)
			found = &rows[i];
	return found;
}
