#include "format/perf_map.h"

static int by_address(const void *left, const void *right)
{
	const struct jit_symbol *a = left, *b = right;

	return a->address != b->address ? compare_u64(a->address, b->address)
					: compare_u64(a->line, b->line);
}

/*
 * Going from the last line to the first, an entry stands if none seen so far overlaps it: that is,
 * if all of those that start before its end also end by its start. A Fenwick tree over the sorted
 * entries gives the furthest such end in logarithmic time.
 */
static void drop_overwritten(perf_map_t *map)
{
	auto_free uint64_t *furthest = mem_new(map->count + 1, sizeof(*furthest));
	auto_free size_t *place_of = mem_new(map->count, sizeof(*place_of));
	size_t kept = 0;

	for (size_t i = 0; i < map->count; i++)
		place_of[map->items[i].line] = i;
	for (size_t line = map->count; line--;) {
		struct jit_symbol *symbol = &map->items[place_of[line]];
		uint64_t end = symbol->address + symbol->size;

		for (size_t i = vec_count_up_to(map, address, end - 1); i; i &= i - 1)
			if (furthest[i] > symbol->address)
				symbol->size = 0;
		for (size_t i = place_of[line] + 1; i <= map->count; i += i & -i)
			furthest[i] = MAX(furthest[i], end);
	}
	vec_each(symbol, map)
		if (symbol->size)
			map->items[kept++] = *symbol;
	map->count = kept;
}

void perf_map_parse(struct span text, perf_map_t *map)
{
	*map = (perf_map_t){0};
	text = span_skip_bom(text);
	while (text.size && text.data[text.size - 1] != '\n')
		text.size--;
	for (struct span line; span_next_line(&text, &line);) {
		struct jit_symbol symbol = {.line = map->count};

		if (!span_hex(span_next_word(&line), &symbol.address) ||
		    !span_hex(span_next_word(&line), &symbol.size))
			continue;
		symbol.name = span_trim(line);
		if (symbol.name.size && symbol.size && symbol.size <= UINT64_MAX - symbol.address)
			vec_push(map, symbol);
	}
	vec_sort(map, by_address);
	drop_overwritten(map);
}

static bool ends_by(const void *item, const void *address)
{
	const struct jit_symbol *symbol = item;

	return symbol->address + symbol->size <= *(const uint64_t *)address;
}

size_t perf_map_seek(const perf_map_t *map, uint64_t address)
{
	return vec_lower_bound(map, &address, ends_by);
}
