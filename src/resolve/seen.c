#include "resolve/seen.h"

#include "util/map.h"

#define CAPACITY 4096

struct seen {
	pthread_mutex_t lock;
	struct map by_path;
	struct member ring[CAPACITY];
	size_t count; /* ever added */
};

struct seen *seen_new(void)
{
	struct seen *seen = mem_new(1, sizeof(*seen));

	pthread_mutex_init(&seen->lock, NULL);
	return seen;
}

void seen_add(struct seen *seen, const char *path, const struct elf_probe *probe)
{
	struct member fresh = {(char *)path, probe->id, probe->soname, probe->debuglink,
			       .features = probe->features};
	LOCK_SCOPE(&seen->lock);
	struct member *slot = map_get(&seen->by_path, path);

	if (!slot) {
		slot = &seen->ring[seen->count++ % CAPACITY];
		if (slot->name)
			map_remove(&seen->by_path, slot->name);
		map_put(&seen->by_path, path, slot);
	}
	member_free(slot);
	member_copy(&fresh, slot);
}

void members_free(members_t *members)
{
	vec_each(member, members)
		member_free(member);
	free(members->items);
}

void seen_select(struct seen *seen, bool (*test)(const struct member *, const void *),
		 const void *context, members_t *out)
{
	LOCK_SCOPE(&seen->lock);

	*out = (members_t){0};
	for (size_t i = 0; i < MIN(seen->count, CAPACITY); i++) {
		struct member copy;

		if (test(&seen->ring[i], context)) {
			member_copy(&seen->ring[i], &copy);
			vec_push(out, copy);
		}
	}
}
