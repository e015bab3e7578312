/* SPDX-License-Identifier: MIT */
#include "support/analysis.h"

#include "base/compiler.h"

#include <stdlib.h>

enum { MOST_SAMPLES = 2000, ROWS_WITH_TREES = 3, LISTED_SYMBOLS = 3 };

static const struct {
	const char *keys;
	uint64_t flags;
} views[] = {
	{"comm,pid,tid,cpu,symbol,srcline", PFA_HISTOGRAM_CHILDREN | PFA_HISTOGRAM_INLINES},
	{"dso,symbol", PFA_HISTOGRAM_STACKS},
	{"symbol_from,symbol_to,mispredict,cycles,block", 0},
	{"address,cgroup,parent,symbol_daddr,dcacheline,mem", 0},
};

struct analysis {
	struct findings *findings;
	pfa_error *error;
	pfa_session *session;
	pfa_filter *filter;
	pfa_histogram *histograms[LENGTH_OF(views)], *merged;
	pfa_annotation *annotation;
	pfa_timeline *timeline;
	pfa_stack *kept_stack;
	pfa_location kept_location;
};

void note_number(struct findings *findings, uint64_t number)
{
	findings->digest = (findings->digest ^ number) * UINT64_C(0x100000001b3) + 1;
}

void note_text(struct findings *findings, const char *text)
{
	for (note_number(findings, text != NULL); text && *text; text++)
		note_number(findings, (uint8_t)*text);
}

void note_frame(struct findings *findings, const pfa_frame *frame)
{
	findings->named_frames += frame->symbol != NULL;
	note_text(findings, pfa_dso_path(frame->dso));
	note_text(findings, pfa_symbol_name(frame->symbol));
	note_text(findings, frame->file);
	note_number(findings, frame->elf_address + frame->line + frame->flags + frame->reason);
}

pfa_status note_stack(struct findings *findings, pfa_stack *stack, pfa_error *error)
{
	size_t count;
	pfa_status status = pfa_stack_resolve(stack, PFA_RESOLVE_INLINES | PFA_RESOLVE_LINES, &count, error);

	for (size_t i = 0; status == PFA_OK && i < count; i++)
		note_frame(findings, pfa_stack_frame(stack, i));
	note_text(findings, pfa_stack_end_text(pfa_stack_end(stack)));
	return status;
}

static pfa_status take_sample(struct analysis *self, const pfa_sample *sample)
{
	const pfa_branch *branch;
	const pfa_frame *frame;
	pfa_stack *stack = NULL;
	pfa_status status = pfa_sample_frame(sample, PFA_RESOLVE_LINES, &frame, self->error);

	self->findings->samples++;
	if (status == PFA_OK && (status = pfa_sample_stack(sample, &stack, self->error)) == PFA_OK) {
		note_frame(self->findings, frame);
		status = note_stack(self->findings, stack, self->error);
	}
	if (status == PFA_OK && self->findings->samples % 7 == 1) {
		pfa_stack_put(self->kept_stack);
		self->kept_stack = pfa_stack_get(stack);
		status = pfa_sample_locate(sample, &self->kept_location, self->error);
	}
	for (size_t i = 0; status == PFA_OK && i < sample->branch_count; i++) {
		if ((status = pfa_sample_branch(sample, i, 0, &branch, self->error)) == PFA_OK)
			note_number(self->findings, branch->target->elf_address + branch->saturated);
	}
	for (size_t i = 0; status == PFA_OK && i < LENGTH_OF(views); i++)
		status = pfa_histogram_add(self->histograms[i], sample, self->error);
	if (status == PFA_OK)
		status = pfa_timeline_add(self->timeline, sample, self->error);
	return status == PFA_OK ? pfa_annotation_add(self->annotation, sample, self->error) : status;
}

