/* Changing a few bytes of an ELF file on its way out. For one thread. */
#pragma once

#include "format/elf_layout.h"
#include "store/blob.h"

/* The blob stays the real file, with passthrough, until it is first patched. */
struct shaping {
	const struct elf_layout *layout;
	struct blob *blob;
	bool patched;
};

void shaping_patch(struct shaping *shaping, uint64_t offset, const struct buf *bytes);
/* `old` is one of the layout's own. */
void shaping_set_section(struct shaping *shaping, const struct elf_section *old,
			 const struct elf_section *new);
/* The new bytes go at the end of the file. */
void shaping_set_contents(struct shaping *shaping, const struct elf_section *section,
			  struct span contents);

/* shaping_alone.c: for a debug file that perf will use with no image beside it. */
struct dso;
/* Returns whether it could be done. */
bool shaping_repair_offsets(struct shaping *shaping, struct dso *dso);
int shaping_give_sizes(struct shaping *shaping, struct dso *dso);
