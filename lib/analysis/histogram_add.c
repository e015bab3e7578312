/* SPDX-License-Identifier: MIT */
/* Counts samples and branches into a histogram. */
#include "analysis/filter.h"
#include "analysis/histogram_counts.h"

ALWAYS_INLINE struct group *group_of(pfa_histogram *histogram, const pfa_sample *sample)
{
	const uint32_t bits = histogram->key_bits;
	const struct group key = {
		.comm = bits & KEY_BIT(COMM) ? sample->session->sample_comm : NULL,
		.table = histogram->table_of_event.items[sample->event->index],
		.pid = bits & KEY_BIT(PID) ? sample->pid : -1,
		.tid = bits & KEY_BIT(TID) ? sample->tid : -1,
		.cpu = bits & KEY_BIT(CPU) ? sample->cpu : -1,
	};
	struct group **recent = &histogram->recent_groups[((uint32_t)sample->tid + key.table) % RECENT_GROUPS];

	return LIKELY(*recent && same_group(*recent, &key)) ? *recent : (*recent = histogram_group(histogram, &key));
}

ALWAYS_INLINE struct row_key key_of(const pfa_histogram *histogram, struct group *group, struct place *place,
				    uint64_t address)
{
	const uint32_t bits = histogram->key_bits;
	struct row_key key = histogram_frame_key(
		histogram, group, place,
		place && (bits & (KEY_BIT(SYMBOL) | KEY_BIT(SYMBOL_FROM))) ? place_symbol(place) : NULL,
		place && (bits & KEY_BIT(SRCLINE)) ? place_levels(place) : NULL);

	if (!place && (bits & KEY_BIT(ADDRESS)))
		key.offset = address;
	return key;
}

static void count_as_filtered(pfa_histogram *histogram, const pfa_sample *sample, struct weight weight)
{
	weight_add(&histogram->tables.items[histogram->table_of_event.items[sample->event->index]]->filtered, weight);
}

static bool is_filtered_out(pfa_histogram *histogram, const pfa_sample *sample)
{
	int passes = 0;

	pfa_filter_test(histogram->filter, sample, &passes, NULL);
	if (!passes)
		count_as_filtered(histogram, sample, (struct weight){1, sample->period});
	return !passes;
}

ALWAYS_INLINE struct row *row_of(pfa_histogram *histogram, struct group *group, const pfa_sample *sample)
{
	const uint32_t bits = histogram->key_bits;
	struct place resolved, *place = NULL;

	/* Names without lines need no interned place, and keys without names need no file. */
	if (LIKELY((bits & (KEY_BIT(SYMBOL) | KEY_BIT(SRCLINE))) == KEY_BIT(SYMBOL)))
		place = sample_resolve(sample, &resolved) ? &resolved : NULL;
	else if (bits >= KEY_BIT(DSO))
		place = sample_leaf(sample).place;

	const struct row_key key = key_of(histogram, group, place, sample->ip);

	return intern_row(histogram, &key);
}

static void count_with_stack(pfa_histogram *histogram, struct group *group, const pfa_sample *sample,
			     struct weight weight)
{
	const struct raw_stack *raw = sample_raw_stack(sample, !histogram->keeps_places);

	if (UNLIKELY(raw->count == 0))
		return;

	/* The stack settles the row, unless it starts elsewhere or in no map. */
	bool settles_row = raw->items[0].address == sample->ip && raw->items[0].place &&
			   sample->mode == (raw->items[0].flags & PFA_FRAME_KERNEL ? PFA_MODE_KERNEL : PFA_MODE_USER);
	struct row *row = LIKELY(settles_row) ? NULL : row_of(histogram, group, sample);
	struct fingerprint print = row ? start_fingerprint(row) : start_fingerprint(group);

	/* Places are aligned and far apart, which leaves the low bits to the flags. */
	for (const struct raw_frame *frame = raw->items, *end = frame + raw->count; frame < end; frame++)
		print = extend_fingerprint(print, (uintptr_t)frame->place + frame->flags);

	struct stack_count *count = find_stack_count(histogram, print);

	if (UNLIKELY(!count))
		count = histogram_add_stack_count(histogram, print, row ? row : row_of(histogram, group, sample),
						  stack_table_intern(histogram->stacks, raw));
	if (LIKELY(count))
		weight_add(&count->weight, weight);
}

/*
 * A sample costs a chain of reads that miss the cache: its symbol, its row's slot, its row. Taking each step for a
 * whole batch lets the processor wait for them all at once.
 */
void histogram_count_batch(pfa_histogram *histogram)
{
	const struct batched_sample *batch = histogram->batch;
	const size_t count = histogram->batch_count;
	struct row_key keys[BATCH_SIZE];
	uint64_t hashes[BATCH_SIZE];

	histogram->batch_count = 0;
	for (size_t i = 0; i < count; i++)
		keys[i] = (struct row_key){.group = batch[i].group,
					   .dso = batch[i].dso,
					   .symbol = dso_find_symbol(batch[i].dso, batch[i].offset, 0)};
	for (size_t i = 0; i < count; i++)
		table_prefetch_slot(&histogram->rows, hashes[i] = hash_row(&keys[i]));
	for (size_t i = 0; i < count; i++)
		table_prefetch_item(&histogram->rows, hashes[i]);
	for (size_t i = 0; i < count; i++) {
		struct row *row = find_row(histogram, &keys[i], hashes[i]);

		if (LIKELY(row) || (row = histogram_add_row(histogram, keys[i])))
			weight_add(&row->self, (struct weight){1, batch[i].period});
		pfa_dso_put(batch[i].dso);
	}
}

