/*
 * libfuse before 3.17 never asks for parallel lookups, without which one slow name blocks its whole
 * directory, and knows nothing of passthrough. Both are a few bits in two replies, which are set
 * here on their way to the kernel. The same code serves every version.
 */
#include <linux/fuse.h>
#include <sys/ioctl.h>
#include <sys/uio.h>
#include <unistd.h>

#include "fuse/server.h"

/* From Linux 6.9, and so missing from older headers. */
#define INIT_EXTENDED (1u << 30)
#define INIT2_PASSTHROUGH (1u << (37 - 32))
#define OPEN_PASSTHROUGH (1u << 7)
#define BACKING_OPEN _IOW(229, 1, struct backing_map)
#define BACKING_CLOSE _IOW(229, 2, uint32_t)
/* Lets a backing file be on overlayfs. */
#define STACK_DEPTH 2
/* For less, registering a backing file costs more than it saves. */
#define WORTH_BACKING (64 * KIB)

struct backing_map {
	int32_t fd;
	uint32_t flags;
	uint64_t padding;
};

/* The messages, as arrays of 32-bit words. */
enum {
	INIT_FLAGS = 3,
	INIT_IN_FLAGS2 = 4,
	INIT_OUT_FLAGS2 = 8,
	INIT_OUT_STACK_DEPTH = 9
};
enum {
	OPEN_OUT_FLAGS = 2,
	OPEN_OUT_BACKING = 3
};

static __thread int backing_to_send;

static ssize_t read_request(int fd, void *buffer, size_t size, void *mount)
{
	struct wire *wire = &((struct mount *)mount)->wire;
	ssize_t got = read(fd, buffer, size);
	const struct fuse_in_header *header = buffer;
	const uint32_t *words = (const uint32_t *)(header + 1);

	if (got >= (ssize_t)(sizeof(*header) + sizeof(*words) * (INIT_FLAGS + 1)) &&
	    header->opcode == FUSE_INIT) {
		wire->init_request = header->unique;
		wire->passthrough = words[INIT_FLAGS] & INIT_EXTENDED &&
				    words[INIT_IN_FLAGS2] & INIT2_PASSTHROUGH && geteuid() == 0;
	}
	return got;
}

static void amend_init(const struct wire *wire, uint32_t *words)
{
	words[INIT_FLAGS] |= FUSE_PARALLEL_DIROPS;
	if (!wire->passthrough)
		return;
	words[INIT_FLAGS] |= INIT_EXTENDED;
	words[INIT_OUT_FLAGS2] |= INIT2_PASSTHROUGH;
	words[INIT_OUT_STACK_DEPTH] = STACK_DEPTH;
}

static ssize_t write_reply(int fd, struct iovec *parts, int count, void *mount)
{
	struct wire *wire = &((struct mount *)mount)->wire;
	const struct fuse_out_header *header = parts[0].iov_base;
	uint32_t *words = count > 1 ? parts[1].iov_base : NULL;

	if (words && wire->init_request && header->unique == wire->init_request) {
		if (parts[1].iov_len > INIT_OUT_STACK_DEPTH * sizeof(*words))
			amend_init(wire, words);
		wire->init_request = 0;
	} else if (words && backing_to_send) {
		words[OPEN_OUT_FLAGS] |= OPEN_PASSTHROUGH;
		words[OPEN_OUT_BACKING] = backing_to_send;
	}
	return writev(fd, parts, count);
}

int wire_attach(struct mount *mount)
{
	static const struct fuse_custom_io hooks = {.writev = write_reply, .read = read_request};

	mount->wire.fd = fuse_session_fd(mount->session);
	return fuse_session_custom_io(mount->session, &hooks, mount->wire.fd);
}

int wire_back_with(struct wire *wire, const struct blob *blob)
{
	if (!wire->passthrough || blob->fd < 0 || blob->size < WORTH_BACKING)
		return 0;
	AS_OWNER();
	int backing = ioctl(wire->fd, BACKING_OPEN, &(struct backing_map){.fd = blob->fd});

	return MAX(backing, 0);
}

void wire_unback(struct wire *wire, int backing)
{
	if (!backing)
		return;
	AS_OWNER();
	ioctl(wire->fd, BACKING_CLOSE, &(uint32_t){backing});
}

int wire_reply_open(fuse_req_t request, struct fuse_file_info *file, int backing)
{
	/* An inode's content never changes, but the kernel refuses this flag with passthrough. */
	file->keep_cache = !backing;
	file->noflush = true;
	backing_to_send = backing;
	int error = fuse_reply_open(request, file);

	backing_to_send = 0;
	return error;
}
