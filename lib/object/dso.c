/* SPDX-License-Identifier: MIT */
#include "object/dso.h"

#include "files/open.h"
#include "object/build_id_index.h"
#include "object/preload.h"
#include "object/symbol.h"

#include <inttypes.h>
#include <unistd.h>

pfa_dso *pfa_dso_get(pfa_dso *dso)
{
	if (dso)
		refcount_take(&dso->refs);
	return dso;
}

void dso_apply_recorded_names(pfa_dso *dso)
{
	const bool has_full_names = dso->reason == PFA_REASON_NO_SYMBOL && dso->elf_names;

	if (dso->recorded_names && !has_full_names && dso->operations->use_recorded_names)
		dso->operations->use_recorded_names(dso);
}

void dso_load(pfa_dso *dso)
{
	const enum pfa_reason adopted_reason = dso->reason;

	if (dso->loaded || dso->adopted || !dso->operations->load)
		return;
	dso->loaded = true;
	dso->reason = PFA_REASON_NONE;
	preloads_start_names(dso->preloads);
	dso->operations->load(dso);
	dso->layout.code = (struct segment){0};
	preloads_start_lines(dso->preloads, &dso->files, dso->id);
	dso_apply_recorded_names(dso);
	build_id_index_add(dso);
	if (dso->reason == PFA_REASON_NONE)
		dso->reason =
			adopted_reason != PFA_REASON_NONE ? adopted_reason : candidates_explain_failure(&dso->files);
}

void dso_find_build_id(pfa_dso *dso)
{
	struct elf_file file;

	if (dso->build_id.size > 0 || dso->loaded || dso->adopted || !dso->operations->has_elf_files ||
	    dso->files.search)
		return;
	if (files_open_for(&dso->files, NEED_CODE, &file))
		files_close(&dso->files, &file);
	build_id_index_add(dso);
}

void dso_set_build_id(pfa_dso *dso, const struct build_id *id)
{
	if (!dso->loaded && !build_id_matches(&dso->build_id, id))
		files_restart_search(&dso->files);
	build_id_index_remove(dso);
	dso->build_id = *id;
	build_id_index_add(dso);
}

bool dso_open_for(pfa_dso *dso, enum file_need need, struct elf_file *file)
{
	*file = (struct elf_file){0};
	if (!dso->operations->has_elf_files)
		return false;
	dso_load(dso);

	const bool found = files_open_for(&dso->files, need, file);

	build_id_index_add(dso);
	return found;
}

int dso_compare_ages(const void *left, const void *right)
{
	return COMPARE((*(pfa_dso *const *)left)->id, (*(pfa_dso *const *)right)->id);
}

const struct layout *dso_program_layout(pfa_dso *dso)
{
	if (!dso->operations->is_mapped_by_processes || dso->files.mapping.code_size == 0)
		return NULL;
	dso_load(dso);
	return dso->layout.count > 0 ? &dso->layout : NULL;
}

uint16_t dso_machine(pfa_dso *dso)
{
	dso_load(dso);
	return dso->layout.machine;
}

size_t dso_read_code(pfa_dso *dso, uint64_t elf_address, uint8_t *buffer, size_t size)
{
	struct input input;

	dso_load(dso);

	const struct segment *segment = layout_segment_at_address(&dso->layout, elf_address);

	if (!segment || !files_open_code(&dso->files, &input))
		return 0;

	uint64_t skipped = elf_address - segment->address;

	size = input_read(&input, buffer, (size_t)MIN(size, segment->size - skipped), segment->offset + skipped);
	input_close(&input);
	return size;
}

size_t dso_read_symbol_code(const pfa_symbol *symbol, uint64_t elf_address, uint8_t *buffer, size_t size)
{
	uint64_t skipped = elf_address - symbol->address;

	if (skipped >= symbol->size)
		return 0;
	size = (size_t)MIN(size, symbol->size - skipped);

	const struct dso_operations *operations = symbol->dso->operations;

	return operations->read_code ? operations->read_code(symbol, elf_address, buffer, size) : 0;
}

pfa_status pfa_dso_read_code(pfa_dso *dso, uint64_t elf_address, uint8_t *buffer, size_t capacity, size_t *size,
			     pfa_error *error)
{
	if (size)
		*size = 0;
	if (!dso || !size || (!buffer && capacity > 0))
		return fail_null(error);
	if (capacity == 0)
		return context_status(dso->context, error);
	if (dso->operations->has_elf_files) {
		*size = dso_read_code(dso, elf_address, buffer, capacity);
	} else {
		const pfa_symbol *latest = dso_find_symbol(dso, elf_address, UINT64_MAX);

		*size = latest ? dso_read_symbol_code(latest, elf_address, buffer, capacity) : 0;
	}
	if (*size > 0 || dso->context->exhausted)
		return context_status(dso->context, error);
	return fail(error, PFA_ERROR_NOT_FOUND, "%s: no code is at hand for address 0x%" PRIx64,
		    path_for_message(dso->path), elf_address);
}

void dso_keep_descriptor(pfa_dso *dso, int descriptor)
{
	if (dso->loaded || dso->files.candidates.count > 0)
		close(descriptor);
	else
		candidate_with_descriptor(&dso->files, "(the file that was mapped)", descriptor);
}

uint64_t pfa_dso_id(const pfa_dso *dso)
{
	return dso ? dso->id : 0;
}

uint32_t pfa_dso_kind(const pfa_dso *dso)
{
	return dso ? dso->kind : PFA_DSO_MEMORY;
}

const char *pfa_dso_path(const pfa_dso *dso)
{
	return dso ? dso->path : NULL;
}

const char *pfa_dso_name(const pfa_dso *dso)
{
	return dso ? dso->name : NULL;
}

const uint8_t *pfa_dso_build_id(const pfa_dso *dso, size_t *size)
{
	/* The parameter is const for compatibility with 1.0. No object is defined const, so the cast is safe. */
	if (dso)
		dso_find_build_id((pfa_dso *)dso);
	if (size)
		*size = dso ? dso->build_id.size : 0;
	return dso && dso->build_id.size > 0 ? dso->build_id.bytes : NULL;
}

size_t pfa_dso_candidate_count(const pfa_dso *dso)
{
	return dso ? dso->files.candidates.count : 0;
}

const pfa_candidate *pfa_dso_candidate(const pfa_dso *dso, size_t index)
{
	return index < pfa_dso_candidate_count(dso) ? &dso->files.candidates.items[index]->public : NULL;
}

uint32_t pfa_dso_reason(const pfa_dso *dso)
{
	return dso ? dso->reason : PFA_REASON_NO_MAP;
}
