#include "format/message.h"

#include <sys/socket.h>
#include <unistd.h>

#define MAX_TEXT (256 * MIB)

/* Both ends are the same program, so this goes as it lies in memory. */
struct envelope {
	uint32_t kind;
	int32_t error;
	uint64_t numbers[2];
	uint32_t slots; /* a bit for each descriptor that comes along */
	uint32_t size;
};

union control {
	struct cmsghdr header;
	char space[CMSG_SPACE(SLOTS * sizeof(int))];
};

struct message message_new(enum message_kind kind)
{
	struct message message = {.kind = kind};

	for (int i = 0; i < SLOTS; i++)
		message.fds[i] = -1;
	return message;
}

void message_free(struct message *message)
{
	for (int i = 0; i < SLOTS; i++)
		close_at(&message->fds[i]);
	buf_free(&message->text);
	*message = message_new(MESSAGE_DONE);
}

int message_send(int socket, const struct message *message)
{
	struct envelope envelope = {message->kind,
				    message->error,
				    {message->numbers[0], message->numbers[1]},
				    0,
				    message->text.size};
	struct iovec parts[] = {{&envelope, sizeof(envelope)}, {message->text.data, envelope.size}};
	struct msghdr header = {.msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts)};
	union control control;
	size_t used = 0;

	memset(&control, 0, sizeof(control));
	for (int i = 0; i < SLOTS; i++) {
		if (message->fds[i] < 0)
			continue;
		envelope.slots |= 1u << i;
		memcpy(CMSG_DATA(&control.header) + used, &message->fds[i], sizeof(int));
		used += sizeof(int);
	}
	if (used) {
		control.header.cmsg_len = CMSG_LEN(used);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		header.msg_control = &control;
		header.msg_controllen = CMSG_SPACE(used);
	}
	while (parts[0].iov_len + parts[1].iov_len) {
		ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL));

		if (sent < 0)
			return errno == ECONNRESET ? -EPIPE : last_error();
		for (struct iovec *part = parts; sent && part < parts + ARRAY_SIZE(parts); part++) {
			size_t step = MIN((size_t)sent, part->iov_len);

			*part = (struct iovec){(char *)part->iov_base + step, part->iov_len - step};
			sent -= (ssize_t)step;
		}
		header.msg_control = NULL;
		header.msg_controllen = 0;
	}
	return 0;
}

/* Descriptors that come with the bytes are appended to `fds`, which has room for SLOTS. */
static int receive(int socket, void *into, size_t size, int *fds, size_t *count)
{
	for (size_t done = 0; done < size;) {
		struct iovec part = {(char *)into + done, size - done};
		union control control;
		struct msghdr header = {.msg_iov = &part,
					.msg_iovlen = 1,
					.msg_control = &control,
					.msg_controllen = sizeof(control)};
		ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &header, MSG_CMSG_CLOEXEC));

		if (got <= 0)
			return !got || errno == ECONNRESET ? -EPIPE : last_error();
		done += got;
		if (!CMSG_FIRSTHDR(&header) || control.header.cmsg_type != SCM_RIGHTS)
			continue;
		for (size_t at = 0; CMSG_LEN(at) < control.header.cmsg_len; at += sizeof(int)) {
			auto_close int fd;

			memcpy(&fd, CMSG_DATA(&control.header) + at, sizeof(fd));
			if (*count < SLOTS)
				fds[(*count)++] = take_fd(&fd);
		}
	}
	return 0;
}

int message_receive(int socket, struct message *message)
{
	struct envelope envelope = {0};
	size_t count = 0, used = 0;
	int fds[SLOTS];

	message_free(message);
	int error = receive(socket, &envelope, sizeof(envelope), fds, &count);

	if (!error &&
	    (envelope.size > MAX_TEXT || envelope.error > 0 || envelope.error < -EHWPOISON))
		error = -EPROTO;
	if (!error)
		error = receive(socket, buf_reserve(&message->text, envelope.size), envelope.size,
				fds, &count);
	for (int i = 0; !error && i < SLOTS; i++) {
		if (!(envelope.slots & 1u << i))
			continue;
		if (used == count)
			error = -EMFILE;
		else
			message->fds[i] = fds[used++];
	}
	while (used < count)
		close(fds[used++]);
	if (error)
		return error;
	buf_grow(&message->text, envelope.size);
	message->kind = envelope.kind;
	message->error = envelope.error;
	memcpy(message->numbers, envelope.numbers, sizeof(message->numbers));
	return 0;
}
