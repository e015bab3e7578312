/* SPDX-License-Identifier: MIT */
#include "export/pprof_code.h"

#include "base/build_id.h"
#include "base/text.h"

#include <perfanalysis/dso.h>
#include <perfanalysis/symbol.h>
#include <string.h>

/* Stacks are shared by all processes, so each object gets an address range that is made up for it. */
#define MAPPING_ALIGNMENT UINT64_C(0x100000)

struct pprof_mapping {
	pfa_dso *dso;
	uint64_t id, start;
	uint64_t lowest_offset, highest_offset, location_count;
	bool has_functions, has_lines;
};

struct pprof_function {
	const pfa_symbol *symbol; /* NULL for all that has no name in `dso`. */
	const pfa_dso *dso;
	const char *file;
	uint32_t start_line;
	uint64_t id;
};

struct code_writer {
	struct pprof_writer *writer;
	pfa_histogram *histogram;
	struct site_order order;
	bool has_inlined_calls;
	struct table mappings_by_object, functions_by_name;
	ARRAY(struct pprof_mapping *) mappings;
	ARRAY(const struct pprof_function *) functions;
};

/* A location is the call, not the address that it returns to. */
static uint64_t offset_of(const pfa_frame *frame)
{
	return frame->offset - ((frame->flags & PFA_FRAME_RETURN_ADDRESS) != 0);
}

/* NULL for no object, or if memory ran out. */
static struct pprof_mapping *mapping_of(struct code_writer *code, pfa_dso *dso)
{
	pfa_context *context = code->writer->context;
	struct pprof_mapping *mapping = table_find_number(&code->mappings_by_object, (uintptr_t)dso);

	if (mapping || !dso)
		return mapping;
	mapping = arena_allocate(context, &code->writer->arena, sizeof *mapping);
	if (!mapping || !array_append(context, &code->mappings, mapping))
		return NULL;
	*mapping = (struct pprof_mapping){.dso = dso, .lowest_offset = UINT64_MAX};
	return table_insert(context, &code->mappings_by_object, hash_number((uintptr_t)dso), mapping) ? mapping : NULL;
}

/* Where a histogram keeps only functions, an object's unnamed code has no one address. */
static bool has_address(const pfa_frame *frame)
{
	return frame->symbol || frame->offset != 0;
}

static void measure_mapping(struct code_writer *code, size_t position)
{
	const struct frame_list *frames = histogram_resolve_in_order(code->histogram, code->order, position, 0);
	const pfa_frame *frame = frames->items;
	struct pprof_mapping *mapping = frames->count > 0 ? mapping_of(code, frame->dso) : NULL;

	if (!mapping)
		return;
	mapping->location_count++;
	if (!has_address(frame))
		return;
	mapping->lowest_offset = MIN(mapping->lowest_offset, offset_of(frame) & ~(MAPPING_ALIGNMENT - 1));
	mapping->highest_offset = MAX(mapping->highest_offset, offset_of(frame));
}

/* Readers take the first mapping for the program. */
static void put_program_first(struct code_writer *code)
{
	struct pprof_mapping **mappings = code->mappings.items, **program = NULL;

	for (size_t i = 0; i < code->mappings.count; i++) {
		const char *name = pfa_dso_name(mappings[i]->dso);

		if (pfa_dso_kind(mappings[i]->dso) == PFA_DSO_FILE && !ends_with(name, ".so") &&
		    !strstr(name, ".so.") && (!program || mappings[i]->location_count > (*program)->location_count))
			program = &mappings[i];
	}
	if (!program)
		return;

	struct pprof_mapping *first = mappings[0];

	mappings[0] = *program;
	*program = first;
}

static void place_mappings(struct code_writer *code)
{
	uint64_t next = MAPPING_ALIGNMENT;

	put_program_first(code);
	for (size_t i = 0; i < code->mappings.count; i++) {
		struct pprof_mapping *mapping = code->mappings.items[i];

		mapping->id = i + 1;
		mapping->start = next;
		mapping->lowest_offset = MIN(mapping->lowest_offset, mapping->highest_offset);
		next += ((mapping->highest_offset - mapping->lowest_offset) | (MAPPING_ALIGNMENT - 1)) + 1 +
			MAPPING_ALIGNMENT;
	}
}

static bool is_same_function(const void *item, const void *key)
{
	const struct pprof_function *left = item, *right = key;

	return left->symbol == right->symbol && left->dso == right->dso && left->file == right->file &&
	       left->start_line == right->start_line;
}

static uint64_t function_id(struct code_writer *code, const pfa_frame *frame)
{
	pfa_context *context = code->writer->context;
	const struct pprof_function wanted = {frame->symbol, frame->dso, frame->file, frame->start_line,
					      code->functions.count + 1};
	const uint64_t hash = hash_pair((uintptr_t)frame->symbol + (uintptr_t)frame->dso, (uintptr_t)frame->file);
	struct pprof_function *function = table_find(&code->functions_by_name, hash, is_same_function, &wanted);

	if (function)
		return function->id;
	function = arena_allocate(context, &code->writer->arena, sizeof *function);
	if (!function || !array_append(context, &code->functions, function))
		return 0;
	*function = wanted;
	table_insert(context, &code->functions_by_name, hash, function);
	return function->id;
}

