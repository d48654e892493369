/* symbols and its four relatives. */
#include "views/tables.h"

int dso_table_job(struct dso *dso, enum symbols_form form, struct job *job)
{
	const struct source *image = dso_part(dso, WANT_EXECUTABLE), *symbols;
	int error = dso_find(dso, WANT_SYMBOLS, &symbols);

	*job = (struct job){JOB_SYMBOLS, .numbers = {form}};
	if (error)
		return error;
	job->subject = symbols->path;
	if (image && !source_has(symbols, ELF_KALLSYMS))
		job->inputs[SLOT_IMAGE] = image->blob;
	if (symbols != image)
		job->inputs[SLOT_SYMBOLS] = symbols->blob;
	job->strings[0] = form == FORM_ELF ? dso->id : NULL;
	job->strings[1] = symbols->module;
	job->numbers[1] = symbols->module_base;
	return 0;
}

static int make_table(struct dso *dso, enum symbols_form form, bool may_promise, struct blob **out)
{
	struct job job;
	int error = dso_table_job(dso, form, &job);

	return error ? error : job_in_memory(&dso->request->fs->store, &job, may_promise, out);
}

int dso_table(struct dso *dso, enum symbols_form form, struct blob **out)
{
	return make_table(dso, form, false, out);
}

int dso_part_as_elf(struct dso *dso, enum wanted wanted, struct blob **out)
{
	const struct source *source;
	int error = dso_find(dso, wanted, &source);

	if (error)
		return error;
	return source_has(source, ELF_KALLSYMS)
		       ? dso_table(dso, FORM_ELF, out)
		       : source_bytes(source, &dso->request->fs->store, out);
}

#define TABLE_VIEW(object, file_name, form)                                                \
	static int make_##object(struct subject *subject, UNUSED const char *argument,     \
				 struct blob **out)                                        \
	{                                                                                  \
		return make_table(subject->dso, form, subject->request->may_promise, out); \
	}                                                                                  \
	const struct view object = {.name = (file_name),                                   \
				    .timing = MADE_AT_OPEN,                                \
				    .needs = ELF_ANY_SYMBOLS,                              \
				    .make = make_##object}

TABLE_VIEW(symbols_view, "symbols", FORM_SYMBOLS);
TABLE_VIEW(mangled_view, "symbols.mangled", FORM_MANGLED);
TABLE_VIEW(functions_view, "functions", FORM_FUNCTIONS);
TABLE_VIEW(variables_view, "variables", FORM_VARIABLES);
TABLE_VIEW(jsonl_view, "symbols.jsonl", FORM_JSONL);
