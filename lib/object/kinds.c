/* SPDX-License-Identifier: MIT */
/* What each kind of object does, and the making and releasing of objects, which involves all of their parts. */
#include "files/open.h"
#include "files/search.h"
#include "object/call_frames.h"
#include "object/elf_object.h"
#include "object/frame.h"
#include "object/jit.h"
#include "object/kernel.h"
#include "object/lines.h"
#include "object/recorded_names.h"
#include "object/symbol_list.h"

#include <string.h>

static void load_nothing(pfa_dso *dso)
{
	dso->reason = PFA_REASON_NO_SYMBOL;
}

/* A BPF program or the like is one symbol, which has the object's name. */
static pfa_symbol *whole_object_symbol(pfa_dso *dso, uint64_t elf_address, uint64_t time)
{
	const uint64_t size = dso->files.mapping.end;

	(void)time;
	return elf_address < size ? symbol_intern(dso, 0, size, dso->path) : NULL;
}

static size_t read_file_code(const pfa_symbol *symbol, uint64_t elf_address, uint8_t *buffer, size_t size)
{
	return dso_read_code(symbol->dso, elf_address, buffer, size);
}

static const struct dso_operations file_operations = {
	.has_elf_files = true,
	.has_file_offsets = true,
	.is_mapped_by_processes = true,
	.search = {.try_usual_place = search_recorded_path, .cache_name = "elf", .makes_path_absolute = true},
	.exit = elf_object_exit,
	.load = elf_object_load,
	.use_recorded_names = recorded_names_of_file,
	.find_levels = lines_lookup,
	.find_unwind_rule = call_frames_find_rule,
	.read_code = read_file_code,
};

static const struct dso_operations vdso_operations = {
	.has_elf_files = true,
	.has_file_offsets = true,
	.comes_with_kernel = true,
	.search = {.try_usual_place = search_own_vdso, .cache_name = "vdso"},
	.exit = elf_object_exit,
	.load = elf_object_load,
	.use_recorded_names = recorded_names_of_file,
	.find_levels = lines_lookup,
	.find_unwind_rule = call_frames_find_rule,
	.read_code = read_file_code,
};

static const struct dso_operations kernel_operations = {
	.has_elf_files = true,
	.is_never_swept = true, /* Modules hold it, so it could be freed after the build id index was swept. */
	.has_interrupt_entries = true,
	.search = {.try_usual_place = search_installed_kernels, .cache_name = "elf", .is_vmlinux = true},
	.init = kernel_init,
	.exit = kernel_exit,
	.load = kernel_load,
	.use_recorded_names = recorded_names_of_kernel,
	.find_other_symbol = kernel_find_module_symbol,
	.find_levels = lines_lookup,
	.read_code = read_file_code,
};

static const struct dso_operations module_operations = {
	.has_elf_files = true,
	.comes_with_kernel = true,
	.search = {.try_usual_place = search_installed_module,
		   .cache_name = "elf",
		   .may_be_compressed = true,
		   .makes_path_absolute = true},
	.init = module_init,
	.load = module_load,
	.use_recorded_names = recorded_names_of_module,
	.find_levels = lines_lookup,
	.read_code = read_file_code,
};

static const struct dso_operations kernel_code_operations = {
	.is_identified_by_size = true,
	.load = load_nothing,
	.find_other_symbol = whole_object_symbol,
};

static const struct dso_operations jit_operations = {
	.exit = jit_exit,
	.use_recorded_names = recorded_names_of_generated_code,
	.find_other_symbol = jit_find_symbol,
	.find_levels = jit_find_levels,
	.find_unwind_rule = jit_find_unwind_rule,
	.read_code = jit_read_code,
};

static const struct dso_operations memory_operations = {
	.load = load_nothing,
	.find_unwind_rule = call_frames_not_code,
};

static const struct dso_operations *const operations_of_kind[] = {
	[PFA_DSO_FILE] = &file_operations,
	[PFA_DSO_VDSO] = &vdso_operations,
	[PFA_DSO_KERNEL] = &kernel_operations,
	[PFA_DSO_MODULE] = &module_operations,
	[PFA_DSO_KERNEL_CODE] = &kernel_code_operations,
	[PFA_DSO_JIT] = &jit_operations,
	[PFA_DSO_MEMORY] = &memory_operations,
};

const struct dso_operations *dso_operations_of(enum pfa_dso_kind_code kind)
{
	return operations_of_kind[kind];
}

bool dso_set_kind(pfa_dso *dso, enum pfa_dso_kind_code kind)
{
	dso->kind = kind;
	dso->operations = operations_of_kind[kind];
	return !dso->operations->init || dso->operations->init(dso);
}

pfa_dso *dso_new(pfa_context *context, enum pfa_dso_kind_code kind, const char *path)
{
	static const struct origin no_recording;
	const size_t path_size = strlen(path) + 1;
	pfa_dso *dso = allocate(context, sizeof *dso + path_size);

	if (!dso)
		return NULL;
	refcount_init(&dso->refs, "dso");
	dso->context = pfa_context_get(context);
	dso->id = context_new_id(context);
	dso->salt = hash_number(dso->id);
	dso->path = memcpy(dso + 1, path, path_size);
	dso->name = starts_with(path, "//") ? dso->path : base_name(dso->path);
	dso->files = (struct object_files){
		.context = context,
		.origin = &no_recording,
		.rules = &operations_of_kind[kind]->search,
		.path = dso->path,
		.build_id = &dso->build_id,
		.pid = -1,
		.has_file_offsets = operations_of_kind[kind]->has_file_offsets,
		.kernel_is_running = kernel_is_running,
	};
	if (dso_set_kind(dso, kind))
		return dso;
	pfa_dso_put(dso);
	return NULL;
}

/* It recurses once at most, as the kernel's main image holds no other object. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static NEVER_INLINE void dso_free(pfa_dso *dso)
{
	size_t position = 0;

	if (dso->operations->exit)
		dso->operations->exit(dso);
	lines_free(dso->lines);
	call_frames_free(dso->call_frames);
	files_exit(&dso->files);
	pfa_dso_put(dso->files.kernel);
	origin_put(dso->origin);
	for (struct text *name; (name = table_next(&dso->file_names, &position));)
		text_put(name);
	table_exit(&dso->file_names);
	if (dso->elf_names)
		symbol_table_exit(dso->elf_names);
	if (dso->batch)
		free(dso->batch->items);
	symbol_list_free(dso->symbol_list);
	free(dso->names.hits);
	recorded_names_put(dso->recorded_names);
	free(dso->layout.segments);
	table_exit(&dso->places);
	table_exit(&dso->symbols);
	arena_exit(&dso->arena);
	pfa_context_put(dso->context);
	free(dso);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
void pfa_dso_put(pfa_dso *dso)
{
	if (dso && refcount_drop(&dso->refs))
		dso_free(dso);
}
