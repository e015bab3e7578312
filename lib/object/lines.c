/* SPDX-License-Identifier: MIT */
#include "object/lines.h"

#include "dwarf/line_index.h"
#include "files/open.h"
#include "files/supplement.h"
#include "go/go_lines.h"
#include "object/elf_object.h"
#include "object/preload.h"

struct lines {
	struct debug_file *debug;    /* NULL if there is no usable DWARF. Its files have no descriptors. */
	struct table symbols, files; /* What the index's strings became, by the address of the string. */
};

/* The file that the search chooses, as a worker has read it or else freshly opened. */
static struct debug_file *open_debug_file(pfa_dso *dso)
{
	struct elf_file file;

	if (!dso_open_for(dso, NEED_DEBUG_INFO, &file))
		return NULL;

	struct debug_file *debug = preloads_take_lines(dso->preloads, file.candidate);

	if (debug) {
		debug->file.path = file.path;
		debug->file.candidate = file.candidate;
	} else if ((debug = allocate(dso->context, sizeof *debug))) {
		debug->file = file;
		return debug;
	}
	files_close(&dso->files, &file);
	return debug;
}

static struct debug_file *open_index(pfa_dso *dso)
{
	const uint64_t flags = dso->context->options.flags;
	struct debug_file *debug = open_debug_file(dso);
	struct build_id id;

	if (!debug || debug->index)
		return debug;

	const char *name = supplement_link(&debug->file, &id);

	if (name)
		files_open_supplement(&dso->files, &debug->file, name, &id, &debug->supplement);
	debug->index = line_index_open(&debug->file, &debug->supplement,
				       (flags & PFA_CONTEXT_SPLIT_DWARF) && !(flags & PFA_CONTEXT_FINDER_ONLY));
	files_report(&dso->files, &debug->file);
	files_report(&dso->files, &debug->supplement);
	if (debug->index)
		return debug;
	debug_file_free(debug);
	return NULL;
}

static pfa_symbol *inlined_symbol(pfa_dso *dso, const char *name)
{
	pfa_symbol *symbol = table_find_number(&dso->lines->symbols, (uintptr_t)name);

	if (!symbol && (symbol = symbol_intern_inlined(dso, name)))
		table_insert(dso->context, &dso->lines->symbols, hash_number((uintptr_t)name), symbol);
	return symbol;
}

static struct text *file_name(pfa_dso *dso, const char *path)
{
	struct text *text = table_find_number(&dso->lines->files, (uintptr_t)path);

	if (!text && (text = place_file_name(dso, path)))
		table_insert(dso->context, &dso->lines->files, hash_number((uintptr_t)path), text);
	return text;
}

static const struct source_level *keep_levels(pfa_dso *dso, const struct source_position *position)
{
	struct source_level *levels = arena_allocate(dso->context, &dso->arena, position->count * sizeof *levels);

	for (size_t i = 0; levels && i < position->count; i++) {
		const struct line_level *level = &position->levels[i];

		levels[i].inlined = level->inlined ? inlined_symbol(dso, level->inlined) : NULL;
		levels[i].file = level->file ? file_name(dso, level->file) : NULL;
		levels[i].line = level->line;
		levels[i].column = level->column;
		levels[i].discriminator = level->discriminator;
		levels[i].start_line = level->start_line;
	}
	return levels;
}

static const struct source_level *find_in_go_table(pfa_dso *dso, uint64_t address)
{
	const struct go_table *table = elf_object_go_table(dso, PFA_USE_LINES);
	struct line_level levels[DEEPEST_GO_INLINING + 1];
	const struct source_position position =
		table ? go_lines_find(table, address, levels) : (struct source_position){0};

	return position.count > 0 ? keep_levels(dso, &position) : NULL;
}

void lines_expect_object(const pfa_dso *dso)
{
	if (!dso->loaded && !dso->adopted)
		preloads_start_debug_file(dso->preloads, &dso->build_id, dso->id);
}

bool lines_expect(const struct place *place)
{
	uint64_t address = place->offset;

	return place->levels || (!place->by_address && !dso_locate(place->dso, place->offset, &address)) ||
	       preloads_note_function(place->dso->preloads, place->dso->id, address);
}

const struct source_level *lines_lookup(struct place *place)
{
	pfa_dso *dso = place->dso;
	uint64_t address = place->offset;

	if (!place->by_address && !dso_locate(dso, place->offset, &address))
		return NULL;
	if (!dso->lines && (dso->lines = allocate(dso->context, sizeof *dso->lines)))
		dso->lines->debug = open_index(dso);
	if (!dso->lines || dso->context->exhausted)
		return NULL;
	if (!dso->lines->debug)
		return find_in_go_table(dso, address);

	const struct source_position position = line_index_find(dso->lines->debug->index, address);

	files_report(&dso->files, &dso->lines->debug->file);
	if (position.too_deep)
		context_count_warning(dso->context, PFA_WARNING_LIMIT, 1,
				      "calls that are inlined over %d deep are left out", DEEPEST_INLINING);
	return position.count > 0 ? keep_levels(dso, &position) : find_in_go_table(dso, address);
}

void lines_free(struct lines *lines)
{
	if (!lines)
		return;
	debug_file_free(lines->debug);
	table_exit(&lines->symbols);
	table_exit(&lines->files);
	free(lines);
}
