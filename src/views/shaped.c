#include "views/shaped.h"

#include "format/build_id.h"
#include "host/caller.h"
#include "views/shaping.h"
#include "views/tables.h"

/* Its name loses the dot. */
static void hide_symtab(struct shaping *shaping)
{
	const struct elf_section *symtab = elf_section_named(shaping->layout, ".symtab");

	if (symtab) {
		struct elf_section hidden = *symtab;

		hidden.name_offset++;
		shaping_set_section(shaping, symtab, &hidden);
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
	shaping_set_contents(shaping, link, (struct span){contents.data, contents.size});
}

char *disguised_debuglink(const char *link)
{
	return str_format("%c%s", *link == '_' ? '+' : '_', link + 1);
}

static void disguise_debuglink(struct shaping *shaping, const struct source *image)
{
	const struct elf_section *link = elf_section_named(shaping->layout, ".gnu_debuglink");
	auto_free char *name = disguised_debuglink(image->probe.debuglink);

	shaping_patch(shaping, link->offset, &(struct buf){name, 1, 0});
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

	/* For the kernel perf opens no second file, and a module may have only symbols. */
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

	if (alone && !shaping_repair_offsets(&shaping, dso)) {
		object_unref(shaping.blob);
		if (for_perf)
			return fail(-ENOENT, "without the image, its offsets cannot be known");
		shaping = (struct shaping){shaping.layout, take(real), false};
		hide_symtab(&shaping);
	} else if (alone && for_perf && (dso->by_base_name || !dso_part(dso, WANT_EXECUTABLE))) {
		error = shaping_give_sizes(&shaping, dso);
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
	if (shape == SHAPE_IMAGE || shape == SHAPE_RECORDED)
		return shape_image(dso, shape, out);
	return shape_debug(dso, shape, out);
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
