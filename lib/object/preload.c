/* SPDX-License-Identifier: MIT */
#include "object/preload.h"

#include "base/workers.h"
#include "files/search.h"
#include "files/supplement.h"
#include "go/go_module.h"
#include "symtab/elf_symbols.h"

#include <string.h>
#include <unistd.h>

/* A recording can list any number of objects, and a live session can meet any number. */
enum { MOST_PRELOADS = 256 };

/* An idle worker is woken for no fewer addresses than this. */
enum { FEWEST_ADDRESSES = 16 };

struct addresses {
	uint64_t *items;
	size_t count, capacity;
};

enum preload_kind { PRELOAD_NAMES, PRELOAD_KALLSYMS, PRELOAD_LINES, PRELOAD_EH_FRAME };

struct preload {
	struct job job;
	enum preload_kind kind;
	char *path, *debug_path; /* Only PRELOAD_NAMES has a `debug_path`. */
	struct build_id id;
	bool reads_split_units;
	bool is_submitted;
	uint64_t object_id;
	/* Addresses to decode, or NULL. Either thread takes the list out to use it, and owns it meanwhile. */
	_Atomic(struct addresses *) noted;

	/* The results of the job. */
	bool is_usable;
	struct file_version version;
	struct preloaded_names names;
	struct kallsyms list;
	struct debug_file *debug;
	struct frame_file frames;
};

struct preloads {
	pfa_context *context;
	const struct origin *origin;
	ARRAY(struct preload *) pending;
	size_t made;
	bool has_unsubmitted, expects_lines, expects_unwinding;
};

bool file_version_is_of(const struct file_version *version, const struct candidate *candidate)
{
	if (!candidate)
		return version->inode == 0;
	/* The files of /proc have no size, and a time that means nothing. */
	return candidate->seen && !candidate->image && version->inode != 0 && version->device == candidate->device &&
	       version->inode == candidate->inode && version->size == candidate->size &&
	       (version->size == 0 || version->modified == candidate->modified);
}

static bool open_input(const char *path, struct input *input, struct file_version *version)
{
	struct stat status;

	*input = (struct input){.descriptor = open_regular(path)};
	input->owns_descriptor = input->descriptor >= 0;
	if (!input->owns_descriptor || fstat(input->descriptor, &status) != 0 || !S_ISREG(status.st_mode)) {
		input_close(input);
		return false;
	}
	input->size = (uint64_t)status.st_size;
	*version = (struct file_version){status.st_dev, status.st_ino, input->size, nanoseconds_of(status.st_mtim)};
	return true;
}

/* `file` is a closed one. Close it either way. */
static bool open_elf(const char *path, struct elf_file *file, struct file_version *version)
{
	struct input input;

	return path && open_input(path, &input, version) && !elf_file_begin(file, input);
}

static bool has_no_troubles(const struct load_outcome *outcome)
{
	return !outcome->context.exhausted && outcome->troubles.count == 0;
}

static bool has_build_id(struct elf_file *file, const struct build_id *wanted)
{
	const struct build_id id = elf_file_build_id(file);

	return build_id_matches(wanted, &id);
}

/* False for the rarer files, which need a search or another loader: those of Go, and those with MiniDebugInfo. */
static bool read_names(struct preload *preload, struct elf_file *code, struct elf_file *debug, struct layout *layout,
		       struct elf_names *names)
{
	struct preloaded_names *result = &preload->names;
	struct go_module module;

	layout_read(code, layout);
	if (go_module_find(code, layout, &module))
		return false;

	size_t full_count = elf_names_add(names, code, SHT_SYMTAB);

	result->has_own_symtab = full_count > 0;
	if (full_count == 0 && open_elf(preload->debug_path, debug, &result->debug_file) &&
	    has_build_id(debug, &preload->id))
		full_count = elf_names_add(names, debug, SHT_SYMTAB);
	if (full_count == 0 && (result->debug_file.inode != 0 || elf_file_section(code, ".gnu_debugdata", NULL)))
		return false;
	result->has_exports = elf_names_add_exports(names, code, layout, full_count);
	elf_names_add_stubs(names, code, layout->machine);
	result->table = elf_names_finish(&code->outcome.context, names);
	return has_no_troubles(&code->outcome) && has_no_troubles(&debug->outcome);
}

