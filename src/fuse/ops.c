/* FUSE requests, in terms of the tree. */
#include <unistd.h>

#include "fuse/server.h"
#include "util/log.h"

#define ENTRY_SECONDS 1.0
#define ATTRIBUTE_SECONDS 3600.0

static void *handle_of(const struct fuse_file_info *file)
{
	return (void *)(uintptr_t)file->fh;
}

static void on_init(void *context, struct fuse_conn_info *connection)
{
	struct mount *mount = context;

	connection->want |= connection->capable & FUSE_CAP_SPLICE_WRITE;
	connection->want &= ~(FUSE_CAP_SPLICE_READ | FUSE_CAP_AUTO_INVAL_DATA);
	connection->max_read = mount->max_read;
	fuse_apply_conn_info_opts(mount->connection, connection);
}

static void on_lookup(fuse_req_t request, fuse_ino_t parent_id, const char *name)
{
	struct mount *mount = fuse_req_userdata(request);
	auto_unref struct inode *parent = inodes_get(&mount->inodes, parent_id);
	struct fuse_entry_param reply = {.attr_timeout = ATTRIBUTE_SECONDS};
	auto_entry struct entry entry = {0};
	auto_call struct call call;
	int error = call_begin(&call, request);

	call.request.may_promise = true;
	if (!error)
		error = parent ? tree_lookup(&call.request, parent->node, name, &entry) : -ESTALE;
	log_debug("%s/%s: %s", parent ? node_path(parent->node) : "?", name,
		  error ? fail_reason(error) : "found");
	if (!mount->shared && !entry.live && parent && !parent->live)
		reply.entry_timeout = ENTRY_SECONDS;
	if (error && (error != -ENOENT || !parent || !(reply.entry_timeout > 0))) {
		call_fail(&call, error);
		return;
	}
	if (!(request = call_claim(&call)))
		return;
	if (!error) /* with no inode, the reply has the kernel remember the absence */
		inodes_enter(&mount->inodes, parent, &entry, &reply);
	if (fuse_reply_entry(request, &reply) && !error)
		inodes_forget(&mount->inodes, reply.ino, 1);
}

static void on_forget(fuse_req_t request, fuse_ino_t id, uint64_t count)
{
	inodes_forget(&((struct mount *)fuse_req_userdata(request))->inodes, id, count);
	fuse_reply_none(request);
}

static void on_getattr(fuse_req_t request, fuse_ino_t id, UNUSED struct fuse_file_info *file)
{
	struct mount *mount = fuse_req_userdata(request);
	auto_unref struct inode *inode = inodes_get(&mount->inodes, id);

	if (!inode) {
		fuse_reply_err(request, ESTALE);
		return;
	}
	struct stat status = inodes_status(&mount->inodes, inode);

	fuse_reply_attr(request, &status, ATTRIBUTE_SECONDS);
}

static void on_readlink(fuse_req_t request, fuse_ino_t id)
{
	struct mount *mount = fuse_req_userdata(request);
	auto_unref struct inode *inode = inodes_get(&mount->inodes, id);

	if (inode && inode->link)
		fuse_reply_readlink(request, inode->link->data);
	else
		fuse_reply_err(request, inode ? EINVAL : ESTALE);
}

/* ESTALE has the kernel look the name up again, and so find the new content under a new inode. */
static int read_again(struct call *call, const struct inode *inode, bool may_promise,
		      struct blob **out)
{
	int error = tree_read(&call->request, inode->node, may_promise, out);

	return error == -ENOENT || (!error && !streq((*out)->identity, inode->identity)) ? -ESTALE
											 : error;
}

static struct blob *open_content(struct inode *inode)
{
	LOCK_SCOPE(&inode->opening);
	return object_ref(inode->content);
}

static int find_content(struct call *call, struct inode *inode, struct blob **out)
{
	if (!inode || !streq(inode->realm, caller_realm()))
		return -ESTALE;
	if ((*out = inodes_parked(&call->mount->inodes, inode)))
		return 0;
	int error = read_again(call, inode, true, out);

	if (error || !(*out)->is_promise)
		return error;
	object_unref(*out);
	return (*out = open_content(inode)) ? 0 : read_again(call, inode, false, out);
}

/*
 * A promised file has had size 1, since tar and its like never read one of size 0. Storing the last
 * page gives the kernel the true size even for mmap and sendfile, which ask for no attributes.
 */
static void announce_size(struct mount *mount, const struct inode *inode, const struct blob *blob)
{
	uint64_t page = getpagesize(), start = blob->size ? (blob->size - 1) / page * page : 0;
	auto_free char *bytes = mem_new(page, 1);
	struct fuse_bufvec tail = FUSE_BUFVEC_INIT(blob->size - start);

	tail.buf[0].mem = bytes;
	fuse_lowlevel_notify_inval_inode(mount->session, inode->id, -1, 0);
	if (blob->size && blob_read(blob, bytes, page, start) > 0)
		fuse_lowlevel_notify_store(mount->session, inode->id, (off_t)start, &tail,
					   FUSE_BUF_NO_SPLICE);
}

