/* SPDX-License-Identifier: MIT */
#include "object/dso_table.h"

#include "object/build_id_index.h"
#include "object/kernel.h"
#include "object/preload.h"
#include "object/recorded_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A path that is rebuilt over and over has many objects, of which a new map can only mean a recent one. */
enum { RECENT_OBJECTS = 256 };

struct path_entry {
	ARRAY(pfa_dso *) objects; /* Oldest first. */
	struct build_id listed;
	bool ambiguous; /* Several ids are listed, and nothing tells which map has which. */
	bool inspected;
	uint64_t inode, modified; /* Of the file that is there now. */
	char path[];
};

struct dso_table {
	struct refcount refs;
	pfa_context *context;
	struct origin *origin;
	struct preloads *preloads;
	struct table paths;
	struct recorded_names *recorded_names;
	struct table by_build_id; /* One object for each, for adoption. */
	size_t count;
};

struct dso_table *dso_table_new(pfa_context *context)
{
	struct dso_table *table = allocate(context, sizeof *table);

	if (!table || !(table->origin = origin_new(context))) {
		free(table);
		return NULL;
	}
	refcount_init(&table->refs, "object table");
	table->context = context;
	table->preloads = preloads_new(context, table->origin);
	return table;
}

struct dso_table *dso_table_get(struct dso_table *table)
{
	refcount_take(&table->refs);
	return table;
}

void dso_table_put(struct dso_table *table)
{
	size_t position = 0;

	if (!table || !refcount_drop(&table->refs))
		return;
	for (struct path_entry *entry; (entry = table_next(&table->paths, &position));) {
		for (size_t i = 0; i < entry->objects.count; i++) {
			entry->objects.items[i]->build_id_index = NULL;
			entry->objects.items[i]->preloads = NULL;
			pfa_dso_put(entry->objects.items[i]);
		}
		free(entry->objects.items);
		free(entry);
	}
	recorded_names_put(table->recorded_names);
	table_exit(&table->paths);
	table_exit(&table->by_build_id);
	preloads_free(table->preloads);
	origin_put(table->origin);
	free(table);
}

size_t dso_table_count(const struct dso_table *table)
{
	return table->count;
}

struct origin *dso_table_origin(const struct dso_table *table)
{
	return table->origin;
}

void dso_table_expect_kernel_names(struct dso_table *table)
{
	preloads_start_kallsyms(table->preloads);
}

void dso_table_expect_unwinding(struct dso_table *table)
{
	preloads_expect_unwinding(table->preloads);
}

void dso_table_expect_lines(struct dso_table *table)
{
	preloads_expect_lines(table->preloads);
}

static bool is_unused(void *item, void *user)
{
	(void)user;
	return ((const pfa_dso *)item)->refs.count == 1;
}

static bool sweep_entry(void *item, void *user)
{
	struct path_entry *entry = item;
	struct dso_table *table = user;
	size_t kept = 0;

	for (size_t i = 0; i < entry->objects.count; i++) {
		pfa_dso *dso = entry->objects.items[i];

		if (!dso->operations->is_never_swept && is_unused(dso, NULL))
			pfa_dso_put(dso);
		else
			entry->objects.items[kept++] = dso;
	}
	table->count -= entry->objects.count - kept;
	entry->objects.count = kept;
	if (kept > 0 || entry->listed.size > 0 || entry->ambiguous)
		return false;
	free(entry->objects.items);
	free(entry);
	return true;
}

void dso_table_sweep(struct dso_table *table)
{
	table_remove_if(&table->by_build_id, is_unused, NULL);
	table_remove_if(&table->paths, sweep_entry, table);
}

static bool entry_is(const void *item, const void *key)
{
	return strcmp(((const struct path_entry *)item)->path, key) == 0;
}

static struct path_entry *find_entry(const struct dso_table *table, const char *path)
{
	return table_find(&table->paths, hash_bytes(path, strlen(path)), entry_is, path);
}

static struct path_entry *intern_entry(struct dso_table *table, const char *path)
{
	struct path_entry *entry = find_entry(table, path);

	if (entry)
		return entry;

	size_t length = strlen(path);

