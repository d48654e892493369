#include "format/kallsyms.h"

#include "format/recording.h"
#include "util/path.h"

static bool parse_row(struct span line, struct kallsyms_row *row)
{
	struct span address = span_next_word(&line), type = span_next_word(&line);

	if (address.size < 8 || !span_hex(address, &row->address) || type.size != 1)
		return false;
	row->wide = address.size > 8;
	row->type = *type.data;
	row->name = span_next_word(&line);
	row->tag = span_next_word(&line);
	if (!row->tag.size)
		return row->name.size > 0;
	if (row->tag.size < 3 || *row->tag.data != '[' || row->tag.data[row->tag.size - 1] != ']')
		return false;
	row->tag = (struct span){row->tag.data + 1, row->tag.size - 2};
	return true;
}

bool kallsyms_next(struct span *rest, struct kallsyms_row *row)
{
	for (struct span line; span_next_line(rest, &line);)
		if (parse_row(span_skip_bom(line), row))
			return true;
	return false;
}

int kallsyms_check(struct span head)
{
	struct kallsyms_row row;
	bool any = false;

	if (head.size && memchr(head.data, '\0', head.size))
		return fail(-ENOEXEC,
			    "not a kallsyms file, or one saved as UTF-16 rather than UTF-8");
	while (kallsyms_next(&head, &row)) {
		if (row.address)
			return 0;
		any = true;
	}
	if (!any)
		return fail(-ENOEXEC, "not a kallsyms file: no line reads ADDRESS TYPE NAME");
	return fail(-EACCES, "every address is zero: read kallsyms as root, lower "
			     "kernel.kptr_restrict, or mount as root with unrestrict_kptr");
}

/* NAME SIZE USERS DEPENDENTS STATE ADDRESS, and perhaps taint flags. */
bool modules_next(struct span *rest, struct module_row *row)
{
	for (struct span line; span_next_line(rest, &line);) {
		line = span_skip_bom(line);
		row->name = span_next_word(&line);
		if (!span_decimal(span_next_word(&line), &row->size))
			continue;
		for (int i = 0; i < 3; i++)
			span_next_word(&line);
		if (span_hex(span_next_word(&line), &row->start))
			return true;
	}
	return false;
}

char *module_name_of(const char *path)
{
	static const char *const suffixes[] = {".ko", ".ko.gz", ".ko.xz", ".ko.zst", ".ko.debug"};
	const char *base = path_base(path);
	char *name = NULL;

	if (*path == '[' && ends_with(path, "]") && !strchr(path, '.') && !streq(path, VDSO_PATH))
		name = str_slice(path + 1, strlen(path) - 2);
	for (size_t i = 0; !name && i < ARRAY_SIZE(suffixes); i++)
		if (ends_with(base, suffixes[i]))
			name = str_slice(base, strlen(base) - strlen(suffixes[i]));
	for (char *dash = name; dash && (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}