static pfa_status note_rows(struct analysis *self, pfa_histogram *histogram, size_t table, size_t rows_with_trees)
{
	pfa_status status = PFA_OK;
	const pfa_row *row;
	size_t nodes;

	for (size_t i = 0; status == PFA_OK && (row = pfa_histogram_row(histogram, table, i)); i++) {
		note_text(self->findings, row->comm);
		note_text(self->findings, pfa_symbol_name(row->symbol));
		note_number(self->findings, row->period + 3 * row->children_period + row->address + row->block_start);
		/* No row can hold more than all. */
		if (row->children_samples > pfa_histogram_table(histogram, table)->samples ||
		    row->children_samples < row->samples)
			abort();
		if (i < rows_with_trees && (status = pfa_histogram_tree(histogram, table, i, (uint32_t)i % 3, 0, &nodes,
									self->error)) == PFA_OK)
			note_number(self->findings, nodes);
	}
	return status;
}

static pfa_status note_histogram(struct analysis *self, pfa_histogram *histogram, size_t rows_with_trees)
{
	pfa_status status = pfa_histogram_sort(histogram, self->error);

	for (size_t table = 0; status == PFA_OK && table < pfa_histogram_table_count(histogram); table++)
		status = note_rows(self, histogram, table, rows_with_trees);
	return status;
}

static pfa_status note_export(void *findings, const uint8_t *bytes, size_t size, pfa_error *error)
{
	(void)error;
	for (size_t i = 0; i < size; i += 1 + size / 256)
		note_number(findings, bytes[i]);
	return PFA_OK;
}

/* A timeline has the date of its file, so it cannot be part of the digest. */
static pfa_status ignore_export(void *user, const uint8_t *bytes, size_t size, pfa_error *error)
{
	(void)user, (void)bytes, (void)size, (void)error;
	return PFA_OK;
}

static pfa_status note_listings(struct analysis *self, size_t event)
{
	const pfa_instruction *instruction;
	const pfa_listing *listing;
	size_t count;
	pfa_status status = pfa_annotation_sort(self->annotation, event, &count, self->error);

	for (size_t i = 0; status == PFA_OK && i < MIN(count, LISTED_SYMBOLS); i++) {
		status = pfa_annotation_list(self->annotation, pfa_annotation_symbol(self->annotation, i)->symbol,
					     event, PFA_RESOLVE_LINES, &listing, self->error);
		for (size_t k = 0; status == PFA_OK && (instruction = pfa_annotation_instruction(self->annotation, k));
		     k++) {
			note_text(self->findings, instruction->text);
			note_number(self->findings, instruction->samples + instruction->cycles + instruction->line);
		}
	}
	return status;
}

/* The session is gone by now, which all of this must outlast. */
static pfa_status note_diff(struct analysis *self)
{
	const pfa_diff_options options = {.size = sizeof options, .flags = PFA_DIFF_STACKS};
	const pfa_diff_change *change;
	pfa_diff *diff;
	pfa_status status = pfa_diff_new(self->histograms[1], self->histograms[1], &options, &diff, self->error);

	for (size_t row = 0; (change = pfa_diff_row_change(diff, 0, row, PFA_MEASURE_CHILDREN)); row++) {
		note_number(self->findings, change->old_period + change->new_samples + change->flags);
		for (size_t key = 0; pfa_diff_key_name(diff, key); key++)
			note_text(self->findings, pfa_diff_row_value(diff, 0, row, key)->text);
	}
	for (uint32_t format = 0; status == PFA_OK && format <= PFA_EXPORT_FLAME_GRAPH; format++)
		status = pfa_diff_export(diff, format, NULL, note_export, self->findings, self->error);
	pfa_diff_put(diff);
	return status;
}

