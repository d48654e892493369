/* Directories that are a table of views, whatever their subject. */
#include "tree/node.h"

int node_open_dso(struct request *request, const struct node *node, bool explain, struct dso *dso)
{
	auto_unref struct process *process = NULL;

	*dso = (struct dso){0};
	if (!node->pid) {
		dso_open(request, node->key, node->text, explain, dso);
		return 0;
	}
	int error = process_open(node->pid, node->start_time, &process);

	return error ? error
		     : process_dso_open(&(struct subject){request, NULL, process}, node->text,
					explain, dso);
}

static int make(struct request *request, const struct node *dir, const struct view *view,
		const char *argument, struct blob **out)
{
	auto_unref struct process *process = NULL;
	struct subject subject = {.request = request};
	auto_dso struct dso dso = {0};
	int error = 0;

	if (dir->text) {
		error = node_open_dso(request, dir, view->explains, subject.dso = &dso);
		if (!error && !view->explains)
			error = dso_has_anything(&dso);
	} else if (dir->pid) {
		error = process_open(dir->pid, dir->start_time, &process);
		subject.process = process;
	}
	bool may_promise = request->may_promise, offline = request->offline;

	request->may_promise &= view->timing == MADE_AT_OPEN;
	request->offline |= view->offline;
	if (!error)
		error = view->make(&subject, argument, out);
	request->may_promise = may_promise;
	request->offline = offline;
	return error;
}

static int set_made(struct request *request, const struct node *dir, const struct view *view,
		    const char *name, const char *argument, struct entry *out)
{
	struct blob *blob = NULL;
	int error = make(request, dir, view, argument, &blob);

	if (error)
		return error;
	entry_set_file(out, dir, name, blob);
	out->live = view->timing == LIVE || dir->pid;
	return 0;
}

static LOOKUP(argument_lookup)
{
	bool is_path = dir->view->argument == PATH_ARGUMENT;
	auto_free char *argument =
		is_path ? str_format("%s/%s", dir->argument, name) : str_copy(name);
	int error = set_made(request, dir, dir->view, name, argument, out);

	if (error != -EISDIR)
		return error;
	struct node *deeper = entry_set_dir(out, dir, name, argument_lookup, NULL);

	free(deeper->argument);
	deeper->argument = take(argument);
	return 0;
}

int views_lookup(struct request *request, const struct node *dir, const struct view *const *views,
		 const char *name, struct entry *out)
{
	while (*views && !streq((*views)->name, name))
		views++;
	if (!*views)
		return -ENOENT;
	if ((*views)->argument == NO_ARGUMENT)
		return set_made(request, dir, *views, name, NULL, out);
	struct node *node = entry_set_dir(out, dir, name, argument_lookup, NULL);

	node->view = *views;
	node->argument = str_copy("");
	return 0;
}

void views_list(const struct view *const *views, names_t *names)
{
	for (; *views; views++)
		names_add(names, (*views)->name,
			  (*views)->argument == NO_ARGUMENT ? S_IFREG : S_IFDIR);
}