static void add_line(struct code_writer *code, struct pprof_mapping *mapping, const pfa_frame *frame)
{
	struct pprof_writer *writer = code->writer;

	mapping->has_functions = true;
	mapping->has_lines |= frame->line > 0;
	protobuf_number(&writer->part, LINE_FUNCTION, function_id(code, frame));
	protobuf_number(&writer->part, LINE_NUMBER, frame->line);
	protobuf_nest(&writer->message, LOCATION_LINE, &writer->part);
}

static bool write_location(struct code_writer *code, size_t position)
{
	struct buffer *message = &code->writer->message;
	/* Only with the inlined calls spelled out is the line of the last frame that of its own function. */
	const struct frame_list *frames = histogram_resolve_in_order(code->histogram, code->order, position,
								     PFA_RESOLVE_INLINES | PFA_RESOLVE_LINES);
	const pfa_frame *own = frames->count > 0 ? &frames->items[frames->count - 1] : NULL;
	struct pprof_mapping *mapping = own ? mapping_of(code, own->dso) : NULL;

	protobuf_number(message, LOCATION_ID, position + 1);
	if (mapping) {
		protobuf_number(message, LOCATION_MAPPING, mapping->id);
		if (has_address(own))
			protobuf_number(message, LOCATION_ADDRESS,
					mapping->start + offset_of(own) - mapping->lowest_offset);
		for (const pfa_frame *frame = frames->items; code->has_inlined_calls && frame < own; frame++)
			add_line(code, mapping, frame);
		/* A reader may name an address later. Without one, the object's name keeps it from trying. */
		if (own->symbol || !has_address(own))
			add_line(code, mapping, own);
	}
	return pprof_emit(code->writer, PROFILE_LOCATION);
}

static bool write_mapping(struct code_writer *code, const struct pprof_mapping *mapping)
{
	struct pprof_writer *writer = code->writer;
	struct buffer *message = &writer->message;
	char text[BUILD_ID_TEXT_SIZE];
	size_t id_size;
	const uint8_t *id_bytes = pfa_dso_build_id(mapping->dso, &id_size);
	const struct build_id id = build_id_from(id_bytes, id_size);

	protobuf_number(message, MAPPING_ID, mapping->id);
	protobuf_number(message, MAPPING_START, mapping->start);
	protobuf_number(message, MAPPING_LIMIT,
			mapping->start + (mapping->highest_offset - mapping->lowest_offset) + 1);
	protobuf_number(message, MAPPING_OFFSET, mapping->lowest_offset);
	protobuf_number(message, MAPPING_FILE, pprof_string(writer, pfa_dso_path(mapping->dso)));
	protobuf_number(message, MAPPING_BUILD_ID, pprof_string(writer, build_id_text(&id, text)));
	protobuf_number(message, MAPPING_HAS_FUNCTIONS, mapping->has_functions);
	protobuf_number(message, MAPPING_HAS_FILES, mapping->has_lines);
	protobuf_number(message, MAPPING_HAS_LINES, mapping->has_lines);
	protobuf_number(message, MAPPING_HAS_INLINES, mapping->has_lines && code->has_inlined_calls);
	return pprof_emit(writer, PROFILE_MAPPING);
}

static uint64_t name_of_unnamed(struct pprof_writer *writer, const pfa_dso *dso)
{
	add_function_label(&writer->part, NULL, dso);
	buffer_add(&writer->part, "", 1);
	writer->part.count = 0;
	return writer->context->exhausted ? 0 : pprof_string(writer, (const char *)writer->part.items);
}

static bool write_function(struct pprof_writer *writer, const struct pprof_function *function)
{
	const char *name = pfa_symbol_name(function->symbol), *linkage_name = pfa_symbol_linkage_name(function->symbol);

	protobuf_number(&writer->message, FUNCTION_ID, function->id);
	protobuf_number(&writer->message, FUNCTION_NAME,
			name ? pprof_string(writer, name) : name_of_unnamed(writer, function->dso));
	/* pprof takes a name that equals its system name to be raw, and cuts out what is in brackets. */
	if (name && strcmp(name, linkage_name) != 0)
		protobuf_number(&writer->message, FUNCTION_SYSTEM_NAME, pprof_string(writer, linkage_name));
	protobuf_number(&writer->message, FUNCTION_FILE, pprof_string(writer, function->file));
	protobuf_number(&writer->message, FUNCTION_START_LINE, function->start_line);
	return pprof_emit(writer, PROFILE_FUNCTION);
}

void pprof_write_code(struct pprof_writer *writer, const struct exporter *exporter, struct site_order order)
{
	struct code_writer code = {.writer = writer,
				   .histogram = exporter->histogram,
				   .order = order,
				   .has_inlined_calls =
					   pfa_histogram_flags(exporter->histogram) & PFA_HISTOGRAM_INLINES};
	bool going = true;

	for (size_t i = 0; i < order.count; i++)
		measure_mapping(&code, i);
	place_mappings(&code);
	for (size_t i = 0; going && i < order.count; i++)
		going = write_location(&code, i);
	for (size_t i = 0; going && i < code.mappings.count; i++)
		going = write_mapping(&code, code.mappings.items[i]);
	for (size_t i = 0; going && i < code.functions.count; i++)
		going = write_function(writer, code.functions.items[i]);
	table_exit(&code.mappings_by_object);
	table_exit(&code.functions_by_name);
	free(code.mappings.items);
	free(code.functions.items);
}
