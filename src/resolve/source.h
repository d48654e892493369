/* An open file that may be part of a DSO. A counted object, immutable once the gate has it. */
#pragma once

#include "format/elf_probe.h"
#include "host/process.h"
#include "resolve/symfs.h"

enum location {
	NOWHERE, /* an archive's member, a download: `path` only describes it */
	IN_ROOT,
	ON_HOST,
	IN_PROCESS_ROOT,
};

/* The root for paths IN_ROOT or ON_HOST, as host/open.h takes it. The request owns it. */
int location_root(struct request *request, enum location location);

struct source {
	struct blob *blob;
	struct elf_probe probe;
	const char *layer;
	enum location location;
	char *path;
	char *origin;		 /* the path that it stands for, if that is known */
	struct process *process; /* the one that it was reached through, or NULL */
	bool was_mapped;	 /* it was taken from a process, now or earlier */
	/* The original's, even in a copy. */
	uint64_t inode;
	struct timespec mtime;
	/* For kallsyms: the module that is meant, or NULL, and that module's address. */
	char *module;
	uint64_t module_base;
};

/* Keeps a reference to the blob. The source says nothing about the content yet. */
struct source *source_new(struct blob *blob, enum location location, const char *path);
/* Reads its headers, first unpacking it if it is a compressed ELF file. */
int source_probe(struct source *source, struct store *store);
/* Takes it as kallsyms text of the kernel with that id, which may be NULL. */
int source_assume_kallsyms(struct source *source, const char *id);

bool source_has(const struct source *source, unsigned features);
/* The best kind that it has: "symtab", "dynsym" and so on, or "none". */
const char *source_kind_of_symbols(const struct source *source);
/* All the kinds that these features stand for, best first. */
void symbol_kinds(unsigned features, strings_t *kinds);
char *source_show_path(const struct source *source, const struct request *request);
/* Its bytes in a form that may be held for long: a process's file is copied. */
int source_bytes(const struct source *source, struct store *store, struct blob **out);
/* The same with no section compressed. */
int source_inflated(const struct source *source, struct store *store, struct blob **out);