/* Returns the backing id, which all of an inode's readers have to share. */
static int add_reader(struct mount *mount, struct inode *inode, struct blob *blob)
{
	LOCK_SCOPE(&inode->opening);

	if (!inode->readers++) {
		inode->content = object_ref(blob);
		inode->backing = wire_back_with(&mount->wire, blob);
		if (inodes_set_size(&mount->inodes, inode, blob->size))
			announce_size(mount, inode, blob);
	}
	inodes_count_handle(&mount->inodes, object_ref(inode), +1);
	return inode->backing;
}

static void remove_reader(struct mount *mount, struct inode *inode)
{
	UNUSED auto_unref struct inode *held = inode;
	LOCK_SCOPE(&inode->opening);

	inodes_count_handle(&mount->inodes, inode, -1);
	if (--inode->readers)
		return;
	wire_unback(&mount->wire, inode->backing);
	object_unref(take(inode->content));
}

static void on_open(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	struct mount *mount = fuse_req_userdata(request);
	auto_unref struct inode *inode = inodes_get(&mount->inodes, id);
	auto_unref struct blob *blob = NULL;
	auto_call struct call call;
	int error = call_begin(&call, request);

	if (error || (error = find_content(&call, inode, &blob))) {
		call_fail(&call, error);
		return;
	}
	int backing = add_reader(mount, inode, blob);

	file->fh = (uintptr_t)inode;
	if (!(request = call_claim(&call)) || wire_reply_open(request, file, backing))
		remove_reader(mount, inode);
}

static void on_read(fuse_req_t request, UNUSED fuse_ino_t id, size_t size, off_t offset,
		    struct fuse_file_info *file)
{
	auto_unref struct blob *blob = open_content(handle_of(file));

	size = MIN(size, blob->size - MIN((uint64_t)offset, blob->size));
	/* A file in memory cannot stall, so it can be spliced with the request already claimed. */
	if (blob->in_memory && blob->fd >= 0) {
		struct fuse_bufvec data = FUSE_BUFVEC_INIT(size);

		data.buf[0].flags = FUSE_BUF_IS_FD | FUSE_BUF_FD_SEEK;
		data.buf[0].fd = blob->fd;
		data.buf[0].pos = offset;
		fuse_reply_data(request, &data, 0);
		return;
	}
	auto_free char *bytes = mem_resize(NULL, size, 1);
	auto_call struct call call;

	call_begin(&call, request); /* the open was the permission check */
	ssize_t got = blob_read(blob, bytes, size, offset);

	if (got < 0)
		call_fail(&call, (int)got);
	else if ((request = call_claim(&call)))
		fuse_reply_buf(request, bytes, got);
}

static void on_release(fuse_req_t request, UNUSED fuse_ino_t id, struct fuse_file_info *file)
{
	remove_reader(fuse_req_userdata(request), handle_of(file));
	fuse_reply_err(request, 0);
}

/* Each open directory has a snapshot of its own. */
struct directory {
	struct inode *inode;
	names_t names;
};

static void directory_close(struct mount *mount, struct directory *directory)
{
	inodes_count_handle(&mount->inodes, directory->inode, -1);
	object_unref(directory->inode);
	names_free(&directory->names);
	free(directory);
}

static void on_opendir(fuse_req_t request, fuse_ino_t id, struct fuse_file_info *file)
{
	struct mount *mount = fuse_req_userdata(request);
	auto_unref struct inode *inode = inodes_get(&mount->inodes, id);
	auto_names names_t names = {0};
	auto_call struct call call;
	int error = call_begin(&call, request);

	if (error || (error = inode ? tree_list(&call.request, inode->node, &names) : -ESTALE)) {
		call_fail(&call, error);
		return;
	}
	struct directory *directory = mem_new(1, sizeof(*directory));

	*directory = (struct directory){object_ref(inode), names};
	names = (names_t){0};
	inodes_count_handle(&mount->inodes, inode, +1);
	file->fh = (uintptr_t)directory;
	if (!(request = call_claim(&call)) || fuse_reply_open(request, file))
		directory_close(mount, directory);
}

static void on_readdir(fuse_req_t request, UNUSED fuse_ino_t id, size_t size, off_t offset,
		       struct fuse_file_info *file)
{
	const names_t *names = &((struct directory *)handle_of(file))->names;
	auto_free char *entries = mem_resize(NULL, size, 1);
	size_t used = 0;

	for (size_t i = offset; i < names->count + 2; i++) {
		const char *name = i < 2 ? (i ? ".." : ".") : names->items[i - 2].text;
		struct stat status = {.st_ino = UINT32_MAX, /* FUSE's "unknown" */
				      .st_mode = i < 2 ? S_IFDIR : names->items[i - 2].type};
		size_t needed = fuse_add_direntry(request, entries + used, size - used, name,
						  &status, (off_t)i + 1);

		if (needed > size - used)
			break;
		used += needed;
	}
	fuse_reply_buf(request, entries, used);
}

static void on_releasedir(fuse_req_t request, UNUSED fuse_ino_t id, struct fuse_file_info *file)
{
	directory_close(fuse_req_userdata(request), handle_of(file));
	fuse_reply_err(request, 0);
}

const struct fuse_lowlevel_ops server_operations = {
	.init = on_init,
	.lookup = on_lookup,
	.forget = on_forget,
	.getattr = on_getattr,
	.readlink = on_readlink,
	.open = on_open,
	.read = on_read,
	.release = on_release,
	.opendir = on_opendir,
	.readdir = on_readdir,
	.releasedir = on_releasedir,
};
