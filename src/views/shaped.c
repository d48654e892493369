#include "views/shaped.h"

#include "format/build_id.h"
#include "host/caller.h"
#include "resolve/recordings.h"
#include "views/tables.h"

/* Added to the offset of data that cannot be placed, so that no sample falls in it. */
#define OUT_OF_THE_WAY GIB

/* A source's bytes on their way out. It stays the real file, with passthrough, until it is patched.
 */
struct shaping {
	const struct elf_layout *layout;
	struct blob *blob;
	bool patched;
};

static void patch(struct shaping *shaping, uint64_t offset, const struct buf *bytes)
{
	if (!shaping->patched) {
		auto_unref struct blob *real = shaping->blob;

		shaping->blob = blob_slice(real, 0, real->size);
		shaping->patched = true;
	}
	blob_patch(shaping->blob, offset, bytes->data, bytes->size);
}

static void replace_section(struct shaping *shaping, const struct elf_section *old,
			    const struct elf_section *new)
{
	auto_buf struct buf header = {0};

	elf_section_encode(shaping->layout, new, &header);
	patch(shaping, elf_section_position(shaping->layout, old), &header);
}

/* The new bytes go at the end of the file. */
static void replace_contents(struct shaping *shaping, const struct elf_section *section,
			     struct span contents)
{
	struct elf_section moved = *section;

	moved.offset = round_up(shaping->blob->size, 8);
	moved.size = contents.size;
	if (moved.type == SHT_SYMTAB)
		moved.info = 1; /* where its local symbols end */
	patch(shaping, moved.offset, &(struct buf){(char *)contents.data, contents.size, 0});
	replace_section(shaping, section, &moved);
}

/* Its name loses the dot. */
static void hide_symtab(struct shaping *shaping)
{
	const struct elf_section *symtab = elf_section_named(shaping->layout, ".symtab");

	if (symtab) {
		struct elf_section hidden = *symtab;

		hidden.name_offset++;
		replace_section(shaping, symtab, &hidden);
	}
}

/* perf reads neither MiniDebugInfo, Go's table, compressed tables, nor a file without sections. */
static bool needs_generating(const struct source *symbols)
{
	const struct elf_layout *layout = &symbols->probe.layout;
	const struct elf_section *symtab = elf_section_typed(layout, SHT_SYMTAB);

	if (!source_has(symbols, ELF_SYMTAB))
		return source_has(symbols, ELF_MINIDEBUGINFO | ELF_GOPCLNTAB | ELF_KALLSYMS) ||
		       !layout->sections.count;
	uint64_t flags = symtab->flags;

	if (symtab->link < layout->sections.count)
		flags |= layout->sections.items[symtab->link].flags;
	return flags & SHF_COMPRESSED;
}

static void remember_owner(struct dso *dso, const char *dwz_id)
{
	auto_free char *owner =
		str_format("%c%s", dso->id ? 'i' : 'p', dso->id ? dso->id : dso->path);

	if (dso->id || dso->path)
		store_note(&dso->request->fs->store, owner, "dwz %s %s", caller_realm(), dwz_id);
}

/* binutils seeks a dwz file only below the debug file's directory, even by an absolute name. */
static void rename_altlink(struct shaping *shaping, const struct source *source)
{
	const struct elf_section *link = elf_section_named(shaping->layout, ".gnu_debugaltlink");
	const char *id = source->probe.altlink_id;
	auto_buf struct buf contents = {0};

	if (!id)
		return;
	buf_printf(&contents, "%s" DWZ_SUFFIX "%c", id, '\0');
	build_id_to_bytes(id, &contents);
	replace_contents(shaping, link, (struct span){contents.data, contents.size});
}

char *disguised_debuglink(const char *link)
{
	return str_format("%c%s", *link == '_' ? '+' : '_', link + 1);
}

static void disguise_debuglink(struct shaping *shaping, const struct source *image)
{
	const struct elf_section *link = elf_section_named(shaping->layout, ".gnu_debuglink");
	auto_free char *name = disguised_debuglink(image->probe.debuglink);

	patch(shaping, link->offset, &(struct buf){name, 1, 0});
}

/*
 * perf tries the debuglink in its own directory first, and checks at most an id, which it has only
 * if it recorded one or the file is at its path. With a static image, even the right file misleads.
 */
static bool debuglink_is_safe(const struct dso *dso, const struct source *image)
{
	struct stat status;
	auto_close int there = dso->path ? host_resolve(HOST_ROOT, dso->path, &status) : -1;

	return image->probe.id && source_has(image, ELF_DYNSYM) && there >= 0 &&
	       S_ISREG(status.st_mode);
}

