/* Running the chain: first to decide the build, then for each part of it. */
#include "resolve/dso.h"

#include "format/build_id.h"
#include "format/kallsyms.h"
#include "format/names.h"
#include "resolve/kernel.h"
#include "resolve/layer.h"
#include "resolve/seen.h"

static void quest_end(struct quest *quest)
{
	object_unref(quest->best);
	free(quest->reason);
}

#define auto_quest __attribute__((cleanup(quest_end)))

static struct quest quest_for(struct dso *dso, enum seek_mode mode, enum wanted wanted)
{
	return (struct quest){.request = dso->request,
			      .dso = dso,
			      .mode = mode,
			      .wanted = wanted,
			      .id = dso->id,
			      .trail = dso->explain ? &dso->trail : NULL};
}

static void run_chain(struct quest *quest)
{
	bool exhaustive =
		quest->dso->explain && quest->mode == SEEK_PART && quest->wanted == WANT_EXECUTABLE;

	for (int priority = quest->mode == SEEK_NAME ? NAME_PRIORITIES - 1 : 0; priority >= 0;
	     priority--) {
		vec_each(entry, &quest->request->fs->layers) {
			const struct layer *layer = *entry;

			if (!layer->seek[quest->mode] || (quest_is_over(quest) && !exhaustive) ||
			    (quest->mode == SEEK_NAME && (int)layer->name_priority != priority))
				continue;
			quest->layer = layer->name;
			layer->seek[quest->mode](quest);
		}
	}
}

static enum dso_kind kind_of_path(const char *path)
{
	if (!path || streq(path, VDSO_PATH))
		return path ? DSO_VDSO : DSO_USER;
	auto_free char *module = module_name_of(path);

	return streq(path, KERNEL_PATH) ? DSO_KERNEL : module ? DSO_MODULE : DSO_USER;
}

static void set_path(struct dso *dso, const char *path)
{
	dso->path = str_copy(path);
	dso->kind = kind_of_path(path);
}

void quest_decide(struct quest *quest, const char *id, const char *path)
{
	if (!quest->dso->path)
		set_path(quest->dso, path);
	quest->dso->id = str_copy(id);
	quest->dso->known = true;
}

/* A file can say more about the build than what was asked for did. */
static void learn_from(struct dso *dso, const struct source *source)
{
	bool placed = source->location == IN_ROOT || source->location == IN_PROCESS_ROOT;

	if (!dso->path && (source_has(source, ELF_IMAGE | ELF_KALLSYMS)))
		set_path(dso,
			 placed && source_has(source, ELF_IMAGE) ? source->path : source->origin);
	if (source_has(source, ELF_KERNEL | ELF_MODULE))
		dso->kind = source_has(source, ELF_KERNEL) ? DSO_KERNEL : DSO_MODULE;
	if (source->probe.id && (!dso->id || build_id_matches(dso->id, source->probe.id))) {
		free(dso->id);
		dso->id = str_copy(source->probe.id);
	}
	if (source->location == IN_ROOT && source_has(source, ELF_IMAGE))
		seen_add(dso->request->fs->seen, source->path, &source->probe);
}

/* Ends a quest that was to decide the build. Returns whether it settled the matter. */
static bool decide(struct dso *dso, struct quest *quest)
{
	if (quest->error && !dso->sought[WANT_EXECUTABLE].error) {
		dso->sought[WANT_EXECUTABLE].error = quest->error;
		dso->sought[WANT_EXECUTABLE].reason = take(quest->reason);
	}
	dso->ambiguous = quest->ambiguous;
	if (!quest->best || quest->ambiguous)
		return quest->ambiguous || dso->known;
	/* The quests for the parts will show it again, where it is used. */
	if (quest->trail) {
		struct step *step = &quest->trail->items[quest->best_step];

		free(step->path);
		free(step->detail);
		memmove(step, step + 1, (--quest->trail->count - quest->best_step) * sizeof(*step));
	}
	dso->named = take(quest->best);
	dso->known = true;
	dso->by_base_name = quest->mode == SEEK_BASE_NAME;
	learn_from(dso, dso->named);
	return true;
}

static bool decide_by(struct dso *dso, enum seek_mode mode, const char *name,
		      const struct guard *guard)
{
	auto_quest struct quest quest = quest_for(dso, mode, WANT_EXECUTABLE);

	quest.name = name;
	quest.guard = guard;
	run_chain(&quest);
	return decide(dso, &quest);
}

