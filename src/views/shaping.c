#include "views/shaping.h"

void shaping_patch(struct shaping *shaping, uint64_t offset, const struct buf *bytes)
{
	if (!shaping->patched) {
		auto_unref struct blob *real = shaping->blob;

		shaping->blob = blob_slice(real, 0, real->size);
		shaping->patched = true;
	}
	blob_patch(shaping->blob, offset, bytes->data, bytes->size);
}

void shaping_set_section(struct shaping *shaping, const struct elf_section *old,
			 const struct elf_section *new)
{
	auto_buf struct buf header = {0};

	elf_section_encode(shaping->layout, new, &header);
	shaping_patch(shaping, elf_section_position(shaping->layout, old), &header);
}

void shaping_set_contents(struct shaping *shaping, const struct elf_section *section,
			  struct span contents)
{
	struct elf_section moved = *section;

	moved.offset = round_up(shaping->blob->size, 8);
	moved.size = contents.size;
	if (moved.type == SHT_SYMTAB)
		moved.info = 1; /* where its local symbols end */
	shaping_patch(shaping, moved.offset,
		      &(struct buf){(char *)contents.data, contents.size, 0});
	shaping_set_section(shaping, section, &moved);
}
