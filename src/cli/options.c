#include "cli/options.h"

#include <ctype.h>
#include <pwd.h>
#include <unistd.h>

#include "format/perf_cache.h"
#include "layers/layers.h"
#include "util/log.h"
#include "util/path.h"

#define MAX_SECONDS 1e6

struct option;
/* `value` is NULL if none was given. `field` is the option's own in the config. */
typedef int setter(const struct option *option, const char *value, void *field);

struct option {
	const char *name;
	const char *value_name; /* NULL if it takes none */
	bool value_optional;
	setter *set;
	size_t field;
	const char *help;
};

char *absolute_path(const char *path)
{
	auto_free char *here = *path == '/' ? NULL : getcwd(NULL, 0);
	/* ".." has to follow links, but /proc/<pid>/root must stay as it is spelt. */
	char *real = strstr(path, "..") ? realpath(path, NULL) : NULL;

	return real ? real : path_normal(here ? here : "/", path);
}

char *recording_file(const char *path)
{
	auto_free char *whole = absolute_path(path);
	auto_free char *inside = path_join(whole, "data");

	return access(inside, F_OK) ? take(whole) : take(inside);
}

static int bad_value(const struct option *option, const char *value, const char *wanted)
{
	return fail(-EINVAL, "%s takes %s, not '%s'", option->name, wanted, value);
}

static const char *home_dir(void)
{
	const char *home = getenv("HOME");
	const struct passwd *user = home && *home == '/' ? NULL : getpwuid(getuid());

	return user ? user->pw_dir : home && *home == '/' ? home : NULL;
}

/* The shell leaves the ~ of --search=~/x alone. */
static char *typed_path(const char *value)
{
	return after_prefix(value, "~/") && home_dir() ? path_normal(home_dir(), value + 2)
						       : absolute_path(value);
}

static int set_path(UNUSED const struct option *option, const char *value, void *field)
{
	free(*(char **)field);
	*(char **)field = typed_path(value);
	return 0;
}

static int add_path(UNUSED const struct option *option, const char *value, void *field)
{
	auto_free char *path = typed_path(value);

	if (!strings_contain(field, path))
		strings_add(field, path);
	return 0;
}

static int add_recording(const struct option *option, const char *value, void *field)
{
	auto_free char *typed = typed_path(value);
	auto_free char *file = recording_file(typed);

	return add_path(option, file, field);
}

static int set_flag(UNUSED const struct option *option, UNUSED const char *value, void *field)
{
	*(bool *)field = true;
	return 0;
}

static int set_size(const struct option *option, const char *value, void *field)
{
	static const char units[] = "KMGT";
	char *end;
	double size = strtod(value, &end);
	const char *unit = *end ? strchr(units, toupper((uint8_t)*end)) : NULL;

	if (unit) {
		size *= (double)((uint64_t)1 << 10 * (unit - units + 1));
		end += 1 + (end[1] == 'i');
	}
	end += toupper((uint8_t)*end) == 'B';
	if (!isdigit((uint8_t)*value) || *end || size < 1 || size > 0x1p62)
		return bad_value(option, value, "a size such as 500M or 4G");
	*(uint64_t *)field = (uint64_t)size;
	return 0;
}

static int set_seconds(const struct option *option, const char *value, void *field)
{
	char *end = NULL;
	double seconds = value ? strtod(value, &end) : 1;

	if ((end && *end) || !(seconds >= 0.001 && seconds <= MAX_SECONDS))
		return bad_value(option, value, "a positive number of seconds");
	*(int64_t *)field = (int64_t)(seconds * 1000);
	return 0;
}

static int set_servers(UNUSED const struct option *option, const char *value, void *field)
{
	if (!WITH_LIBDEBUGINFOD)
		return fail(
			-EINVAL,
			"this build has no debuginfod support; rebuild with --with-libdebuginfod");
	if (!value)
		value = getenv("DEBUGINFOD_URLS");
	if (!value || !value[strspn(value, " ")])
		return fail(
			-EINVAL,
			"debuginfod has no servers: give --debuginfod=URL, or set DEBUGINFOD_URLS");
	free(*(char **)field);
	*(char **)field = str_copy(value);
	return 0;
}

static bool same_word(const char *typed, size_t length, const char *name)
{
	for (; length && *name; typed++, name++, length--)
		if (*typed != *name && !(strchr("-_", *typed) && strchr("-_", *name)))
			return false;
	return !length && !*name;
}

static int add_layer(const struct option *option, const char *value, void *field)
{
	auto_buf struct buf names = {0};

	for (const struct layer *const *layer = all_layers; *layer; layer++) {
		if (same_word(value, strlen(value), (*layer)->name)) {
			strings_add(field, (*layer)->name);
			return 0;
		}
		buf_printf(&names, "%s%s", names.size ? ", " : "one of ", (*layer)->name);
	}
	return bad_value(option, value, buf_text(&names));
}

