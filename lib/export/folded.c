/* SPDX-License-Identifier: MIT */
/* Writes folded stacks: a line for each stack, with its frames from the root down and then its weight. */
#include "export/folded.h"

#include "base/text.h"
#include "export/export.h"

#include <perfanalysis/dso.h>
#include <perfanalysis/symbol.h>
#include <string.h>

/* Names are copied this many bytes at a time, which for most is once. Both buffers have room for the excess. */
enum { COPY_SIZE = 32 };

struct folded_writer {
	struct exporter *exporter;
	struct call_paths paths;
	struct buffer label;
	struct buffer names; /* The frame of each rank, escaped once, after a semicolon. */
	ARRAY(size_t) name_starts;
	struct buffer line;
	ARRAY(size_t) line_ends; /* The length of the line after each step of its path. */
};

/* Functions of one name make one frame, whatever their objects. What has none goes by its object's name. */
static int compare_frames(const struct call *left, const struct call *right)
{
	if (!left->symbol && !right->symbol)
		return compare_names(pfa_dso_name(left->dso), pfa_dso_name(right->dso));
	return left->symbol == right->symbol
		       ? 0
		       : compare_names(pfa_symbol_name(left->symbol), pfa_symbol_name(right->symbol));
}

void add_folded_frame(struct buffer *out, struct buffer *label)
{
	size_t number = label->count, done = 0;

	while (number > 0 && ((label->items[number - 1] >= '0' && label->items[number - 1] <= '9') ||
			      label->items[number - 1] == '.'))
		number--;

	bool is_plain = label->count == 0 ||
			(!memchr(label->items, ';', label->count) && (number == 0 || label->items[number - 1] != ' '));

	for (size_t i = 0; !is_plain && i < label->count; i++) {
		if (label->items[i] == ';' || (label->items[i] == ' ' && i + 1 == number)) {
			buffer_add(out, label->items + done, i - done);
			buffer_format(out, "\\x%02x", label->items[i]);
			done = i + 1;
		}
	}
	if (done < label->count)
		buffer_add(out, label->items + done, label->count - done);
	label->count = 0;
}

static bool escape_names(struct folded_writer *writer)
{
	pfa_context *context = writer->exporter->context;

	for (size_t rank = 0;
	     array_append(context, &writer->name_starts, writer->names.count) && rank < writer->paths.rank_count;
	     rank++) {
		const struct call *call = call_paths_call_of_rank(&writer->paths, rank);

		buffer_add(&writer->names, ";", 1);
		add_function_label(&writer->label, call->symbol, call->dso);
		add_folded_frame(&writer->names, &writer->label);
	}
	return array_reserve(context, &writer->names, writer->names.count + COPY_SIZE) && !context->exhausted;
}

/* Rewrites the line from the first step in which the path differs from the one before. */
static bool set_line(struct folded_writer *writer, const struct call_path *path, uint32_t shared)
{
	const struct exporter *exporter = writer->exporter;
	struct buffer *line = &writer->line;

	if (!array_reserve(exporter->context, &writer->line_ends, path->length))
		return false;

	size_t *ends = writer->line_ends.items;

	if (shared == 0) {
		line->count = 0;
		add_root_label(&writer->label, exporter,
			       pfa_histogram_row(exporter->histogram, exporter_single_table(exporter), path->row));
		add_folded_frame(line, &writer->label);
		ends[shared++] = line->count;
	}

	size_t length = ends[shared - 1];

	for (uint32_t step = shared; step < path->length; step++) {
		const size_t *starts = &writer->name_starts.items[path->steps[step]];
		const size_t start = starts[0] + (length == 0), size = starts[1] - start;

		if (!array_reserve(exporter->context, line, length + size + COPY_SIZE))
			return false;
		for (size_t done = 0; done < size; done += COPY_SIZE)
			memcpy(line->items + length + done, writer->names.items + start + done, COPY_SIZE);
		ends[step] = length += size;
	}
	line->count = length;
	return true;
}

static void write_lines(struct folded_writer *writer)
{
	const struct call_paths *paths = &writer->paths;
	struct output *output = &writer->exporter->output;
	uint32_t shared = 0;

	for (size_t i = 0; i < paths->count && output_flush_if_full(output);) {
		const struct call_path *path = &paths->paths[i];
		struct weight weight = path->weight;

		if (!set_line(writer, path, shared))
			return;
		while (++i < paths->count && (shared = call_paths_shared(paths, i)) == paths->paths[i].length)
			weight_add(&weight, paths->paths[i].weight);
		buffer_add(&output->buffer, writer->line.items, writer->line.count);
		buffer_add(&output->buffer, " ", 1);
		buffer_add_decimal(&output->buffer, exporter_weight(writer->exporter, weight));
		buffer_add(&output->buffer, "\n", 1);
	}
}

void export_folded(struct exporter *exporter)
{
	const struct buffer empty = {.context = exporter->context};
	struct folded_writer writer = {.exporter = exporter, .label = empty, .names = empty, .line = empty};

	if (exporter_sort_paths(exporter, &writer.paths, compare_frames) && escape_names(&writer))
		write_lines(&writer);
	call_paths_exit(&writer.paths);
	free(writer.label.items);
	free(writer.names.items);
	free(writer.name_starts.items);
	free(writer.line.items);
	free(writer.line_ends.items);
}