static void load_names(struct job *job)
{
	struct preload *preload = (struct preload *)job;
	struct elf_file code = {0}, debug = {0};
	struct elf_names names = {0};
	struct layout layout = {0};

	preload->is_usable = open_elf(preload->path, &code, &preload->version) && has_build_id(&code, &preload->id) &&
			     read_names(preload, &code, &debug, &layout, &names);
	elf_names_exit(&names);
	free(layout.segments);
	elf_file_close(&debug);
	elf_file_close(&code);
}

static void load_kallsyms(struct job *job)
{
	struct preload *preload = (struct preload *)job;
	struct load_outcome outcome = {0};
	struct input input;

	if (!open_input(preload->path, &input, &preload->version))
		return;
	preload->is_usable =
		kallsyms_read(&outcome, &input, &preload->list) == PFA_REASON_NONE && has_no_troubles(&outcome);
	input_close(&input);
	outcome_clear(&outcome);
}

static void load_eh_frame(struct job *job)
{
	struct preload *preload = (struct preload *)job;
	struct frame_file *frames = &preload->frames;

	if (!open_elf(preload->path, &frames->file, &preload->version))
		return;
	frame_file_load(frames, true);
	preload->is_usable = has_no_troubles(&frames->file.outcome);
}

static void free_addresses(struct addresses *addresses)
{
	if (addresses)
		free(addresses->items);
	free(addresses);
}

static bool can_decode(const struct preload *preload)
{
	return preload->is_usable && preload->debug->index;
}

static void decode_addresses(struct job *job)
{
	struct preload *preload = (struct preload *)job;

	for (struct addresses *noted; can_decode(preload) && (noted = atomic_exchange(&preload->noted, NULL));) {
		for (size_t i = 0; i < noted->count; i++)
			line_index_find(preload->debug->index, noted->items[i]);
		free_addresses(noted);
		preload->is_usable = has_no_troubles(&preload->debug->file.outcome);
	}
}

static void load_lines(struct job *job)
{
	struct preload *preload = (struct preload *)job;
	struct debug_file *debug = preload->debug = allocate(NULL, sizeof *debug);
	struct build_id id;

	job->run = decode_addresses;
	if (!debug)
		return;
	if (open_elf(preload->path, &debug->file, &preload->version)) {
		if (supplement_link(&debug->file, &id))
			preload->is_usable = line_index_read_sections(&debug->file);
		else
			preload->is_usable = (debug->index = line_index_open(&debug->file, &debug->supplement,
									     preload->reads_split_units)) != NULL;
	}
	preload->is_usable &= has_no_troubles(&debug->file.outcome);
	elf_file_done_reading(&debug->file);
	decode_addresses(job);
}

void debug_file_free(struct debug_file *debug)
{
	if (!debug)
		return;
	line_index_free(debug->index);
	elf_file_close(&debug->file);
	elf_file_close(&debug->supplement);
	free(debug);
}

static void free_preload(struct preload *preload)
{
	if (!preload)
		return;
	symbol_table_exit(&preload->names.table);
	kallsyms_exit(&preload->list);
	debug_file_free(preload->debug);
	frame_file_exit(&preload->frames);
	free_addresses(preload->noted);
	free(preload->path);
	free(preload->debug_path);
	free(preload);
}

struct preloads *preloads_new(pfa_context *context, const struct origin *origin)
{
	struct preloads *preloads = allocate(context, sizeof *preloads);

	if (preloads)
		*preloads = (struct preloads){.context = context, .origin = origin};
	return preloads;
}

void preloads_free(struct preloads *preloads)
{
	if (!preloads)
		return;
	for (size_t i = 0; i < preloads->pending.count; i++) {
		if (job_withdraw(preloads->context, &preloads->pending.items[i]->job))
			free_preload(preloads->pending.items[i]);
	}
	free(preloads->pending.items);
	free(preloads);
}

/* A host with a finder decides itself which files are read. */
static bool has_room(const struct preloads *preloads)
{
	return preloads && workers_count(preloads->context) > 0 && preloads->made < MOST_PRELOADS &&
	       !preloads->context->options.finder && !(preloads->context->options.flags & PFA_CONTEXT_FINDER_ONLY);
}

