#include "cli/client.h"

#include "util/path.h"

/* The second word is needed where the first has commands of its own. */
static const struct {
	const char *first, *second;
} takes_symfs[] = {
	{"report", NULL},    {"script", NULL},	    {"annotate", NULL},	   {"diff", NULL},
	{"timechart", NULL}, {"sched", "timehist"}, {"kwork", "timehist"}, {"mem", "report"},
};

/* The value, if the word at `at` is this option in any of its spellings. */
static const char *value_of(const strings_t *words, size_t at, const char *brief, const char *full)
{
	const char *word = words->items[at], *rest = after_prefix(word, full);

	if (streq(word, full) || (brief && streq(word, brief)))
		return at + 1 < words->count ? words->items[at + 1] : NULL;
	if (rest && *rest == '=')
		return rest + 1;
	return brief ? after_prefix(word, brief) : NULL;
}

/* perf's own options come before its command. Returns where that is. */
static size_t skip_global_options(const strings_t *words, struct client *client)
{
	size_t at = 1;

	for (; at < words->count && *words->items[at] == '-'; at++) {
		const char *word = words->items[at];

		if (after_prefix(word, "--buildid-dir"))
			client->buildid_dir = value_of(words, at, NULL, "--buildid-dir");
		at += streq(word, "--buildid-dir") || streq(word, "--debug") ||
		      streq(word, "--debugfs-dir") || streq(word, "--debug-file");
	}
	return at;
}

static size_t find_word(const strings_t *words, size_t from, const char *word)
{
	while (from < words->count && !streq(words->items[from], word))
		from++;
	return from;
}

static void find_recordings(const strings_t *words, size_t command, struct client *client)
{
	bool is_diff = streq(words->items[command], "diff");

	for (size_t at = command + 1; at < words->count; at++) {
		const char *input = value_of(words, at, "-i", "--input");

		/* Which of diff's words are files shows when they are opened. */
		if (is_diff ? *words->items[at] != '-' : input != NULL)
			strings_add(&client->recordings, is_diff ? words->items[at] : input);
	}
	if (is_diff && !client->recordings.count)
		strings_add(&client->recordings, "perf.data.old");
	if (client->recordings.count < (is_diff ? 2 : 1))
		strings_add(&client->recordings, "perf.data");
}

static void recognise_perf(const strings_t *words, struct client *client)
{
	size_t command = skip_global_options(words, client);

	if (find_word(words, command, "record") == command + 1 && command + 1 < words->count)
		return;
	for (size_t at = command; at < words->count; at++)
		if (after_prefix(words->items[at], "--symfs"))
			return;
	for (size_t i = 0; command < words->count && i < ARRAY_SIZE(takes_symfs); i++) {
		size_t last = takes_symfs[i].second
				      ? find_word(words, command, takes_symfs[i].second)
				      : command;

		if (streq(words->items[command], takes_symfs[i].first) && last < words->count) {
			client->kind = CLIENT_PERF;
			client->insert_at = last + 1;
			find_recordings(words, command, client);
		}
	}
}

void client_recognise(const strings_t *words, struct client *client)
{
	const char *program = path_base(words->items[0]);

	*client = (struct client){.insert_at = 1};
	if (streq(program, "perf") || after_prefix(program, "perf_") ||
	    after_prefix(program, "perf-"))
		recognise_perf(words, client);
	else if (ends_with(program, "gdb") || streq(program, "gdb-multiarch"))
		client->kind = CLIENT_GDB;
}

void client_command(const struct client *client, const strings_t *words, const char *mount,
		    strings_t *out)
{
	for (size_t at = 0; at < words->count; at++) {
		strings_add(out, words->items[at]);
		if (at + 1 == client->insert_at && client->kind == CLIENT_PERF)
			strings_take(out, str_format("--symfs=%s", mount));
		if (at + 1 == client->insert_at && client->kind == CLIENT_GDB) {
			strings_add(out, "-iex");
			strings_take(out, str_format("set sysroot %s", mount));
		}
	}
	strings_take(out, NULL);
}
