/* A table as text. Demangling is most of the work, so batches of rows are made on all cores. */
#include "format/rows.h"
#include "util/parallel.h"
#include "worker/demangle.h"
#include "worker/files.h"
#include "worker/symbols/table.h"
#include "worker/worker.h"

#define BATCH 1024

static const char *const source_names[] = {
	[SOURCE_SYMTAB] = "symtab",
	[SOURCE_KALLSYMS] = "kallsyms",
	[SOURCE_MINIDEBUGINFO] = "minidebuginfo",
	[SOURCE_DYNSYM] = "dynsym",
	[SOURCE_GOPCLNTAB] = "gopclntab",
	[SOURCE_PLT] = "plt",
};

struct writer {
	const struct symbol_table *table;
	enum symbols_form form;
	int fd;
	pthread_mutex_t lock;
	pthread_cond_t moved_on;
	size_t turn; /* the batch to be written next */
	int error;
	char *reason;
};

static void add_row(const struct symbol_table *table, const struct symbol *symbol, struct span name,
		    struct buf *out)
{
	struct row row = {symbol->address, symbol->size, symbol->type};

	if (symbol->part)
		row.tag = span_of(table->tags.items[symbol->part]);
	rows_begin(out, &row, table->wide ? 16 : 8);
	buf_add_escaped(out, name.data, name.size);
	rows_end(out, &row);
}

static void add_json(const struct symbol_table *table, const struct symbol *row, struct span name,
		     struct buf *out)
{
	uint64_t offset;

	buf_printf(out, "{\"address\":\"0x%" PRIx64 "\",\"offset\":", row->address);
	if (table->image && !elf_address_to_offset(table->layout, row->address, &offset, NULL))
		buf_printf(out, "\"0x%" PRIx64 "\"", offset);
	else
		buf_add_text(out, "null");
	buf_printf(out, ",\"size\":%" PRIu64 ",\"type\":\"%c\",\"name\":", row->size, row->type);
	buf_add_json(out, name.data, name.size);
	buf_add_text(out, ",\"mangled\":");
	buf_add_json_text(out, row->name);
	buf_printf(out, ",\"source\":\"%s\"}\n", source_names[row->source]);
}

static void write_in_turn(struct writer *writer, size_t batch, const struct buf *text)
{
	LOCK_SCOPE(&writer->lock);

	while (writer->turn != batch)
		pthread_cond_wait(&writer->moved_on, &writer->lock);
	if (!writer->error && (writer->error = output_write(writer->fd, text->data, text->size)))
		writer->reason = str_copy(fail_reason(writer->error));
	writer->turn++;
	pthread_cond_broadcast(&writer->moved_on);
}

static void write_batch(void *context, size_t batch)
{
	static __thread struct buf text, pretty;
	struct writer *writer = context;
	const struct symbol_table *table = writer->table;
	size_t end = MIN((batch + 1) * BATCH, table->rows.count);

	buf_truncate(&text, 0);
	for (size_t i = batch * BATCH; i < end; i++) {
		const struct symbol *row = &table->rows.items[i];
		struct span name = {0};

		if (writer->form == (row->is_code ? FORM_VARIABLES : FORM_FUNCTIONS))
			continue;
		if (i + LOOK_AHEAD < table->rows.count) {
			__builtin_prefetch(row[LOOK_AHEAD].name);
			__builtin_prefetch(row[LOOK_AHEAD].name + 64);
		}
		if (writer->form == FORM_MANGLED || *row->name != '_') {
			name = span_of(row->name);
		} else {
			buf_truncate(&pretty, 0);
			demangle(row->name, &pretty);
			name = (struct span){pretty.data, pretty.size};
		}
		(writer->form == FORM_JSONL ? add_json : add_row)(table, row, name, &text);
	}
	write_in_turn(writer, batch, &text);
	worker_progress(end, table->rows.count);
}

int symbols_write_text(const struct symbol_table *table, enum symbols_form form, int fd)
{
	struct writer writer = {.table = table,
				.form = form,
				.fd = fd,
				.lock = PTHREAD_MUTEX_INITIALIZER,
				.moved_on = PTHREAD_COND_INITIALIZER};

	parallel_each((table->rows.count + BATCH - 1) / BATCH, write_batch, &writer);
	return writer.error ? fail(writer.error, "%s", writer.reason) : 0;
}