/* Takes over `path`, which may be NULL. Failed allocations are harmless here, and so do not mark the context. */
static struct preload *add_preload(struct preloads *preloads, enum preload_kind kind, char *path)
{
	static void (*const loaders[])(struct job * job) = {[PRELOAD_NAMES] = load_names,
							    [PRELOAD_KALLSYMS] = load_kallsyms,
							    [PRELOAD_LINES] = load_lines,
							    [PRELOAD_EH_FRAME] = load_eh_frame};
	struct preload *preload = path ? allocate(NULL, sizeof *preload) : NULL;

	if (!preload || !array_append(NULL, &preloads->pending, preload)) {
		free(preload);
		free(path);
		return NULL;
	}
	preload->job.run = loaders[kind];
	preload->kind = kind;
	preload->path = path;
	preloads->made++;
	return preload;
}

void preloads_note_listed(struct preloads *preloads, const char *path, const struct build_id *id, bool is_kernel)
{
	if (!has_room(preloads) || (!is_kernel && path[0] != '/'))
		return;

	const pfa_context *context = preloads->context;
	struct preload *preload =
		is_kernel
			? add_preload(preloads, PRELOAD_KALLSYMS, likely_kallsyms(context, preloads->origin, id))
			: add_preload(preloads, PRELOAD_NAMES, format_string(NULL, "%s%s", origin_root(context), path));

	if (!preload)
		return;
	preload->id = *id;
	preload->debug_path = is_kernel ? NULL : likely_debug_file(context, id);
	preloads->has_unsubmitted = true;
}

static void submit_all(struct preloads *preloads, enum preload_kind kind)
{
	for (size_t i = 0; i < preloads->pending.count; i++) {
		struct preload *preload = preloads->pending.items[i];

		if (preload->kind == kind && !preload->is_submitted) {
			preload->is_submitted = true;
			job_submit(preloads->context, &preload->job);
		}
	}
}

void preloads_start_kallsyms(struct preloads *preloads)
{
	if (preloads)
		submit_all(preloads, PRELOAD_KALLSYMS);
}

void preloads_start_names(struct preloads *preloads)
{
	if (!preloads || !preloads->has_unsubmitted)
		return;
	preloads->has_unsubmitted = false;
	submit_all(preloads, PRELOAD_KALLSYMS);
	submit_all(preloads, PRELOAD_NAMES);
}

void preloads_expect_unwinding(struct preloads *preloads)
{
	if (!preloads || preloads->expects_unwinding)
		return;
	preloads->expects_unwinding = true;
	preloads_start_names(preloads);
	for (size_t i = 0; i < preloads->pending.count && has_room(preloads); i++) {
		if (preloads->pending.items[i]->kind == PRELOAD_NAMES)
			add_preload(preloads, PRELOAD_EH_FRAME, copy_string(NULL, preloads->pending.items[i]->path));
	}
	submit_all(preloads, PRELOAD_EH_FRAME);
}

void preloads_expect_lines(struct preloads *preloads)
{
	if (preloads)
		preloads->expects_lines = true;
}

static struct preload *lines_of_object(const struct preloads *preloads, uint64_t object_id)
{
	for (size_t i = 0; preloads && preloads->expects_lines && i < preloads->pending.count; i++) {
		if (preloads->pending.items[i]->object_id == object_id)
			return preloads->pending.items[i];
	}
	return NULL;
}

/* Takes over `path`, which may be NULL. */
static void start_lines_at(struct preloads *preloads, char *path, uint64_t object_id)
{
	struct preload *preload = add_preload(preloads, PRELOAD_LINES, path);

	if (!preload)
		return;
	preload->object_id = object_id;
	preload->reads_split_units = preloads->context->options.flags & PFA_CONTEXT_SPLIT_DWARF;
	preload->is_submitted = true;
	job_submit(preloads->context, &preload->job);
}

static bool lacks_lines(const struct preloads *preloads, uint64_t object_id)
{
	return has_room(preloads) && preloads->expects_lines && !lines_of_object(preloads, object_id);
}

void preloads_start_debug_file(struct preloads *preloads, const struct build_id *id, uint64_t object_id)
{
	char *path = id->size > 0 && lacks_lines(preloads, object_id) ? likely_debug_file(preloads->context, id) : NULL;

	if (path && access(path, R_OK) == 0)
		start_lines_at(preloads, path, object_id);
	else
		free(path);
}