/* Where a debug file's segment is in the image: perf knows a sample by its offset there. */
static bool find_offset(struct dso *dso, const struct elf_segment *load, uint64_t *offset)
{
	const struct source *image = dso_part(dso, WANT_EXECUTABLE);
	auto_guard struct guard guard = {0};
	size_t count = 0;

	if (image)
		return !elf_address_to_offset(&image->probe.layout, load->vaddr, offset, NULL);
	*offset = load->offset;
	/* eu-strip leaves segments as they were, and nothing moves one that has the ELF header. */
	if (load->filesz == load->memsz || (load->filesz && !load->offset))
		return true;
	vec_each(segment, &dso_part(dso, WANT_SYMBOLS)->probe.layout.segments)
		count += elf_segment_is_code(segment);
	if (count != 1 || !elf_segment_is_code(load) || !dso->path ||
	    !guard_read(dso->request, dso->path, &guard) || guard.ambiguous)
		return false;
	*offset = guard.first_offset + load->vaddr % SMALL_PAGE;
	/* This holds only if the recording mapped just that segment, in pages of this size. */
	return guard.end_offset == round_up(*offset + load->memsz, SMALL_PAGE) &&
	       load->align <= SMALL_PAGE;
}

/*
 * objcopy leaves a debug file's offsets meaningless, and perf uses them if it has no image with a
 * .dynsym. It would also read the PLT, whose bytes are gone. Returns whether it could be repaired.
 */
static bool make_self_sufficient(struct shaping *shaping, struct dso *dso)
{
	auto_vec VEC(struct elf_segment) loads = {0};

	vec_each(segment, &shaping->layout->segments) {
		struct elf_segment true_one = *segment;
		auto_buf struct buf header = {0};

		if (segment->type != PT_LOAD)
			continue;
		if (!find_offset(dso, segment, &true_one.offset)) {
			if (elf_segment_is_code(segment))
				return false;
			true_one.offset = segment->vaddr + OUT_OF_THE_WAY;
		}
		vec_push(&loads, true_one);
		elf_segment_encode(shaping->layout, &true_one, &header);
		patch(shaping, elf_segment_position(shaping->layout, segment), &header);
	}
	vec_each(section, &shaping->layout->sections) {
		struct elf_section true_one = *section;

		if (section->type != SHT_NOBITS || !(section->flags & SHF_ALLOC))
			continue;
		vec_each(load, &loads)
			if (section->addr - load->vaddr < load->memsz)
				true_one.offset = load->offset + (section->addr - load->vaddr);
		true_one.name_offset += strstr(section->name, ".plt") != NULL;
		replace_section(shaping, section, &true_one);
	}
	return true;
}

/*
 * With no image to read the PLT from, perf would stretch the unsized _init or _fini over it. A
 * generated table has sizes, and the same section numbers.
 */
static int give_sizes(struct shaping *shaping, struct dso *dso)
{
	const struct elf_layout *layout = shaping->layout;
	const struct elf_section *symtab = elf_section_typed(layout, SHT_SYMTAB);
	__attribute__((cleanup(elf_layout_free))) struct elf_layout generated = {0};
	auto_unref struct blob *table = NULL;
	struct span bytes;

	if (symtab->link >= layout->sections.count || symtab->link == layout->header.shstrndx)
		return 0;
	int error = dso_table(dso, FORM_ELF, &table);

	if (error || (error = blob_map(table, &bytes)))
		return error;
	struct reader reader = blob_reader(table);
	const struct elf_section *const old[] = {symtab, &layout->sections.items[symtab->link]};

	error = elf_layout_read(&reader, &generated);
	for (size_t i = 0; !error && i < ARRAY_SIZE(old); i++) {
		const struct elf_section *new =
			elf_section_named(&generated, i ? ".strtab" : ".symtab");

		if (elf_section_has_bytes(new))
			replace_contents(shaping, old[i],
					 (struct span){bytes.data + new->offset, new->size});
	}
	return error;
}

static bool is_program(const struct dso *dso)
{
	return dso->kind == DSO_USER || dso->kind == DSO_VDSO;
}

