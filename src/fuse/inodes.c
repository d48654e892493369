#include <time.h>
#include <unistd.h>

#include "fuse/server.h"
#include "util/clock.h"

#define PARKED_MS 1000
#define FEWEST_INODES 2048
#define MOST_INODES 16384

static void inode_destroy(void *self)
{
	struct inode *inode = self;

	object_unref(inode->node);
	object_unref(inode->link);
	free(inode->key);
	free(inode->identity);
	free(inode->realm);
}

static char *id_key(fuse_ino_t id)
{
	return str_format("%" PRIx64, id);
}

static struct inode *find(const struct inodes *inodes, fuse_ino_t id)
{
	auto_free char *key = id_key(id);

	return map_get(&inodes->by_id, key);
}

static struct inode *add(struct inodes *inodes, const char *key, const struct entry *entry)
{
	struct inode *inode = object_new(sizeof(*inode), inode_destroy);
	const struct blob *blob = entry->blob;
	/* tar takes a live file whose number changes for one that was replaced. */
	auto_free char *numbered = str_format("%s %s", node_path(entry->node),
					      blob && !entry->live ? blob->identity : "");
	auto_free char *id = id_key(inode->id = ++inodes->last_id);
	struct timespec mtime = blob ? blob->mtime : (struct timespec){time(NULL), 0};

	inode->key = str_copy(key);
	inode->node = object_ref(entry->node);
	inode->identity = blob ? str_copy(blob->identity) : NULL;
	inode->realm = str_copy(caller_realm());
	inode->link = entry->type == S_IFLNK ? object_ref(blob) : NULL;
	inode->live = entry->live;
	inode->status = (struct stat){
		.st_ino = hash_bytes(numbered, strlen(numbered)) >> 1 | 2,
		.st_mode = entry->type | (entry->type == S_IFREG   ? 0444
					  : entry->type == S_IFDIR ? 0555
								   : 0777),
		/* For a directory too, which tells find not to count on it. */
		.st_nlink = 1,
		.st_uid = getuid(),
		.st_gid = getgid(),
		.st_size = blob ? (off_t)blob->size : 0,
		.st_atim = mtime,
		.st_mtim = mtime,
		.st_ctim = mtime,
	};
	pthread_mutex_init(&inode->opening, NULL);
	map_put(&inodes->by_key, key, inode);
	map_put(&inodes->by_id, id, inode);
	TAILQ_INSERT_TAIL(&inodes->use, inode, use);
	return inode;
}

static void unpark(struct inodes *inodes, struct inode *inode)
{
	if (inode->parked)
		TAILQ_REMOVE(&inodes->parking, inode, parking);
	object_unref(take(inode->parked));
}

static void drop(struct inodes *inodes, struct inode *inode)
{
	auto_free char *id = id_key(inode->id);

	unpark(inodes, inode);
	map_remove(&inodes->by_key, inode->key);
	map_remove(&inodes->by_id, id);
	TAILQ_REMOVE(&inodes->use, inode, use);
	object_unref(inode);
}

static void touch(struct inodes *inodes, struct inode *inode)
{
	TAILQ_REMOVE(&inodes->use, inode, use);
	TAILQ_INSERT_TAIL(&inodes->use, inode, use);
}

void inodes_init(struct inodes *inodes, uint64_t memory)
{
	auto_entry struct entry root = {.node = tree_root(), .type = S_IFDIR};

	*inodes =
		(struct inodes){.lock = PTHREAD_MUTEX_INITIALIZER,
				.limit = MIN(MAX(memory / (4 * KIB), FEWEST_INODES), MOST_INODES)};
	TAILQ_INIT(&inodes->use);
	TAILQ_INIT(&inodes->parking);
	add(inodes, "", &root)->handles = 1;
}

struct inode *inodes_get(struct inodes *inodes, fuse_ino_t id)
{
	LOCK_SCOPE(&inodes->lock);
	struct inode *inode = find(inodes, id);

	if (inode)
		touch(inodes, inode);
	return object_ref(inode);
}

/* The kernel forgets only under memory pressure, and asking it to can deadlock. So we go first. */
static void evict(struct inodes *inodes)
{
	for (size_t tries = inodes->by_id.count; tries && inodes->by_id.count >= inodes->limit;
	     tries--) {
		struct inode *oldest = TAILQ_FIRST(&inodes->use);

		if (oldest->handles)
			touch(inodes, oldest);
		else
			drop(inodes, oldest);
	}
}

static struct stat status_of(const struct inode *inode)
{
	struct stat status = inode->status;

	status.st_blocks = (status.st_size + 511) / 512;
	status.st_blksize = 128 * KIB;
	return status;
}

void inodes_enter(struct inodes *inodes, const struct inode *parent, const struct entry *entry,
		  struct fuse_entry_param *reply)
{
	/* Users do not share a file's inode, and so not its pages either. */
	auto_free char *key = str_format(
		"%" PRIx64 " %" PRIx64 " %s %s %s", parent->id, node_generation(entry->node),
		entry->blob ? caller_realm() : "", entry->blob ? entry->blob->identity : "",
		strrchr(node_path(entry->node), '/'));
	LOCK_SCOPE(&inodes->lock);

	evict(inodes);
	struct inode *inode = map_get(&inodes->by_key, key);

	if (!inode)
		inode = add(inodes, key, entry);
	touch(inodes, inode);
	inode->lookups++;
	if (entry->live && entry->type == S_IFREG && entry->blob && entry->blob->in_memory) {
		unpark(inodes, inode);
		inode->parked = object_ref(entry->blob);
		inode->parked_at = clock_ms();
		TAILQ_INSERT_TAIL(&inodes->parking, inode, parking);
	}
	reply->ino = inode->id;
	reply->attr = status_of(inode);
}

void inodes_forget(struct inodes *inodes, fuse_ino_t id, uint64_t count)
{
	LOCK_SCOPE(&inodes->lock);
	struct inode *inode = find(inodes, id);

	if (inode && id != FUSE_ROOT_ID && !(inode->lookups -= MIN(count, inode->lookups)))
		drop(inodes, inode);
}

void inodes_count_handle(struct inodes *inodes, struct inode *inode, int change)
{
	LOCK_SCOPE(&inodes->lock);
	inode->handles += change;
}

struct stat inodes_status(struct inodes *inodes, const struct inode *inode)
{
	LOCK_SCOPE(&inodes->lock);
	return status_of(inode);
}

bool inodes_set_size(struct inodes *inodes, struct inode *inode, uint64_t size)
{
	LOCK_SCOPE(&inodes->lock);
	bool news = (uint64_t)inode->status.st_size != size;

	inode->status.st_size = (off_t)size;
	return news;
}

struct blob *inodes_parked(struct inodes *inodes, const struct inode *inode)
{
	LOCK_SCOPE(&inodes->lock);
	return object_ref(inode->parked);
}

bool inodes_sweep(struct inodes *inodes)
{
	LOCK_SCOPE(&inodes->lock);
	struct inode *oldest;

	while ((oldest = TAILQ_FIRST(&inodes->parking)) &&
	       clock_ms() - oldest->parked_at > PARKED_MS)
		unpark(inodes, oldest);
	return oldest != NULL;
}