void preloads_start_lines(struct preloads *preloads, const struct object_files *files, uint64_t object_id)
{
	if (!lacks_lines(preloads, object_id))
		return;
	for (size_t i = 0; i < files->candidates.count; i++) {
		const struct candidate *candidate = files->candidates.items[i];

		if (!(candidate->provides & 1U << NEED_DEBUG_INFO))
			continue;
		if (!candidate->image && candidate->descriptor < 0)
			start_lines_at(preloads, copy_string(NULL, candidate->public.path), object_id);
		return;
	}
}

bool preloads_note_function(struct preloads *preloads, uint64_t object_id, uint64_t elf_address)
{
	struct preload *preload = lines_of_object(preloads, object_id);
	const bool is_done = preload && (job_is_done(&preload->job) || preload->job.state == JOB_IDLE);

	if (!preload || (is_done && !can_decode(preload)))
		return false;

	struct addresses *noted = atomic_exchange(&preload->noted, NULL);

	if (!noted && !(noted = allocate(NULL, sizeof *noted)))
		return false;

	const bool is_worth_waking = array_append(NULL, noted, elf_address) && noted->count >= FEWEST_ADDRESSES;

	atomic_store_explicit(&preload->noted, noted, memory_order_release);
	if (is_done && is_worth_waking) {
		job_withdraw(preloads->context, &preload->job);
		job_submit(preloads->context, &preload->job);
	}
	return true;
}

/* Instead of waiting for a worker, does a job that no worker has started on. Lines take long, so only for lines. */
static void help_while_running(struct preloads *preloads, const struct preload *awaited)
{
	for (size_t i = 0; i < preloads->pending.count && awaited->job.state == JOB_RUNNING; i++) {
		struct preload *other = preloads->pending.items[i];

		if ((other->kind == PRELOAD_LINES) == (awaited->kind == PRELOAD_LINES) &&
		    other->kind != PRELOAD_KALLSYMS && other->job.state == JOB_QUEUED)
			job_finish(preloads->context, &other->job);
	}
}

/* The finished preload of a candidate's file, to be freed, or NULL. One that has not been started is dropped. */
static struct preload *take(struct preloads *preloads, enum preload_kind kind, const struct candidate *candidate)
{
	for (size_t i = 0; preloads && i < preloads->pending.count; i++) {
		struct preload **items = preloads->pending.items, *preload = items[i];

		if (preload->kind != kind || strcmp(preload->path, candidate->public.path) != 0)
			continue;
		memmove(items + i, items + i + 1, (--preloads->pending.count - i) * sizeof(struct preload *));
		help_while_running(preloads, preload);
		if (!job_withdraw(preloads->context, &preload->job))
			return NULL;
		if (preload->is_usable && file_version_is_of(&preload->version, candidate))
			return preload;
		free_preload(preload);
		return NULL;
	}
	return NULL;
}

bool preloads_take_names(struct preloads *preloads, const struct candidate *code, struct preloaded_names *names)
{
	struct preload *preload = take(preloads, PRELOAD_NAMES, code);

	if (!preload)
		return false;
	*names = preload->names;
	preload->names = (struct preloaded_names){0};
	free_preload(preload);
	return true;
}

bool preloads_take_kallsyms(struct preloads *preloads, const struct candidate *candidate, struct kallsyms *list)
{
	struct preload *preload = take(preloads, PRELOAD_KALLSYMS, candidate);

	if (!preload)
		return false;
	*list = preload->list;
	preload->list = (struct kallsyms){0};
	free_preload(preload);
	return true;
}

struct debug_file *preloads_take_lines(struct preloads *preloads, const struct candidate *candidate)
{
	struct preload *preload = take(preloads, PRELOAD_LINES, candidate);

	if (!preload)
		return NULL;

	struct debug_file *debug = preload->debug;

	preload->debug = NULL;
	free_preload(preload);
	return debug;
}

bool preloads_take_eh_frame(struct preloads *preloads, const struct candidate *candidate, struct frame_file *frames)
{
	struct preload *preload = take(preloads, PRELOAD_EH_FRAME, candidate);

	if (!preload)
		return false;
	*frames = preload->frames;
	preload->frames = (struct frame_file){0};
	free_preload(preload);
	return true;
}
