#include "host/caller.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "util/buf.h"

/* glibc's wrappers change every thread. Some 32-bit machines have two generations of the calls. */
#ifdef SYS_setresuid32
#define CALL(name, ...) syscall(SYS_##name##32, __VA_ARGS__)
#else
#define CALL(name, ...) syscall(SYS_##name, __VA_ARGS__)
#endif

static __thread const struct caller *current;
static __thread struct buf realm;
static __thread VEC(gid_t) own_groups;

bool caller_is_trusted(uid_t uid)
{
	return uid == 0 || uid == getuid();
}

static void become_owner(void)
{
	if (CALL(setresuid, -1, getuid(), -1) || CALL(setresgid, -1, getgid(), -1) ||
	    CALL(setgroups, own_groups.count, own_groups.items))
		abort(); /* carrying on as someone else is worse than stopping */
	free(take(own_groups.items));
	buf_free(&realm);
	current = NULL;
}

/* Only the effective ids change: with the real ones too, the caller could signal the daemon. */
int caller_enter(const struct caller *caller)
{
	if (caller_is_trusted(caller->uid))
		return 0;
	int count = getgroups(0, NULL);

	if (getuid() != 0 || count < 0)
		return -EACCES;
	own_groups.items = mem_new(count, sizeof(gid_t));
	own_groups.count = MAX(getgroups(count, own_groups.items), 0);
	if (CALL(setgroups, caller->groups.count, caller->groups.items)) {
		free(take(own_groups.items));
		return -EACCES;
	}
	if (CALL(setresgid, -1, caller->gid, -1) || CALL(setresuid, -1, caller->uid, -1)) {
		become_owner();
		return -EACCES;
	}
	current = caller;
	buf_printf(&realm, "%u:%u", caller->uid, caller->gid);
	vec_each(group, &caller->groups)
		buf_printf(&realm, ",%u", *group);
	return 0;
}

void caller_leave(void)
{
	if (current)
		become_owner();
}

bool caller_is_guest(void)
{
	return current != NULL;
}

const char *caller_realm(void)
{
	return buf_text(&realm);
}

const struct caller *caller_suspend(void)
{
	const struct caller *caller = current;

	caller_leave();
	return caller;
}

void caller_resume(const struct caller **caller)
{
	if (*caller && caller_enter(*caller))
		abort();
}
