/* SPDX-License-Identifier: MIT */
#include "counts/stack_store.h"

/* NO_INDEX if memory ran out. */
static uint32_t number_site(pfa_context *context, struct stack_store *store, const struct raw_frame *frame)
{
	const struct fingerprint print = site_fingerprint(frame);
	const uint32_t number = fingerprint_table_find(&store->site_numbers, print);

	if (LIKELY(number != NO_INDEX))
		return number;
	if (!array_reserve(context, &store->sites, store->sites.count + 1) ||
	    !fingerprint_table_insert(context, &store->site_numbers, print, store->sites.count))
		return NO_INDEX;
	store->sites.items[store->sites.count] = (struct site){frame->place, frame->flags};
	return (uint32_t)store->sites.count++;
}

void stack_store_add(pfa_context *context, struct stack_store *store, struct fingerprint print, struct row *row,
		     const struct raw_frame *frames, size_t count, struct weight weight)
{
	const uint32_t index = fingerprint_table_find(&store->stack_indexes, print);
	const size_t first = store->numbers.count;

	if (index != NO_INDEX) {
		weight_add(&store->stacks.items[index].weight, weight);
		return;
	}
	if (!array_reserve(context, &store->numbers, first + count + 1) ||
	    !array_reserve(context, &store->stacks, store->stacks.count + 1))
		return;
	for (size_t i = 0; i < count; i++) {
		store->numbers.items[first + i] = number_site(context, store, &frames[i]);
		if (store->numbers.items[first + i] == NO_INDEX)
			return;
	}
	if (!fingerprint_table_insert(context, &store->stack_indexes, print, store->stacks.count))
		return;
	store->stacks.items[store->stacks.count++] = (struct stored_stack){weight, row, first};
	store->numbers.count += count;
}

/* Hints that a new stack will be added. Its outer sites are mostly those of other recent stacks. */
ALWAYS_INLINE void prefetch_sites(const struct stack_store *store, const struct raw_frame *frames, size_t count)
{
	enum { INNER_SITES = 4 };

	for (size_t i = 0; i < MIN(count, INNER_SITES); i++)
		fingerprint_table_prefetch(&store->site_numbers, site_fingerprint(&frames[i]));
}

void stack_store_add_batch(pfa_context *context, struct stack_store *store, const struct batch *batch,
			   const struct raw_frame *frames)
{
	const size_t *bounds = batch->bounds, count = batch->count;
	struct fingerprint prints[LARGEST_BATCH];
	uint32_t indexes[LARGEST_BATCH];

	for (size_t i = 0; i < count; i++) {
		prints[i] = stack_fingerprint(batch->samples[i].row, frames + bounds[i], bounds[i + 1] - bounds[i]);
		fingerprint_table_prefetch(&store->stack_indexes, prints[i]);
	}
	for (size_t i = 0; i < count; i++) {
		indexes[i] = fingerprint_table_find(&store->stack_indexes, prints[i]);
		if (indexes[i] != NO_INDEX)
			prefetch(&store->stacks.items[indexes[i]]);
		else
			prefetch_sites(store, frames + bounds[i], bounds[i + 1] - bounds[i]);
	}
	for (size_t i = 0; i < count; i++) {
		const struct batched_sample *sample = &batch->samples[i];

		if (indexes[i] != NO_INDEX)
			weight_add(&store->stacks.items[indexes[i]].weight, sample->weight);
		else
			stack_store_add(context, store, prints[i], sample->row, frames + bounds[i],
					bounds[i + 1] - bounds[i], sample->weight);
	}
}

void stack_store_hold_objects(struct stack_store *store, struct row_set *rows)
{
	for (; store->held_sites < store->sites.count; store->held_sites++) {
		struct site *site = &store->sites.items[store->held_sites];

		/* Without memory the site loses its place, so that it cannot outlive its object. */
		if (site->place && !rows_hold_object(rows, site->place->dso))
			site->place = NULL;
	}
}

static void compact_stacks(struct stack_store *store, uint32_t *new_indexes)
{
	size_t kept = 0, kept_numbers = 0;

	for (size_t i = 0; i < store->stacks.count; i++) {
		struct stored_stack stack = store->stacks.items[i];
		const size_t length = stack_store_length(store, i);

		new_indexes[i] = stack.weight.samples > 0 ? (uint32_t)kept : NO_INDEX;
		if (stack.weight.samples == 0)
			continue;
		memmove(store->numbers.items + kept_numbers, stack_store_numbers(store, i), length * sizeof(uint32_t));
		stack.first = kept_numbers;
		store->stacks.items[kept++] = stack;
		kept_numbers += length;
	}
	store->stacks.count = kept;
	store->numbers.count = kept_numbers;
	fingerprint_table_renumber(&store->stack_indexes, new_indexes);
}

static void compact_sites(struct stack_store *store, uint32_t *new_numbers)
{
	uint32_t kept = 0;

	for (size_t i = 0; i < store->sites.count; i++)
		new_numbers[i] = NO_INDEX;
	for (size_t i = 0; i < store->numbers.count; i++)
		new_numbers[store->numbers.items[i]] = 0;
	for (size_t i = 0; i < store->sites.count; i++) {
		if (new_numbers[i] == NO_INDEX)
			continue;
		new_numbers[i] = kept;
		store->sites.items[kept++] = store->sites.items[i];
	}
	store->held_sites = store->sites.count = kept;
	for (size_t i = 0; i < store->numbers.count; i++)
		store->numbers.items[i] = new_numbers[store->numbers.items[i]];
	fingerprint_table_renumber(&store->site_numbers, new_numbers);
}

void stack_store_sweep(struct stack_store *store, struct row_set *rows)
{
	uint32_t *renumbering =
		allocate_array(rows->context, MAX(store->stacks.count, store->sites.count), sizeof *renumbering);

	/* The rows of faded stacks are about to go, so nothing may be left that points to them. */
	if (!renumbering) {
		stack_store_exit(store);
		return;
	}
	compact_stacks(store, renumbering);
	compact_sites(store, renumbering);
	free(renumbering);
	for (size_t i = 0; i < store->sites.count; i++) {
		if (store->sites.items[i].place)
			rows_mark_object(rows, store->sites.items[i].place->dso);
	}
}

void stack_store_exit(struct stack_store *store)
{
	free(store->stacks.items);
	free(store->numbers.items);
	free(store->sites.items);
	fingerprint_table_exit(&store->stack_indexes);
	fingerprint_table_exit(&store->site_numbers);
	*store = (struct stack_store){0};
}
