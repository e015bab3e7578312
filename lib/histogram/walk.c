/* SPDX-License-Identifier: MIT */
/* Reading a sorted histogram: its tables, rows, values and stacks. */
#include "histogram/walk.h"

#include "base/sized.h"
#include "histogram/keyed_sort.h"
#include "object/lines.h"

enum { SITES_AHEAD = 16 };

size_t pfa_histogram_table_count(const pfa_histogram *histogram)
{
	return histogram ? histogram->sorted_tables : 0;
}

const pfa_table *pfa_histogram_table(const pfa_histogram *histogram, size_t table)
{
	return table < pfa_histogram_table_count(histogram) ? &histogram->tables.items[table]->sorted.public : NULL;
}

const pfa_row *pfa_histogram_row(const pfa_histogram *histogram, size_t table, size_t row)
{
	const pfa_table *lent = pfa_histogram_table(histogram, table);

	return lent && row < lent->row_count ? &histogram->tables.items[table]->sorted.public_rows[row] : NULL;
}

const pfa_key_value *pfa_histogram_value(pfa_histogram *histogram, size_t table, size_t row, size_t key)
{
	if (!pfa_histogram_row(histogram, table, row) || key >= histogram->rows.keys.count)
		return NULL;

	const struct key *chosen = &histogram->rows.keys.keys[key];
	const struct row *sorted = histogram->tables.items[table]->sorted.rows[row];

	key_show(chosen, row_value(sorted, chosen), pfa_histogram_row(histogram, table, row)->samples,
		 &histogram->shown);
	return &histogram->shown.public;
}

const pfa_counted_stack *pfa_histogram_stack(pfa_histogram *histogram, size_t table, size_t index)
{
	const pfa_table *lent = pfa_histogram_table(histogram, table);

	if (!lent || index >= lent->stack_count)
		return NULL;

	if (histogram->keeps_stacks) {
		histogram->lent_stack = histogram_stack(histogram, table, index);
	} else {
		const pfa_row *row = pfa_histogram_row(histogram, table, index);

		histogram->lent_stack =
			(pfa_counted_stack){.samples = row->samples, .period = row->period, .row = index};
	}
	return &histogram->lent_stack;
}

size_t pfa_histogram_site_count(const pfa_histogram *histogram)
{
	return histogram ? histogram->stacks.sites.count : 0;
}

/* The place that stands for a function is whichever was hit first, which must not pass for a sampled address. */
static void point_to_function(pfa_frame *frame)
{
	frame->flags &= ~(uint32_t)PFA_FRAME_RETURN_ADDRESS;
	frame->elf_address = pfa_symbol_address(frame->symbol);
	frame->offset = frame->symbol ? dso_file_offset(frame->dso, frame->elf_address) : 0;
}

ALWAYS_INLINE void resolve_site(pfa_histogram *histogram, uint32_t site, uint32_t flags)
{
	const struct site *stored = &histogram->stacks.sites.items[site];
	struct frame_list *frames = &histogram->lent_frames;

	frames->count = 0;
	frame_list_append(histogram->context, frames, stored->place, 0, stored->flags,
			  histogram_uses_lines(histogram) ? flags : 0, site);
	for (pfa_frame *frame = frames->items; frame && frame < frames->items + frames->count; frame++) {
		frame->flags |= flags_of_function(frame->dso, frame->symbol);
		if (histogram->stack_precision == BY_FUNCTION)
			point_to_function(frame);
	}
}

pfa_status pfa_histogram_resolve_site(pfa_histogram *histogram, uint32_t site, uint32_t flags, size_t *frame_count,
				      pfa_error *error)
{
	if (frame_count)
		*frame_count = 0;
	if (!histogram || !frame_count)
		return fail_null(error);

	struct frame_list *frames = &histogram->lent_frames;
	pfa_status status = check_flags(flags, PFA_RESOLVE_INLINES | PFA_RESOLVE_LINES, __func__, error);

	frames->count = 0;
	if (status != PFA_OK)
		return status;
	if (site >= histogram->stacks.sites.count)
		return fail(error, PFA_ERROR_ARGUMENT, "the histogram has no site %u", site);
	resolve_site(histogram, site, flags);
	*frame_count = frames->count;
	return context_status(histogram->context, error);
}

const pfa_frame *pfa_histogram_frame(const pfa_histogram *histogram, size_t index)
{
	return histogram && index < histogram->lent_frames.count ? &histogram->lent_frames.items[index] : NULL;
}

/* Objects are numbered as they were seen. The order only serves speed, so the top of an offset may be cut off. */
static uint64_t position_in_code(const struct place *place)
{
	return place ? dso_id(place->dso) << 32 | (uint32_t)place->offset : 0;
}

static void expect_lines(const struct site *sites, const struct keyed_index *ordered, size_t count)
{
	uint64_t useless_object = 0;

	for (size_t i = 0; i < count; i++) {
		if (ordered[i].key >> 32 != useless_object && sites[ordered[i].index].place &&
		    !lines_expect(sites[ordered[i].index].place))
			useless_object = ordered[i].key >> 32;
	}
}

struct site_order histogram_order_sites(const pfa_histogram *histogram, const bool *is_wanted)
{
	const struct site *sites = histogram->stacks.sites.items;
	const size_t site_count = histogram->stacks.sites.count;
	struct keyed_index *items = allocate_array(histogram->context, 2 * site_count, sizeof *items);
	struct site_order order = {allocate_array(histogram->context, site_count, sizeof *order.sites), 0};

	for (uint32_t site = 0; items && order.sites && site < site_count; site++) {
		if (site + SITES_AHEAD < site_count)
			prefetch(sites[site + SITES_AHEAD].place);
		if (!is_wanted || is_wanted[site])
			items[order.count++] = (struct keyed_index){position_in_code(sites[site].place), site};
	}
	if (items)
		sort_by_key(items, items + site_count, order.count);
	if (histogram_uses_lines(histogram))
		expect_lines(sites, items, order.count);
	for (size_t i = 0; i < order.count; i++)
		order.sites[i] = items[i].index;
	free(items);
	return order;
}

const struct frame_list *histogram_resolve_in_order(pfa_histogram *histogram, struct site_order order, size_t position,
						    uint32_t flags)
{
	const struct site *sites = histogram->stacks.sites.items;

	if (position + 2 * (size_t)SITES_AHEAD < order.count) {
		const struct place *place = sites[order.sites[position + SITES_AHEAD]].place;

		prefetch(&sites[order.sites[position + 2 * (size_t)SITES_AHEAD]]);
		/* Most places lie across two cache lines. */
		if (place) {
			prefetch(place);
			prefetch((const char *)(place + 1) - 1);
		}
	}
	resolve_site(histogram, order.sites[position], flags);
	return &histogram->lent_frames;
}