	entry = allocate(table->context, sizeof *entry + length + 1);
	if (!entry || !table_insert(table->context, &table->paths, hash_bytes(path, length), entry)) {
		free(entry);
		return NULL;
	}
	memcpy(entry->path, path, length);
	return entry;
}

static pfa_dso *add_object(struct dso_table *table, struct path_entry *entry, enum pfa_dso_kind_code kind,
			   const struct build_id *id)
{
	pfa_dso *dso = entry ? dso_new(table->context, kind, entry->path) : NULL;

	if (!dso || !array_append(table->context, &entry->objects, dso)) {
		pfa_dso_put(dso);
		return NULL;
	}
	dso->recorded_names = recorded_names_get(table->recorded_names);
	table->count++;
	dso->files.origin = dso->origin = origin_get(table->origin);
	dso->build_id_index = &table->by_build_id;
	dso->preloads = table->preloads;
	if (id)
		dso->build_id = *id;
	build_id_index_add(dso);
	return dso;
}

/* Walks an entry's recent objects of a kind, newest first, from an `age` of 0 until NULL. */
static pfa_dso *next_recent(const struct path_entry *entry, enum pfa_dso_kind_code kind, size_t *age)
{
	while (entry && *age < MIN(entry->objects.count, RECENT_OBJECTS)) {
		pfa_dso *dso = entry->objects.items[entry->objects.count - ++*age];

		if (dso->kind == kind)
			return dso;
	}
	return NULL;
}

void dso_table_list_build_id(struct dso_table *table, const char *path, const struct build_id *id)
{
	struct path_entry *entry = id->size > 0 ? intern_entry(table, path) : NULL;

	if (!entry || entry->ambiguous || build_id_matches(&entry->listed, id))
		return;
	entry->ambiguous = entry->listed.size > 0;
	entry->listed = entry->ambiguous ? (struct build_id){0} : *id;
	if (!entry->ambiguous && entry->objects.count == 0)
		preloads_note_listed(table->preloads, path, id, strcmp(path, KERNEL_PATH) == 0);
	for (size_t i = 0; i < entry->objects.count; i++) {
		pfa_dso *dso = entry->objects.items[i];

		if (dso->files.mapping.has_build_id || dso->files.mapping.is_32_bit || dso->adopted)
			continue;
		if (!dso->loaded) {
			dso_set_build_id(dso, &entry->listed);
		} else if (dso->elf_names && !entry->ambiguous && !build_id_matches(&dso->build_id, id)) {
			context_warn(table->context, PFA_WARNING_OTHER_BUILD,
				     "the names of %s are another build's: its build id came only after they were used",
				     path_for_message(path));
		}
	}
}

void dso_table_learn_names(struct dso_table *table, const pfa_environment *environment)
{
	recorded_names_learn(&table->recorded_names, environment);
}

static bool agree(uint64_t left, uint64_t right)
{
	return left == 0 || right == 0 || left == right;
}

static bool ids_agree(const struct build_id *left, const struct build_id *right)
{
	return left->size == 0 || right->size == 0 || build_id_matches(left, right);
}

static bool is_same_file(const pfa_dso *dso, const struct mapping *mapping, const struct build_id *id)
{
	const struct mapping *known = &dso->files.mapping;

	if (known->is_32_bit != mapping->is_32_bit ||
	    ((mapping->has_build_id || dso->adopted) && !ids_agree(&dso->build_id, id)))
		return false;
	if (known->has_build_id && mapping->has_build_id)
		return true;
	/* /proc and the kernel's records can give different devices for one file, but only the latter a generation. */
	return agree(known->inode, mapping->inode) && agree(known->generation, mapping->generation) &&
	       (known->inode == 0 || mapping->inode == 0 || (known->generation == 0) != (mapping->generation == 0) ||
		(known->major == mapping->major && known->minor == mapping->minor)) &&
	       known->overwritten == mapping->overwritten && agree(known->modified, mapping->modified);
}

/* A file that is overwritten keeps its inode, so only its time tells the builds apart. */
static void note_overwriting(const struct dso_table *table, struct path_entry *entry, uint64_t time,
			     struct mapping *mapping)
{
	const pfa_context *context = table->context;
	struct stat status;

