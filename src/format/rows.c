#include "format/rows.h"

bool rows_next(struct span *rest, struct row *row)
{
	struct span line = span_next_field(rest, '\n');

	if (!span_hex(span_next_field(&line, ' '), &row->address) ||
	    !span_hex(span_next_field(&line, ' '), &row->size) || line.size < 2)
		return false;
	row->type = *line.data;
	span_next_field(&line, ' ');
	row->name = span_next_field(&line, '\t');
	row->tag = line.size > 2 ? (struct span){line.data + 1, line.size - 2} : (struct span){0};
	return true;
}

/* The text from the start of the line that has this position. */
static struct span from_line_at(struct span text, size_t position)
{
	const char *newline = position ? memrchr(text.data, '\n', position) : NULL;
	size_t start = newline ? newline + 1 - text.data : 0;

	return (struct span){text.data + start, text.size - start};
}

bool rows_next_named(struct span *rest, const char *name, struct row *row)
{
	auto_free char *column = str_format(" %s", name);

	for (const char *at;
	     rest->size && (at = memmem(rest->data, rest->size, column, strlen(column)));) {
		*rest = from_line_at(*rest, at - rest->data);
		if (rows_next(rest, row) && span_is(row->name, name))
			return true;
	}
	return false;
}

struct span rows_from(struct span text, uint64_t address)
{
	size_t low = 0, high = text.size;

	while (low < high) {
		struct span rest = from_line_at(text, low + (high - low) / 2);
		size_t start = rest.data - text.data;
		struct row row;

		if (rows_next(&rest, &row) && row.address >= address)
			high = start;
		else
			low = rest.data - text.data;
	}
	return (struct span){text.data + low, text.size - low};
}

void rows_begin(struct buf *out, const struct row *row, unsigned digits)
{
	buf_add_hex(out, row->address, digits);
	buf_add_char(out, ' ');
	buf_add_hex(out, row->size, digits);
	buf_add(out, (char[]){' ', row->type, ' '}, 3);
}

void rows_end(struct buf *out, const struct row *row)
{
	if (row->tag.size) {
		buf_add_text(out, "\t[");
		buf_add(out, row->tag.data, row->tag.size);
		buf_add_char(out, ']');
	}
	buf_add_char(out, '\n');
}

void rows_add(struct buf *out, const struct row *row, unsigned digits)
{
	rows_begin(out, row, digits);
	buf_add(out, row->name.data, row->name.size);
	rows_end(out, row);
}