static int set_log_level(const struct option *option, const char *value, UNUSED void *field)
{
	static const char *const names[] = {[LOG_ERR] = "error",
					    [LOG_WARNING] = "warning",
					    [LOG_INFO] = "info",
					    [LOG_DEBUG] = "debug"};

	for (size_t level = 0; level < ARRAY_SIZE(names); level++) {
		if (names[level] && streq(names[level], value)) {
			log_set_level((int)level);
			return 0;
		}
	}
	return bad_value(option, value, "error, warning, info or debug");
}

#define AT(member) offsetof(struct config, member)
/* clang-format off */
static const struct option table[] = {
	{"search", "PATH", false, add_path, AT(search), "also look in this folder, file or package"},
	{"root", "DIR", false, set_path, AT(root), "the target's root file system"},
	{"debug_dir", "DIR", false, add_path, AT(debug_dirs), "where separate debug files are"},
	{"buildid_dir", "DIR", false, set_path, AT(buildid_dir), "perf's build-id cache (~/.debug)"},
	{"perf_data", "FILE", false, add_recording, AT(perf_data), "a recording, to say what each path was"},
	{"kallsyms", "FILE", false, set_path, AT(kallsyms), "a saved /proc/kallsyms"},
	{"unrestrict_kptr", NULL, false, set_flag, AT(unrestrict_kptr), "lower kptr_restrict to open kallsyms"},
	{"debuginfod", "URLS", true, set_servers, AT(debuginfod), "download what is missing"},
	{"keep", "SECONDS", true, set_seconds, AT(keep_ms), "save images that only a process can reach"},
	{"without", "LAYER", false, add_layer, AT(without), "leave a layer out"},
	{"cache_dir", "DIR", false, set_path, AT(cache_dir), "disposable cache (~/.cache/symfs-fuse)"},
	{"cache_size", "SIZE", false, set_size, AT(cache_size), "its limit (4G)"},
	{"memory", "SIZE", false, set_size, AT(memory), "budget for what is held in memory (1G)"},
	{"timeout", "SECONDS", false, set_seconds, AT(timeout_ms), "longest wait without progress (30)"},
	{"log_level", "LEVEL", false, set_log_level, 0, "error, warning, info or debug"},
};
/* clang-format on */

static char *default_buildid_dir(const char *home)
{
	const char *only = getenv("PERF_CONFIG");
	auto_free char *own = home ? path_join(home, ".perfconfig") : NULL;
	const char *const files[] = {only ? only : own, only ? NULL : "/etc/perfconfig"};

	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		auto_free char *text = NULL;
		auto_free char *dir = files[i] && !host_read_text(HOST_ROOT, files[i], &text)
					      ? perf_config_buildid_dir(text)
					      : NULL;

		if (dir)
			return absolute_path(dir);
	}
	return home ? path_join(home, ".debug") : NULL;
}

void options_defaults(struct config *config)
{
	const char *home = home_dir(), *caches = getenv("XDG_CACHE_HOME");

	*config = (struct config){.buildid_dir = default_buildid_dir(home),
				  .cache_size = 4 * GIB,
				  .memory = GIB,
				  .timeout_ms = 30000};
	if (caches && *caches == '/')
		config->cache_dir = path_join(caches, "symfs-fuse");
	else
		config->cache_dir = home ? path_join(home, ".cache/symfs-fuse")
					 : str_copy("/var/cache/symfs-fuse");
}

static const struct option *find(const char *word)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++)
		if (same_word(word, strcspn(word, "="), table[i].name))
			return &table[i];
	return NULL;
}

bool options_takes_next(const char *word)
{
	const struct option *option =
		after_prefix(word, "--") && !strchr(word, '=') ? find(word + 2) : NULL;

	return option ? option->value_name && !option->value_optional : streq(word, "-o");
}