/* Only an address of a file that is already read can wait: nothing that happens later changes its name. */
ALWAYS_INLINE bool add_to_batch(pfa_histogram *histogram, struct group *group, const pfa_sample *sample)
{
	pfa_maps *maps = histogram->key_bits / KEY_BIT(SYMBOL) == 1 ? sample_maps(sample) : NULL;
	const pfa_map *map = LIKELY(maps) ? maps_find(maps, sample->ip) : NULL;

	if (UNLIKELY(!map || map->can_hold_generated_code || !map->dso->loaded))
		return false;
	histogram->batch[histogram->batch_count++] = (struct batched_sample){
		group, pfa_dso_get(map->dso), sample->ip - map->start + map->offset, sample->period};
	if (histogram->batch_count == BATCH_SIZE)
		histogram_count_batch(histogram);
	return true;
}

ALWAYS_INLINE void count_sample(pfa_histogram *histogram, const pfa_sample *sample)
{
	if (UNLIKELY(histogram->filter) && is_filtered_out(histogram, sample))
		return;

	const struct weight weight = {1, sample->period};
	struct group *group = group_of(histogram, sample);
	struct row *row;

	if (UNLIKELY(!group))
		return;
	if (histogram->keeps_stacks)
		count_with_stack(histogram, group, sample, weight);
	else if (!add_to_batch(histogram, group, sample) && (row = row_of(histogram, group, sample)))
		weight_add(&row->self, weight);
}

/* The block that a branch ends starts at the target of the branch before, if no branch in between went unrecorded. */
static void note_block_start(struct row *row, const pfa_sample *sample, size_t index, struct place *end)
{
	if (index + 1 >= sample->branch_count ||
	    !(sample->session->sample.layout->public.branch_sample_type & PERF_SAMPLE_BRANCH_ANY))
		return;

	struct place *start = sample_raw_branch(sample, index + 1).to.place;

	if (start && start->dso == end->dso && start->offset <= end->offset &&
	    place_symbol(start) == place_symbol(end) && (row->block_start == 0 || start->offset < row->block_start))
		row->block_start = start->offset;
}

static void count_branches(pfa_histogram *histogram, const pfa_sample *sample)
{
	const uint32_t bits = histogram->key_bits;
	const bool context_passes = filter_passes_context(histogram->filter, sample);
	struct group *group = group_of(histogram, sample);

	for (size_t i = 0; group && i < sample->branch_count; i++) {
		const struct raw_branch branch = sample_raw_branch(sample, i);
		struct place *from = branch.from.place, *to = branch.to.place;
		const struct weight weight = {1, bits & KEY_BIT(BLOCK) ? branch.cycles : 1};

		if ((bits & KEY_BIT(BLOCK)) && (branch.cycles == 0 || !from))
			continue;
		if (histogram->filter && !(context_passes && (filter_passes_place(histogram->filter, from) ||
							      filter_passes_place(histogram->filter, to)))) {
			count_as_filtered(histogram, sample, weight);
			continue;
		}

		struct row_key key = key_of(histogram, group, from, branch.from.address);

		if (to && (bits & (KEY_BIT(DSO_TO) | KEY_BIT(SYMBOL_TO))))
			key.dso_to = to->dso;
		if (to && (bits & KEY_BIT(SYMBOL_TO)))
			key.symbol_to = place_symbol(to);
		if (bits & KEY_BIT(MISPREDICT))
			key.branch_flags = branch.flags & PFA_BRANCH_MISPREDICTED ? PFA_BRANCH_MISPREDICTED
										  : branch.flags & PFA_BRANCH_PREDICTED;
		if (bits & KEY_BIT(CYCLES))
			key.cycles = branch.cycles;

		struct row *row = intern_row(histogram, &key);

		if (UNLIKELY(!row))
			return;
		weight_add(&row->self, weight);
		if (bits & KEY_BIT(BLOCK))
			note_block_start(row, sample, i, from);
	}
}

pfa_status pfa_histogram_add(pfa_histogram *histogram, const pfa_sample *sample, pfa_error *error)
{
	if (UNLIKELY(!histogram || !sample))
		return fail_null(error);

	const pfa_session *session = sample->session;

	if (UNLIKELY(session->context != histogram->context))
		return fail(error, PFA_ERROR_ARGUMENT, "the sample is of another session than the histogram");
	if (UNLIKELY(!histogram->has_seen_sample ||
		     histogram->table_of_event.count != session->environment.events.count))
		histogram_learn_events(histogram, &session->environment);
	histogram->has_seen_sample = true;
	if (UNLIKELY(histogram->context->exhausted))
		return fail_memory(error);
	if (histogram->flags & PFA_HISTOGRAM_BRANCHES)
		count_branches(histogram, sample);
	else
		count_sample(histogram, sample);
	return context_status(histogram->context, error);
}

pfa_status pfa_histogram_add_all(pfa_histogram *histogram, pfa_session *session, pfa_error *error)
{
	const pfa_sample *sample;
	pfa_status status = PFA_OK;

	if (!histogram || !session)
		return fail_null(error);
	if (session->context != histogram->context)
		return fail(error, PFA_ERROR_ARGUMENT, "the histogram was made for another session");
	while (status == PFA_OK && (status = pfa_session_next_sample(session, &sample, error)) == PFA_OK)
		status = pfa_histogram_add(histogram, sample, error);
	return status == PFA_END ? PFA_OK : status;
}