	if (mapping->has_build_id || mapping->inode == 0 || (context->options.flags & PFA_CONTEXT_FINDER_ONLY))
		return;
	if (!entry->inspected || table->origin->live) {
		bool found = origin_may_be_local(table->origin, context) && stat(entry->path, &status) == 0;

		entry->inspected = true;
		entry->inode = found ? status.st_ino : 0;
		entry->modified = found ? nanoseconds_of(status.st_mtim) : 0;
	}
	if (entry->inode != mapping->inode)
		return;
	if (table->origin->live) {
		mapping->modified = entry->modified;
		return;
	}
	mapping->overwritten = origin_mapped_before(table->origin, time, entry->modified);
	mapping->seems_overwritten = origin_seems_mapped_before(time, entry->modified);
}

static pfa_dso *intern_mapped(struct dso_table *table, enum pfa_dso_kind_code kind, const struct mapped_file *file,
			      bool *is_new)
{
	struct path_entry *entry = intern_entry(table, file->path);
	struct mapping mapping = {file->major,
				  file->minor,
				  file->inode,
				  file->generation,
				  file->start,
				  file->end,
				  .has_build_id = file->build_id.size > 0,
				  .made_by_tool = file->made_by_tool,
				  .deleted = ends_with(file->path, DELETED_SUFFIX),
				  .is_32_bit = kind == PFA_DSO_VDSO && file->end > 0 && file->end <= UINT64_C(1) << 32};
	pfa_dso *dso;

	*is_new = false;
	if (!entry)
		return NULL;
	/* `perf inject --jit` gives the files that it makes the inode of the jitdump. */
	if (starts_with(base_name(file->path), "jitted-"))
		mapping.inode = mapping.generation = 0;
	if (dso_operations_of(kind)->is_mapped_by_processes)
		note_overwriting(table, entry, file->time, &mapping);

	const struct path_entry *listing_32_bit = mapping.is_32_bit ? find_entry(table, "[vdso32]") : NULL;
	const struct build_id *id = mapping.has_build_id ? &file->build_id
				    : listing_32_bit	 ? &listing_32_bit->listed
							 : &entry->listed;

	for (size_t age = 0; (dso = next_recent(entry, kind, &age)) && !is_same_file(dso, &mapping, id);)
		;
	if (!dso) {
		dso = add_object(table, entry, kind, id);
		*is_new = dso != NULL;
	}
	if (!dso)
		return NULL;
	if (*is_new || dso->adopted || (!dso->loaded && mapping.has_build_id && !dso->files.mapping.has_build_id)) {
		dso->files.mapping = mapping;
		dso->files.pid = file->pid;
		dso->adopted = false;
		if (id->size > 0)
			dso_set_build_id(dso, id);
		build_id_index_add(dso);
	} else if (dso->files.mapping.generation == 0 && dso->files.mapping.inode == mapping.inode) {
		dso->files.mapping.generation = mapping.generation;
	}
	if (dso->operations->comes_with_kernel && !dso->files.kernel)
		dso->files.kernel =
			pfa_dso_get(next_recent(find_entry(table, KERNEL_PATH), PFA_DSO_KERNEL, &(size_t){0}));
	if (file->executable && file->end - file->start > dso->files.mapping.code_size) {
		dso->files.mapping.code_offset = file->offset;
		dso->files.mapping.code_size = file->end - file->start;
	}
	/* The latest process to map it is the likeliest to be running when its file is needed. */
	if (!dso->loaded && dso->operations->is_mapped_by_processes) {
		dso->files.pid = file->pid;
		dso->files.mapping.start = file->start;
		dso->files.mapping.end = file->end;
	}
	return dso;
}

pfa_dso *dso_table_file(struct dso_table *table, const struct mapped_file *file, bool *is_new)
{
	bool unwanted;

	return intern_mapped(table, starts_with(file->path, "[vdso") ? PFA_DSO_VDSO : PFA_DSO_FILE, file,
			     is_new ? is_new : &unwanted);
}

pfa_dso *dso_table_memory(struct dso_table *table, const char *name)
{
	struct path_entry *entry = intern_entry(table, name);
	pfa_dso *dso = next_recent(entry, PFA_DSO_MEMORY, &(size_t){0});

	return dso ? dso : add_object(table, entry, PFA_DSO_MEMORY, NULL);
}