static void explain_ambiguity(struct dso *dso)
{
	char detail[] = "several builds were recorded at this path; each is served by its id";

	if (dso->explain)
		trail_add(&dso->trail, (struct step){WANT_EXECUTABLE, "system", VERDICT_AMBIGUOUS,
						     dso->path, detail});
}

static void decide_by_path(struct dso *dso, const char *path)
{
	auto_guard struct guard guard;
	bool recorded = guard_read(dso->request, path, &guard);
	auto_free char *name = name_of_path(path);

	set_path(dso, path);
	if (guard.ambiguous) {
		dso->ambiguous = true;
		explain_ambiguity(dso);
		return;
	}
	if (guard.id) {
		dso->id = str_copy(guard.id);
		dso->known = true;
		return;
	}
	const struct guard *check = recorded ? &guard : NULL;
	bool displaced = guard.inode && !guard.is_host_file;

	/* The very file that was recorded, wherever it is, goes before any namesake. */
	guard.needs_inode = true;
	if (guard.inode && decide_by(dso, SEEK_LIVE_PATH, path, check))
		return;
	guard.needs_inode = false;
	if (*path == '/' && decide_by(dso, SEEK_GIVEN_PATH, path, check))
		return;
	if (!guard.inode && decide_by(dso, SEEK_LIVE_PATH, path, check))
		return;
	if (!decide_by(dso, SEEK_BASE_NAME, name, check) && displaced)
		decide_by(dso, SEEK_LIVE_PATH, path, check);
}

static void decide_by_id(struct dso *dso, const char *id)
{
	auto_free char *path = recordings_locate(dso->request, id);

	vec_each(layer, &dso->request->fs->layers)
		if (!path && (*layer)->locate)
			path = (*layer)->locate(dso->request, id);
	set_path(dso, path);
	dso->id = str_copy(id);
	dso->known = true;
}

void dso_open(struct request *request, enum dso_key key, const char *text, bool explain,
	      struct dso *dso)
{
	*dso = (struct dso){.request = request, .explain = explain};
	if (key == BY_ID)
		decide_by_id(dso, text);
	else if (key == BY_NAME)
		decide_by(dso, SEEK_NAME, text, NULL);
	else
		decide_by_path(dso, text);
}

void dso_open_mapped(struct request *request, struct process *process,
		     const struct mapping *mapping, bool explain, struct dso *dso)
{
	auto_free char *path = mapping_path(mapping);

	/* Ours is that of every process of the same word size; the other kinds lie below 4 GiB. */
	if (streq(path, VDSO_PATH) && (sizeof(void *) == 4 || mapping->start > UINT32_MAX)) {
		auto_free char *id = vdso_build_id();

		dso_open(request, id ? BY_ID : BY_PATH, id ? id : path, explain, dso);
		return;
	}
	*dso = (struct dso){.request = request, .explain = explain};
	auto_quest struct quest quest = quest_for(dso, SEEK_LIVE_PATH, WANT_EXECUTABLE);

	quest.layer = "process";
	if (mapping->inode)
		quest_offer_mapping(&quest, process, mapping);
	decide(dso, &quest);
}

void dso_open_file(struct request *request, struct blob *blob, const char *path, struct dso *dso)
{
	*dso = (struct dso){.request = request};
	auto_quest struct quest quest = quest_for(dso, SEEK_LIVE_PATH, WANT_EXECUTABLE);
	struct source *source =
		source_new(blob, request->fs->config.root ? ON_HOST : IN_ROOT, path);

	object_unref(blob);
	quest.layer = "system";
	quest_offer(&quest, source, source_probe(source, &request->fs->store));
	decide(dso, &quest);
}

void dso_close(struct dso *dso)
{
	for (int i = 0; i < WANTS; i++) {
		object_unref(dso->parts[i]);
		free(dso->sought[i].reason);
	}
	object_unref(dso->named);
	trail_free(&dso->trail);
	free(dso->id);
	free(dso->path);
	*dso = (struct dso){0};
}

/* What is already in hand goes first, so that it wins among equals. */
static void offer_again(struct quest *quest, const struct source *source)
{
	if (!source || source == quest->best)
		return;
	quest->layer = source->layer;
	quest_offer(quest, object_ref(source), 0);
}

