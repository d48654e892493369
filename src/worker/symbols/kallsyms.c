/* Rows from kallsyms text. */
#include "format/kallsyms.h"

#include <ctype.h>

#include "util/map.h"
#include "worker/symbols/table.h"

#define USUAL_LINE 40 /* a little under the average, in bytes */

/* As perf does: no absolute symbols, and none of the marks that ARM and RISC-V have. */
static bool counts(const struct kallsyms_row *row)
{
	return row->address && row->type && strchr("TWDBRVGS", toupper((uint8_t)row->type)) &&
	       *row->name.data != '$';
}

static uint32_t tag_number(struct symbol_table *table, struct map *numbers, struct span tag)
{
	if (!tag.size)
		return 0;
	auto_free char *text = span_copy(tag);
	uintptr_t number = (uintptr_t)map_get(numbers, text);

	if (!number) {
		number = table->tags.count;
		map_put(numbers, text, (void *)number);
		strings_take(&table->tags, span_escaped(tag));
	}
	return number;
}

int symbols_add_kallsyms(struct symbol_table *table, struct span text, const char *module,
			 uint64_t base)
{
	struct map numbers = {0};
	int error = 0;

	strings_add(&table->tags, "");
	if (!module || !*module)
		symbols_reserve(table, MIN(text.size / USUAL_LINE, MAX_SYMBOLS));
	for (struct kallsyms_row row; !error && kallsyms_next(&text, &row);) {
		if (!counts(&row) || (module && !span_is(row.tag, module)) || row.address < base)
			continue;
		int type = toupper((uint8_t)row.type);

		table->wide |= row.wide;
		vec_push(&table->rows,
			 (struct symbol){
				 .address = row.address - base,
				 .name = symbols_keep_name(row.name, ""),
				 .part = module ? 0 : tag_number(table, &numbers, row.tag),
				 .type = row.type,
				 .source = SOURCE_KALLSYMS,
				 .binding = type == 'W'	       ? 1
					    : type == row.type ? 0
							       : 2,
				 .is_code = type == 'T' || type == 'W',
				 .unsized = true,
			 });
		error = symbols_check_count(table, 0);
	}
	map_free(&numbers, NULL);
	return error;
}
