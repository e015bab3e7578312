/* SPDX-License-Identifier: MIT */
#include "counts/stack_store.h"

/* NO_INDEX if memory ran out. */
static uint32_t number_site(struct stack_store *store, struct row_set *rows, const struct raw_frame *frame)
{
	const struct fingerprint print = site_fingerprint(frame);
	const uint32_t number = fingerprint_table_find(&store->site_numbers, print);

	if (LIKELY(number != NO_INDEX))
		return number;
	if ((frame->place && !rows_hold_object(rows, frame->place->dso)) ||
	    !array_reserve(rows->context, &store->sites, store->sites.count + 1) ||
	    !fingerprint_table_insert(rows->context, &store->site_numbers, print, store->sites.count))
		return NO_INDEX;
	store->sites.items[store->sites.count] = (struct site){frame->place, frame->flags};
	return (uint32_t)store->sites.count++;
}

void stack_store_add(struct stack_store *store, struct row_set *rows, struct fingerprint print, struct row *row,
		     const struct raw_frame *frames, size_t count, struct weight weight)
{
	const uint32_t index = fingerprint_table_find(&store->stack_indexes, print);
	const size_t first = store->numbers.count;

	if (index != NO_INDEX) {
		weight_add(&store->stacks.items[index].weight, weight);
		return;
	}
	if (!array_reserve(rows->context, &store->numbers, first + count + 1) ||
	    !array_reserve(rows->context, &store->stacks, store->stacks.count + 1))
		return;
	for (size_t i = 0; i < count; i++) {
		store->numbers.items[first + i] = number_site(store, rows, &frames[i]);
		if (store->numbers.items[first + i] == NO_INDEX)
			return;
	}
	if (!fingerprint_table_insert(rows->context, &store->stack_indexes, print, store->stacks.count))
		return;
	store->stacks.items[store->stacks.count++] = (struct stored_stack){weight, row, first};
	store->numbers.count += count;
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
	store->sites.count = kept;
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
