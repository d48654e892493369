/* pid/<n>/maps. */
#include "views/space.h"
#include "views/view.h"

static int find_source(struct space *space, const struct region *region, const char **source)
{
	const struct jit_map *jit;
	size_t end;

	*source = "none";
	if (region->has_bias && !region->is_anonymous)
		*source = source_kind_of_symbols(
			dso_part(space_dso(space, region->file), WANT_SYMBOLS));
	if (!region_may_be_jit(region))
		return 0;
	int error = space_jit(space, &jit);

	if (error)
		return error;
	size_t first = jit_range(jit, region, &end);

	if (first < end)
		*source = "perfmap";
	return 0;
}

static int add_row(struct space *space, const struct region *region, struct buf *out)
{
	const struct mapping *mapping = &region->mapping;
	const char *source;
	int error = find_source(space, region, &source);

	buf_printf(out, "%08" PRIx64 "-%08" PRIx64 " %s %08" PRIx64 " ", mapping->start,
		   mapping->end, mapping->permissions, mapping->offset);
	if (region->has_bias && !region->is_anonymous)
		buf_printf(out, "%" PRIx64 " ", region->bias);
	else
		buf_add_text(out, "- ");
	buf_add_column(out, region->is_anonymous ? NULL : region->file->id);
	buf_printf(out, " %s ", source);
	if (mapping->path.size)
		buf_add(out, mapping->path.data, mapping->path.size);
	else
		buf_add_char(out, '-');
	buf_add_char(out, '\n');
	return error;
}

static int make(struct subject *subject, UNUSED const char *argument, struct blob **out)
{
	bool was_offline = subject->request->offline;
	auto_buf struct buf text = {0};
	auto_space struct space space;
	int error = space_read(subject->request, subject->process, &space);

	subject->request->offline = true;
	if (!error)
		error = space_place_all(&space);
	for (size_t i = 0; !error && i < space.regions.count; i++)
		error = add_row(&space, &space.regions.items[i], &text);
	subject->request->offline = was_offline;
	error = space_confirm(&space, error);
	if (!error)
		*out = blob_of_buf(&text);
	return error;
}

const struct view process_maps_view = {.name = "maps", .timing = LIVE, .make = make};