/* Whether perf would use this file without an image beside it. */
static bool stands_alone(struct dso *dso, const struct source *debug, enum shape shape)
{
	const struct source *image = dso_part(dso, WANT_EXECUTABLE);

	return is_program(dso) && !source_has(debug, ELF_IMAGE) && source_has(debug, ELF_SYMTAB) &&
	       (shape == SHAPE_DEBUG_ALONE || !source_has(image, ELF_DYNSYM) ||
		!image->probe.layout.sections.count);
}

static int begin(struct dso *dso, const struct source *source, struct shaping *shaping)
{
	*shaping = (struct shaping){.layout = &source->probe.layout};
	if (source->probe.altlink_id)
		remember_owner(dso, source->probe.altlink_id);
	return source_bytes(source, &dso->request->fs->store, &shaping->blob);
}

static int shape_image(struct dso *dso, enum shape shape, struct blob **out)
{
	const struct source *image;
	struct shaping shaping;

	/* For the kernel perf opens no second file, and a module's image may be all that it lacks.
	 */
	if (dso->kind == DSO_KERNEL || (dso->kind == DSO_MODULE && !dso_part(dso, WANT_EXECUTABLE)))
		return dso_part_as_elf(dso, WANT_SYMBOLS, out);
	int error = dso_find(dso, WANT_EXECUTABLE, &image);

	if (error || (error = begin(dso, image, &shaping)))
		return error;
	/* perf stops at the first .symtab, and takes source lines from that same file. */
	if (source_has(image, ELF_SYMTAB) &&
	    (dso_part(dso, WANT_SYMBOLS) != image || needs_generating(image)))
		hide_symtab(&shaping);
	if (shape == SHAPE_RECORDED && image->probe.debuglink && !debuglink_is_safe(dso, image))
		disguise_debuglink(&shaping, image);
	rename_altlink(&shaping, image);
	*out = shaping.blob;
	return 0;
}

static int shape_debug(struct dso *dso, enum shape shape, struct blob **out)
{
	bool for_perf = shape == SHAPE_DEBUG || shape == SHAPE_DEBUG_ALONE;
	const struct source *debug;
	struct shaping shaping;
	int error = dso_find(dso, for_perf ? WANT_SYMBOLS : WANT_DEBUGINFO, &debug);

	if (error)
		return error;
	/* A generated file clones the image's offsets, so without an image they have to be true. */
	if (for_perf && needs_generating(debug))
		return dso_part(dso, WANT_EXECUTABLE) || !is_program(dso)
			       ? dso_table(dso, FORM_ELF, out)
			       : -ENOENT;
	if (source_has(debug, ELF_KALLSYMS))
		return dso_table(dso, FORM_ELF, out);
	if (!source_has(debug, ELF_UNSTRIPPED) && shape != SHAPE_DEBUG_ALONE)
		return -ENOENT;
	bool alone = stands_alone(dso, debug, shape);

	if (shape == SHAPE_LINKED && (alone || debug->probe.altlink || needs_generating(debug)))
		return -ENOENT;
	if ((error = begin(dso, debug, &shaping)))
		return error;
	auto_unref struct blob *real = object_ref(shaping.blob);

	if (alone && !make_self_sufficient(&shaping, dso)) {
		object_unref(shaping.blob);
		if (for_perf)
			return fail(-ENOENT, "without the image, its offsets cannot be known");
		shaping = (struct shaping){shaping.layout, take(real), false};
		hide_symtab(&shaping);
	} else if (alone && for_perf && (dso->by_base_name || !dso_part(dso, WANT_EXECUTABLE))) {
		error = give_sizes(&shaping, dso);
	}
	if (for_perf)
		rename_altlink(&shaping, debug);
	if (error)
		object_unref(shaping.blob);
	else
		*out = shaping.blob;
	return error;
}

int dso_shaped(struct dso *dso, enum shape shape, struct blob **out)
{
	return (shape <= SHAPE_RECORDED ? shape_image : shape_debug)(dso, shape, out);
}

int dso_shaped_dwz(struct request *request, const char *id, bool uncompressed, struct blob **out)
{
	struct store *store = &request->fs->store;
	auto_free char *owner = store_recall(store, "dwz %s %s", caller_realm(), id);
	auto_dso struct dso dso = {0};
	const struct source *dwz;

	if (!owner)
		return -ENOENT;
	dso_open(request, *owner == 'i' ? BY_ID : BY_PATH, owner + 1, false, &dso);
	int error = dso_find(&dso, WANT_ALTLINK, &dwz);

	if (error || !build_id_matches(dwz->probe.id, id))
		return error ? error : -ENOENT;
	return (uncompressed ? source_inflated : source_bytes)(dwz, store, out);
}
