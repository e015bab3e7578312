/* SPDX-License-Identifier: MIT */
/* Draws the new stacks of a diff, coloured by how each box changed. */
#include "diff/diff_flame_graph.h"

#include "export/flame_svg.h"

#include <inttypes.h>
#include <math.h>

enum trend { TREND_GREW, TREND_SHRANK, TREND_NOISE };

static const char *const trend_names[] = {"grew", "shrank", "noise"};

struct diff_drawing {
	struct flame_painter painter; /* First, as its functions cast it to this. */
	const pfa_diff *diff;
	const struct diff_table *table;
	size_t comparisons;
};

/* `strength` is from 0 to 1. */
static struct flame_colour colour_of(enum trend trend, double strength)
{
	if (trend == TREND_NOISE)
		return (struct flame_colour){0, 0, 86};
	return (struct flame_colour){trend == TREND_GREW ? 4 : 215, 90, 88 - (unsigned)(24 * strength)};
}

static void add_percentage(struct buffer *buffer, const char *before, double percentage)
{
	buffer_add_text(buffer, before);
	/* Past this the digits would not fit an integer, and would say nothing more. */
	buffer_add_real(buffer, percentage < 0 ? "-" : "+", fmin(fabs(percentage), 1e12), 2);
	buffer_add_text(buffer, "%");
}

static void describe(const struct flame_painter *painter, const struct flame *flame, struct flame_look *look)
{
	const struct diff_drawing *drawing = (const struct diff_drawing *)painter;
	const struct weight weights[SIDES] = {flame->baseline, flame->total};
	const pfa_diff_change change = judge_change(&drawing->table->noise, weights, drawing->comparisons);
	const enum trend trend = !(change.flags & PFA_CHANGE_BEYOND_NOISE) ? TREND_NOISE
				 : change.absolute > 0			   ? TREND_GREW
									   : TREND_SHRANK;
	const double now = (double)change.new_period, larger = fmax(now, now - change.absolute);

	look->class_name = trend_names[trend];
	look->is_outlined = true;
	look->colour = colour_of(trend, larger > 0 ? fmin(fabs(change.absolute) / larger, 1) : 0);
	buffer_add_text(&look->label, flame->depth > 0 ? drawing->diff->frames.items[flame->step]->chars : "all");
	buffer_format(&look->details, "%" PRIu64 " samples, was %" PRIu64, change.new_samples, change.old_samples);
	if (change.old_period > 0)
		add_percentage(&look->details, "\n", change.relative);
	else
		buffer_add_text(&look->details, "\nnew");
	if (isfinite(change.percent) && flame->depth > 0) {
		add_percentage(&look->details, ", ", change.percent);
		buffer_add_text(&look->details, " of the old total");
	}
	buffer_add_text(&look->details, trend == TREND_NOISE ? ", within noise" : "");
}

/* Returns the old period of the stacks that the new profile lacks, and that so have no width. */
static uint64_t lay_out(const pfa_diff *diff, const struct diff_table *table, bool counts_samples,
			struct flame_layout *layout)
{
	uint64_t gone = 0;

	flame_layout_init(layout, diff->context, table->noise.sides[NEW].total, counts_samples, diff->has_roots);
	for (size_t i = 0; i < table->stacks.count; i++) {
		const struct diff_stack *stack = &table->stacks.items[i];

		flame_layout_add(layout, &(struct call_path){stack->steps, stack->length, 0, stack->weights[NEW]},
				 stack->shared, stack->weights[OLD]);
		if (stack->weights[NEW].samples == 0)
			gone = saturating_add(gone, stack->weights[OLD].period);
	}
	flame_layout_finish(layout);
	return gone;
}

void diff_draw_flame_graph(const pfa_diff *diff, const struct diff_table *table, const pfa_export_options *options,
			   struct output *output)
{
	const struct flame_legend legend[] = {
		{trend_names[TREND_GREW], colour_of(TREND_GREW, 0.7)},
		{trend_names[TREND_SHRANK], colour_of(TREND_SHRANK, 0.7)},
		{"within noise", colour_of(TREND_NOISE, 0)},
		{0},
	};
	struct buffer title = {.context = diff->context};
	struct flame_layout layout;
	const uint64_t gone = lay_out(diff, table, options->flags & PFA_EXPORT_COUNT_SAMPLES, &layout);
	const struct diff_drawing drawing = {{describe, &title, legend}, diff, table, layout.boxes_opened};

	buffer_add_name(&title, options->title ? options->title : table->public.new_event, 0);
	if (!options->title) {
		buffer_format(&title, ": %" PRIu64 " samples, was %" PRIu64, table->total.new_samples,
			      table->total.old_samples);
		buffer_add_text(&title, table->noise.normalizes ? "; changes are of shares" : "");
		if (gone > 0) {
			buffer_add_real(&title, "; ", 100 * (double)gone / (double)table->total.old_period, 1);
			buffer_add_text(&title, "% of the old profile is in stacks that are gone");
		}
	}
	draw_flames(&layout, &drawing.painter, output);
	flame_layout_exit(&layout);
	free(title.items);
}
