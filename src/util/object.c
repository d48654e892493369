#include "util/object.h"

#include <stdalign.h>
#include <stdatomic.h>

struct header {
	alignas(max_align_t) atomic_size_t references;
	void (*destroy)(void *);
};

void *object_new(size_t size, void (*destroy)(void *))
{
	struct header *header = mem_new(1, sizeof(*header) + size);

	atomic_init(&header->references, 1);
	header->destroy = destroy;
	return header + 1;
}

void *object_ref(const void *object)
{
	if (object)
		atomic_fetch_add(&((struct header *)object - 1)->references, 1);
	return (void *)object;
}

void object_unref(const void *object)
{
	if (!object)
		return;
	struct header *header = (struct header *)object - 1;

	if (atomic_fetch_sub(&header->references, 1) != 1)
		return;
	if (header->destroy)
		header->destroy(header + 1);
	free(header);
}

void object_unref_at(void *pointer)
{
	object_unref(*(void **)pointer);
}
