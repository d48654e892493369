#include "util/map.h"

struct map_item {
	struct map_item *next;
	void *value;
	uint64_t hash;
	char key[];
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15u;
	return hash ^ hash >> 29;
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
	const char *next = bytes;
	uint64_t hash = size, word;

	for (; size >= sizeof(word); size -= sizeof(word), next += sizeof(word)) {
		memcpy(&word, next, sizeof(word));
		hash = mix(hash, word);
	}
	word = 0;
	if (size)
		memcpy(&word, next, size);
	return mix(mix(hash, word), 0);
}

/* The link that holds the key, or the empty one at the end of its chain. */
static struct map_item **find(const struct map *map, const char *key, uint64_t hash)
{
	struct map_item **link = &map->buckets[hash & (map->width - 1)];

	while (*link && ((*link)->hash != hash || !streq((*link)->key, key)))
		link = &(*link)->next;
	return link;
}

static void widen(struct map *map)
{
	size_t width = map->width ? 2 * map->width : 16;
	struct map_item **buckets = mem_new(width, sizeof(*buckets));

	for (size_t i = 0; i < map->width; i++) {
		for (struct map_item *item = map->buckets[i], *next; item; item = next) {
			next = item->next;
			item->next = buckets[item->hash & (width - 1)];
			buckets[item->hash & (width - 1)] = item;
		}
	}
	free(map->buckets);
	map->buckets = buckets;
	map->width = width;
}

void *map_get(const struct map *map, const char *key)
{
	if (!map->count)
		return NULL;
	struct map_item *item = *find(map, key, hash_bytes(key, strlen(key)));

	return item ? item->value : NULL;
}

void *map_put(struct map *map, const char *key, void *value)
{
	size_t length = strlen(key);
	uint64_t hash = hash_bytes(key, length);

	if (map->count >= map->width)
		widen(map);
	struct map_item **link = find(map, key, hash);

	if (!*link) {
		*link = mem_new(1, sizeof(**link) + length + 1);
		(*link)->hash = hash;
		memcpy((*link)->key, key, length + 1);
		map->count++;
	}
	void *old = (*link)->value;

	(*link)->value = value;
	return old;
}

void *map_remove(struct map *map, const char *key)
{
	if (!map->count)
		return NULL;
	struct map_item **link = find(map, key, hash_bytes(key, strlen(key)));
	auto_free struct map_item *item = *link;

	if (!item)
		return NULL;
	*link = item->next;
	map->count--;
	return item->value;
}

void map_free(struct map *map, void (*release)(void *))
{
	for (size_t i = 0; i < map->width; i++) {
		for (struct map_item *item = map->buckets[i], *next; item; item = next) {
			next = item->next;
			if (release)
				release(item->value);
			free(item);
		}
	}
	free(map->buckets);
	*map = (struct map){0};
}