static void seek(struct dso *dso, enum wanted wanted)
{
	const struct source *image =
		wanted == WANT_EXECUTABLE ? NULL : dso_part(dso, WANT_EXECUTABLE);
	const struct source *dwarf = wanted == WANT_ALTLINK ? dso_part(dso, WANT_DEBUGINFO) : NULL;
	auto_quest struct quest quest = quest_for(dso, SEEK_PART, wanted);

	quest.image = image;
	quest.dwarf = dwarf;
	if (wanted == WANT_ALTLINK) {
		quest.id = dwarf ? dwarf->probe.altlink_id : NULL;
		quest.name = dwarf ? dwarf->probe.altlink : NULL;
	} else {
		offer_again(&quest, image);
		offer_again(&quest, dso->named == image ? NULL : dso->named);
	}
	if (wanted == WANT_DEBUGINFO && !dso->explain &&
	    source_has(dso->parts[WANT_SYMBOLS], ELF_DWARF))
		offer_again(&quest, dso->parts[WANT_SYMBOLS]);
	if (quest.id || (image && wanted != WANT_ALTLINK))
		run_chain(&quest);
	dso->parts[wanted] = take(quest.best);
	dso->sought[wanted].error = quest.error;
	free(dso->sought[wanted].reason);
	dso->sought[wanted].reason = take(quest.reason);
	if (dso->parts[wanted] && wanted != WANT_ALTLINK)
		learn_from(dso, dso->parts[wanted]);
}

int dso_find(struct dso *dso, enum wanted wanted, const struct source **out)
{
	if (dso->known && !dso->sought[wanted].done) {
		seek(dso, wanted);
		dso->sought[wanted].done = true;
	}
	if (out)
		*out = dso->parts[wanted];
	if (dso->parts[wanted])
		return 0;
	if (!dso->sought[wanted].error && !dso->parts[WANT_EXECUTABLE])
		wanted = WANT_EXECUTABLE;
	if (dso->sought[wanted].error)
		return fail(dso->sought[wanted].error, "%s", dso->sought[wanted].reason);
	fail_forget();
	return -ENOENT;
}

const struct source *dso_part(struct dso *dso, enum wanted wanted)
{
	dso_find(dso, wanted, NULL);
	return dso->parts[wanted];
}

int dso_find_dwo(struct dso *dso, uint64_t id, const char *name, const char *dir, trail_t *trail,
		 struct source **out)
{
	auto_quest struct quest quest = quest_for(dso, SEEK_PART, WANT_DWO);

	quest.image = dso_part(dso, WANT_EXECUTABLE);
	quest.dwarf = dso_part(dso, WANT_DEBUGINFO);
	quest.id = NULL;
	quest.dwo_id = id;
	quest.name = name;
	quest.dwo_dir = dir;
	quest.trail = trail;
	if (quest.dwarf && *name)
		run_chain(&quest);
	*out = take(quest.best);
	return *out ? 0 : -ENOENT;
}

int dso_has_anything(struct dso *dso)
{
	if (dso_part(dso, WANT_EXECUTABLE) || dso_part(dso, WANT_SYMBOLS))
		return 0;
	return dso_find(dso, WANT_DEBUGINFO, NULL);
}

char *dso_name(struct dso *dso)
{
	const struct source *any = dso_part(dso, WANT_EXECUTABLE);

	if (dso->kind == DSO_KERNEL || dso->path)
		return name_of_path(dso->kind == DSO_KERNEL ? KERNEL_PATH : dso->path);
	if (!any)
		any = dso_part(dso, WANT_SYMBOLS);
	return any ? name_of_path(any->path) : str_copy(dso->id ? dso->id : "??");
}

bool dso_is_current(struct dso *dso)
{
	const struct source *image = dso_part(dso, WANT_EXECUTABLE);
	auto_free char *id = NULL;

	if (!dso->path || *dso->path != '/') {
		id = kernel_current_id(dso->request, dso->path);
		return build_id_matches(id, dso->id);
	}
	auto_quest struct quest quest = quest_for(dso, SEEK_LIVE_PATH, WANT_EXECUTABLE);

	quest.trail = NULL;
	quest_offer_path(&quest, IN_ROOT, "%s", dso->path);
	if (!quest.best || dso->id)
		return quest.best && build_id_matches(quest.best->probe.id, dso->id);
	return image && streq(image->blob->identity, quest.best->blob->identity);
}