static pfa_status conclude(struct analysis *self, size_t event_count)
{
	const uint32_t last_format = pfa_features() & PFA_FEATURE_ZLIB ? PFA_EXPORT_PPROF : PFA_EXPORT_FLAME_GRAPH;
	const pfa_histogram_options options = {.size = sizeof options, .flags = views[0].flags};
	pfa_status status = pfa_histogram_new(NULL, views[0].keys, &options, &self->merged, self->error);

	for (size_t i = 0; status == PFA_OK && i < LENGTH_OF(views); i++)
		status = note_histogram(self, self->histograms[i], views[i].flags ? ROWS_WITH_TREES : 0);
	for (uint32_t format = 0; status == PFA_OK && format <= last_format; format++)
		status = pfa_histogram_export(self->histograms[format != PFA_EXPORT_PPROF], format, NULL, note_export,
					      self->findings, self->error);
	if (status == PFA_OK &&
	    (status = pfa_histogram_merge(self->merged, self->histograms[0], self->error)) == PFA_OK)
		status = pfa_histogram_decay(self->merged, 0.9, self->error);
	if (status == PFA_OK)
		status = note_histogram(self, self->merged, ROWS_WITH_TREES);
	if (status == PFA_OK)
		status = note_diff(self);
	for (size_t event = 0; status == PFA_OK && event < MIN(event_count, 4); event++)
		status = note_listings(self, event);
	note_text(self->findings, pfa_symbol_name(self->kept_location.symbol));
	return status == PFA_OK && self->kept_stack ? note_stack(self->findings, self->kept_stack, self->error)
						    : status;
}

static pfa_status prepare(struct analysis *self, pfa_source *source, const pfa_session_options *options)
{
	pfa_status status = pfa_session_new(source, options, &self->session, self->error);

	if (status == PFA_OK && (status = pfa_filter_new(&self->filter, self->error)) == PFA_OK)
		status = pfa_filter_add(self->filter, "comm", "specimen", self->error);
	for (size_t i = 0; status == PFA_OK && i < LENGTH_OF(views); i++) {
		const pfa_histogram_options view = {.size = sizeof view,
						    .flags = views[i].flags,
						    .filter = i + 1 == LENGTH_OF(views) ? self->filter : NULL};

		status = pfa_histogram_new(self->session, views[i].keys, &view, &self->histograms[i], self->error);
	}
	if (status == PFA_OK) {
		const pfa_timeline_options timeline = {sizeof timeline, PFA_RESOLVE_INLINES | PFA_RESOLVE_LINES};

		status = pfa_timeline_new(self->session, &timeline, &self->timeline, self->error);
	}
	return status == PFA_OK ? pfa_annotation_new(self->session, NULL, &self->annotation, self->error) : status;
}

pfa_status analyse(pfa_source *source, const pfa_session_options *options, struct findings *findings, pfa_error *error)
{
	struct analysis self = {.findings = findings, .error = error};
	pfa_status status, reading = PFA_OK;
	const pfa_sample *sample;

	*findings = (struct findings){0};
	pfa_location_init(&self.kept_location, sizeof self.kept_location);
	status = prepare(&self, source, options);
	while (status == PFA_OK && findings->samples < MOST_SAMPLES &&
	       (reading = pfa_session_next_sample(self.session, &sample, error)) == PFA_OK) {
		status = take_sample(&self, sample);
		if (findings->samples % 16 == 0)
			pfa_session_sweep(self.session);
	}

	size_t event_count =
		findings->samples > 0 ? pfa_environment_event_count(pfa_session_environment(self.session)) : 0;

	pfa_session_put(self.session);
	if (status == PFA_OK)
		status = pfa_timeline_export(self.timeline, PFA_EXPORT_FIREFOX, NULL, ignore_export, NULL, error);
	pfa_timeline_put(self.timeline);
	if (status == PFA_OK)
		status = conclude(&self, event_count);
	pfa_histogram_put(self.merged);
	for (size_t i = 0; i < LENGTH_OF(views); i++)
		pfa_histogram_put(self.histograms[i]);
	pfa_annotation_put(self.annotation);
	pfa_filter_put(self.filter);
	pfa_stack_put(self.kept_stack);
	pfa_location_exit(&self.kept_location);
	return status != PFA_OK || reading == PFA_END ? status : reading;
}

pfa_status analyse_memory(const uint8_t *bytes, size_t size, const pfa_session_options *options,
			  struct findings *findings, pfa_error *error)
{
	pfa_source *source;
	pfa_status status = pfa_source_open_memory(bytes, size, NULL, &source, error);

	*findings = (struct findings){0};
	if (status == PFA_OK)
		status = analyse(source, options, findings, error);
	pfa_source_put(source);
	return status;
}
