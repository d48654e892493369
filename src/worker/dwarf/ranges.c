/* Sets of address ranges that may overlap. */
#include "worker/dwarf/debug.h"

size_t ranges_add(ranges_t *ranges, const struct debug *debug, Dwarf_Die *die, size_t owner)
{
	Dwarf_Addr base, start, end;
	size_t before = ranges->count;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start < end && ranges_next(&debug->code, start, NULL))
			vec_push(ranges, (struct range){start, end, 0, owner});
	return ranges->count - before;
}

/* Searches run backwards, so among equals the first owner is put last. */
static int by_start(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return a->start != b->start ? compare_u64(a->start, b->start)
				    : compare_u64(b->owner, a->owner);
}

void ranges_sort(ranges_t *ranges)
{
	uint64_t reach = 0;

	vec_sort(ranges, by_start);
	vec_each(range, ranges)
		reach = range->reach = MAX(reach, range->end);
}

const struct range *ranges_next(const ranges_t *ranges, uint64_t address,
				const struct range *previous)
{
	size_t i = previous ? (size_t)(previous - ranges->items)
			    : vec_count_up_to(ranges, start, address);

	while (i-- && ranges->items[i].reach > address)
		if (address < ranges->items[i].end)
			return &ranges->items[i];
	return NULL;
}