pfa_dso *dso_table_jit(struct dso_table *table, int32_t pid)
{
	char path[sizeof "/tmp/perf--2147483648.map"];

	snprintf(path, sizeof path, "/tmp/perf-%" PRId32 ".map", pid);

	pfa_dso *dso = add_object(table, intern_entry(table, path), PFA_DSO_JIT, NULL);

	if (dso) {
		dso->files.pid = pid;
		dso->names_change = origin_may_be_running(table->origin);
		dso_apply_recorded_names(dso);
	}
	return dso;
}

static void link_modules_to_main_image(struct dso_table *table, pfa_dso *main_image)
{
	size_t position = 0;

	for (const struct path_entry *entry; (entry = table_next(&table->paths, &position));) {
		pfa_dso *module;

		for (size_t age = 0; (module = next_recent(entry, PFA_DSO_MODULE, &age));) {
			if (!module->files.kernel)
				module->files.kernel = pfa_dso_get(main_image);
		}
	}
}

pfa_dso *dso_table_kernel(struct dso_table *table, const char *reference_symbol, uint64_t text_address,
			  const struct build_id *build_id)
{
	struct path_entry *entry = intern_entry(table, KERNEL_PATH);

	if (!entry)
		return NULL;

	bool has_id = build_id && build_id->size > 0;
	const struct build_id *id = has_id ? build_id : &entry->listed;
	pfa_dso *dso = next_recent(entry, PFA_DSO_KERNEL, &(size_t){0});
	bool is_first = !dso || dso->adopted;

	if (!is_first && dso->kernel->text_address == text_address && ids_agree(&dso->build_id, id) &&
	    strcmp(dso->kernel->reference_symbol, reference_symbol) == 0)
		return dso;
	if (!dso || !dso->adopted || !ids_agree(&dso->build_id, id))
		dso = add_object(table, entry, PFA_DSO_KERNEL, id);

	const char *kept =
		dso ? arena_copy_substring(table->context, &dso->arena, reference_symbol, strlen(reference_symbol))
		    : NULL;

	if (!kept)
		return NULL;
	dso->adopted = false;
	dso->files.mapping.has_build_id = has_id;
	dso->kernel->reference_symbol = kept;
	dso->kernel->text_address = text_address;
	if (is_first)
		link_modules_to_main_image(table, dso);
	return dso;
}

pfa_dso *dso_table_module(struct dso_table *table, const struct mapped_file *file)
{
	return intern_mapped(table, PFA_DSO_MODULE, file, &(bool){false});
}

pfa_dso *dso_table_kernel_code(struct dso_table *table, const char *name, uint64_t size)
{
	struct path_entry *entry = intern_entry(table, name);
	pfa_dso *dso;

	for (size_t age = 0; (dso = next_recent(entry, PFA_DSO_KERNEL_CODE, &age));) {
		if (dso->files.mapping.end == size)
			return dso;
	}
	dso = add_object(table, entry, PFA_DSO_KERNEL_CODE, NULL);
	if (dso)
		dso->files.mapping.end = size;
	return dso;
}

pfa_dso *dso_table_counterpart(struct dso_table *table, const pfa_dso *foreign)
{
	struct path_entry *entry = intern_entry(table, foreign->path);
	pfa_dso *dso;

	for (size_t age = 0; (dso = next_recent(entry, foreign->kind, &age));) {
		/* An object that the recording has no build id for gets one from its file. */
		if (dso->build_id.size == 0)
			dso_load(dso);
		if (foreign->operations->is_identified_by_size ? dso->files.mapping.end == foreign->files.mapping.end
							       : ids_agree(&dso->build_id, &foreign->build_id)) {
			build_id_index_add(dso);
			return dso;
		}
	}
	dso = build_id_index_find(&table->by_build_id, foreign);
	if (dso)
		return dso;
	dso = add_object(table, entry, foreign->kind, &foreign->build_id);
	if (dso) {
		dso->adopted = true;
		dso->files.pid = foreign->files.pid;
		dso->files.mapping.end = foreign->files.mapping.end;
		dso->files.mapping.is_32_bit = foreign->files.mapping.is_32_bit;
	}
	return dso;
}
