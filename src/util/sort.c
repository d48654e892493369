/*
 * A radix sort, eight bytes at a time. Comparing strings would fetch each from memory again and
 * again, which is most of the time once they no longer fit in the processor's caches.
 */
#include "util/sort.h"

#include <endian.h>
#include <limits.h>

#define FEW 32

struct place {
	uint64_t chunk; /* the eight bytes in hand, padded with zeros */
	const char *text;
	size_t index;
};

static uint64_t chunk_of(const char *text)
{
	uint64_t chunk = 0;

	memcpy(&chunk, text, strnlen(text, sizeof(chunk)));
	return be64toh(chunk);
}

static int by_rest(const void *left, const void *right, void *depth)
{
	const struct place *a = left, *b = right;
	int order = strcmp(a->text + *(size_t *)depth, b->text + *(size_t *)depth);

	return order ? order : compare_u64(a->index, b->index);
}

/* Not inlined, or its table would be in every frame of the recursion. */
__attribute__((noinline)) static void sort_by_byte(struct place *places, struct place *spare,
						   size_t count, unsigned shift)
{
	size_t next[UINT8_MAX + 2] = {0};

	for (size_t i = 0; i < count; i++)
		next[(uint8_t)(places[i].chunk >> shift) + 1]++;
	for (unsigned byte = 1; byte <= UINT8_MAX; byte++)
		next[byte] += next[byte - 1];
	for (size_t i = 0; i < count; i++)
		spare[next[(uint8_t)(places[i].chunk >> shift)]++] = places[i];
	memcpy(places, spare, count * sizeof(*places));
}

/* The texts are the same before `depth`. */
static void sort_from(struct place *places, struct place *spare, size_t count, size_t depth)
{
	uint64_t differing = 0;

	/* A file can make texts as long as it likes, and the stack has an end. */
	if (count < FEW || depth > PATH_MAX) {
		qsort_r(places, count, sizeof(*places), by_rest, &depth);
		return;
	}
	for (size_t i = 0; i < count; i++) {
		places[i].chunk = chunk_of(places[i].text + depth);
		differing |= places[i].chunk ^ places[0].chunk;
	}
	for (unsigned shift = 0; shift < 64; shift += 8)
		if ((uint8_t)(differing >> shift))
			sort_by_byte(places, spare, count, shift);
	for (size_t start = 0, end = 0; start < count; start = end) {
		while (end < count && places[end].chunk == places[start].chunk)
			end++;
		if (end - start > 1 && (uint8_t)places[start].chunk)
			sort_from(places + start, spare, end - start, depth + 8);
	}
}

void sort_by_text(void *items, size_t count, size_t size, const char *(*text_of)(const void *))
{
	if (count < 2)
		return;
	auto_free struct place *places = mem_resize(NULL, 2 * count, sizeof(*places));
	auto_free char *unsorted = memcpy(mem_resize(NULL, count, size), items, count * size);

	for (size_t i = 0; i < count; i++)
		places[i] = (struct place){.text = text_of(unsorted + i * size), .index = i};
	sort_from(places, places + count, count, 0);
	for (size_t i = 0; i < count; i++)
		memcpy((char *)items + i * size, unsorted + places[i].index * size, size);
}
