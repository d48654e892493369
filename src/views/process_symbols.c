/* pid/<n>/symbols: the rows of each DSO's own table and of the perf map, mapping by mapping. */
#include "format/recording.h"
#include "format/rows.h"
#include "views/space.h"
#include "views/view.h"

static int add_dso_rows(struct space *space, const struct region *region, unsigned digits,
			struct buf *out)
{
	const char *name = region->file->name;
	auto_unref struct blob *table = NULL;
	auto_buf struct buf tag = {0};
	struct span text;
	int error = space_table(space, region->file, FORM_SYMBOLS, &table);

	if (error || !table || (error = blob_map(table, &text)))
		return error;
	buf_add_column(&tag, streq(name, VDSO_PATH) ? "vdso" : name);
	text = rows_from(text, region->mapping.start - region->bias);
	for (struct row row;
	     rows_next(&text, &row) && row.address < region->mapping.end - region->bias;) {
		if (!region_holds(region, row.address))
			continue;
		row.address += region->bias;
		row.tag = (struct span){tag.data, tag.size};
		rows_add(out, &row, digits);
	}
	return 0;
}

static int add_jit_rows(struct space *space, const struct region *region, unsigned digits,
			struct buf *out)
{
	auto_buf struct buf name = {0};
	const struct jit_map *jit;
	int error = space_jit(space, &jit);

	if (error)
		return error;
	for (size_t end, i = jit_range(jit, region, &end); i < end; i++) {
		const struct jit_symbol *symbol = &jit->symbols.items[i];

		buf_truncate(&name, 0);
		buf_add_escaped(&name, symbol->name.data, symbol->name.size);
		rows_add(out,
			 &(struct row){symbol->address,
				       symbol->size,
				       't',
				       {name.data, name.size},
				       span_of(jit->name)},
			 digits);
	}
	return 0;
}

static int add_rows(struct space *space, struct buf *out)
{
	unsigned digits = 8;
	int error = space_place_all(space);

	vec_each(region, &space->regions)
		if (region->mapping.end - 1 > UINT32_MAX)
			digits = 16;
	for (size_t i = 0; !error && i < space->regions.count; i++) {
		const struct region *region = &space->regions.items[i];

		if (region->has_bias)
			error = add_dso_rows(space, region, digits, out);
		else if (region_may_be_jit(region))
			error = add_jit_rows(space, region, digits, out);
	}
	return error;
}

static int make(struct subject *subject, UNUSED const char *argument, struct blob **out)
{
	auto_buf struct buf text = {0};
	auto_space struct space space;
	int error = space_read(subject->request, subject->process, &space);

	if (!error)
		error = space_confirm(&space, add_rows(&space, &text));
	if (!error)
		*out = blob_of_buf(&text);
	return error;
}

const struct view process_symbols_view = {.name = "symbols", .timing = LIVE, .make = make};
