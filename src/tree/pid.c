/* pid/. A node remembers when its process started, so a reused pid never answers for it. */
#include "tree/node.h"

#define DSO_DIR "dso"

static LOOKUP(process_dsos_lookup)
{
	struct node *node = entry_set_dso(out, dir, name, BY_NAME, name);
	auto_dso struct dso dso;

	out->live = true;
	return node_open_dso(request, node, false, &dso);
}

static LIST(process_dsos_list)
{
	auto_unref struct process *process = NULL;
	auto_strings strings_t found = {0};
	int error = process_open(dir->pid, dir->start_time, &process);

	if (!error)
		error = process_dso_names(&(struct subject){request, NULL, process}, &found);
	vec_each(name, &found)
		names_add(names, *name, S_IFDIR);
	return error;
}

static LOOKUP(process_lookup)
{
	if (!streq(name, DSO_DIR))
		return views_lookup(request, dir, process_views, name, out);
	entry_set_dir(out, dir, name, process_dsos_lookup, process_dsos_list);
	return 0;
}

static LIST(process_list_entries)
{
	auto_unref struct process *process = NULL;

	views_list(process_views, names);
	names_add(names, DSO_DIR, S_IFDIR);
	return process_open(dir->pid, dir->start_time, &process);
}

/* Kernel threads and zombies have nothing to show, and another user's process is not ours to. */
static int open_readable(const char *name, struct process **out)
{
	uint64_t pid;

	if (*name == '0' || !span_decimal(span_of(name), &pid) || pid > INT32_MAX)
		return -ENOENT;
	int error = process_open((pid_t)pid, 0, out);
	auto_close int maps = error ? -1 : openat((*out)->dir, "maps", O_RDONLY | O_CLOEXEC);

	if (!error && maps < 0)
		return errno == ESRCH ? -ENOENT : last_error();
	return error || process_is_alive(*out) ? error : -ENOENT;
}

LOOKUP(pids_lookup)
{
	auto_unref struct process *process = NULL;
	pid_t caller = streq(name, "self") ? thread_process(request->thread) : 0;
	int error = caller ? entry_set_link(out, dir, name, "%d", caller)
			   : open_readable(name, &process);

	if (!error && !caller) {
		struct node *node =
			entry_set_dir(out, dir, name, process_lookup, process_list_entries);

		node->pid = process->pid;
		node->start_time = process->start_time;
	}
	out->live = true;
	return error;
}

LIST(pids_list)
{
	auto_strings strings_t pids = {0};

	process_list(&pids);
	names_add(names, "self", S_IFLNK);
	vec_each(pid, &pids) {
		auto_unref struct process *process = NULL;

		if (!open_readable(*pid, &process))
			names_add(names, *pid, S_IFDIR);
	}
	return 0;
}