static size_t edit_distance(const char *typed, size_t length, const char *name)
{
	size_t width = strlen(name);
	auto_free size_t *row = mem_new(width + 1, sizeof(*row));

	for (size_t j = 0; j <= width; j++)
		row[j] = j;
	for (size_t i = 1; i <= length; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= width; j++) {
			size_t changed =
				diagonal + !same_word(typed + i - 1, 1, (char[]){name[j - 1], 0});

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[width];
}

int options_unknown(const char *word)
{
	const char *bare = word + strspn(word, "-");
	int length = (int)strcspn(bare, "=");

	for (size_t slips = 1; slips <= 2; slips++)
		for (size_t i = 0; length > 2 && i < ARRAY_SIZE(table); i++)
			if (edit_distance(bare, length, table[i].name) <= slips)
				return fail(-EINVAL, "unknown option '%s'; did you mean %.*s%s?",
					    word, bare == word ? 0 : 2, "--", table[i].name);
	return fail(-EINVAL, "unknown option '%s'; see symfs-fuse --help", word);
}

static int apply(const struct option *option, const char *value, struct options *options)
{
	if (value && !option->value_name)
		return fail(-EINVAL, "%s takes no value", option->name);
	if (option->value_name && (value ? !*value : !option->value_optional))
		return fail(-EINVAL, "%s needs a value: %s=%s", option->name, option->name,
			    option->value_name);
	options->buildid_dir_given |= option->field == AT(buildid_dir);
	return option->set(option, value, (char *)&options->config + option->field);
}

static const char *value_in(const char *word)
{
	return strchr(word, '=') ? strchr(word, '=') + 1 : NULL;
}

/* Commas part the options, unless a backslash comes first. */
static int parse_list(const char *list, struct options *options)
{
	int error = 0;

	while (!error && *list) {
		auto_buf struct buf word = {0};

		for (; *list && *list != ','; list++)
			buf_add_char(&word, *(list += *list == '\\' && list[1]));
		list += *list == ',';
		const struct option *option = find(buf_text(&word));

		if (option)
			error = apply(option, value_in(buf_text(&word)), options);
		else if (word.size)
			strings_add(&options->fuse, word.data);
	}
	return error;
}

static int parse_short(char ***words, struct options *options)
{
	for (const char *letter = **words + 1; *letter; letter++) {
		if (*letter == 'o' && !letter[1] && !(*words)[1])
			return fail(-EINVAL, "-o needs a list of options");
		if (*letter == 'o')
			return parse_list(letter[1] ? letter + 1 : *++*words, options);
		if (!strchr("fdshV", *letter))
			return options_unknown(**words);
		if (*letter == 'd')
			strings_add(&options->fuse, "debug");
		options->foreground |= *letter == 'f';
		options->single_thread |= *letter == 's';
		options->help |= *letter == 'h';
		options->version |= *letter == 'V';
	}
	return 0;
}

static int parse_long(char ***words, struct options *options)
{
	const char *word = **words + 2, *value = value_in(word);
	const struct option *option = find(word);

	if (streq(word, "help") || streq(word, "version")) {
		*(*word == 'h' ? &options->help : &options->version) = true;
		return 0;
	}
	if (!option)
		return options_unknown(**words);
	if (options_takes_next(**words) && (*words)[1] && !streq((*words)[1], "--"))
		value = *++*words;
	return apply(option, value, options);
}

int options_parse(char **words, bool stop_at_operand, struct options *options)
{
	bool only_operands = false;
	int error = 0;

	*options = (struct options){0};
	options_defaults(&options->config);
	for (; !error && *words; words++) {
		if (only_operands || **words != '-' || !(*words)[1]) {
			strings_add(&options->operands, *words);
			only_operands |= stop_at_operand;
		} else if (streq(*words, "--")) {
			only_operands = true;
		} else {
			error = ((*words)[1] == '-' ? parse_long : parse_short)(&words, options);
		}
	}
	if (strings_contain(&options->fuse, "debug")) {
		options->foreground = true;
		log_set_level(LOG_DEBUG);
	}
	if (options->config.root && streq(options->config.root, "/"))
		free(take(options->config.root));
	return error;
}

/* `type` is 0 where a file and a directory will both do. */
static int check_path(const char *option, const char *path, mode_t type)
{
	struct stat status;

	if (!path)
		return 0;
	if (stat(path, &status) || access(path, R_OK))
		return fail(last_error(), "%s=%s: %s; check the path", option, path,
			    strerror(errno));
	if (type ? (status.st_mode & S_IFMT) == type
		 : S_ISREG(status.st_mode) || S_ISDIR(status.st_mode))
		return 0;
	return fail(-EINVAL, "%s=%s is not a %s", option, path,
		    type == S_IFDIR ? "directory" : "regular file");
}

int options_check_paths(const struct config *config)
{
	int error = check_path("root", config->root, S_IFDIR);

	if (!error)
		error = check_path("kallsyms", config->kallsyms, S_IFREG);
	vec_each(path, &config->search)
		error = error ? error : check_path("search", *path, 0);
	vec_each(path, &config->debug_dirs)
		error = error ? error : check_path("debug_dir", *path, S_IFDIR);
	vec_each(path, &config->perf_data)
		error = error ? error : check_path("perf_data", *path, S_IFREG);
	return error;
}

void options_print_help(FILE *to)
{
	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		const struct option *option = &table[i];
		auto_free char *usage =
			str_format(option->value_optional ? "%s[=%s]"
				   : option->value_name	  ? "%s=%s"
							  : "%s%s",
				   option->name, option->value_name ? option->value_name : "");

		for (char *at = usage; (at = strchr(at, '_'));)
			*at = '-';
		fprintf(to, "  --%-20s %s\n", usage, option->help);
	}
}
