/* SPDX-License-Identifier: MIT */
#ifndef PFA_COUNTS_STACK_STORE_H
#define PFA_COUNTS_STACK_STORE_H

#include "counts/sample_batch.h"

/* A frame without its run-time address, and so the same in every process. */
struct site {
	struct place *place; /* NULL outside every map. */
	uint32_t flags;	     /* pfa_frame_flag bits. */
};

/* The samples of one row that have one stack. */
struct stored_stack {
	struct weight weight;
	struct row *row;
	/* Where its site numbers start in `numbers`, leaf first. They end where the next stack's start. */
	size_t first;
};

/*
 * The distinct stacks of a histogram, in the order that they were first seen. Each takes 4 bytes a frame, 32 for its
 * counts and 21 to 43 in the table of fingerprints. The row set holds the objects. A zeroed store is empty.
 */
struct stack_store {
	ARRAY(struct stored_stack) stacks;
	ARRAY(uint32_t) numbers;
	ARRAY(struct site) sites;
	size_t held_sites; /* The first so many have their objects held. */
	struct fingerprint_table stack_indexes, site_numbers;
};

/* Places are aligned to 8 and larger than the flags, so a sum tells both. */
ALWAYS_INLINE uint64_t site_word(const struct raw_frame *frame)
{
	return (uintptr_t)frame->place + frame->flags;
}

ALWAYS_INLINE struct fingerprint site_fingerprint(const struct raw_frame *frame)
{
	return (struct fingerprint){hash_number(site_word(frame)), 0};
}

/* The row is part of a stack's identity, and through it the value of every key. Addresses are not. */
ALWAYS_INLINE struct fingerprint stack_fingerprint(const struct row *row, const struct raw_frame *frames, size_t count)
{
	struct fingerprint print = fingerprint_start((uintptr_t)row);

	for (size_t i = 0; i < count; i++)
		print = fingerprint_extend(print, site_word(&frames[i]));
	return print;
}

/*
 * Adding uses the context only to allocate, and reads no row or place, so a worker can do it.
 * stack_store_hold_objects() is due afterwards, before anything can sweep the session.
 */

/* Adds `weight` to the stack that has this fingerprint, which is stored if it is new. Its places are interned. */
void stack_store_add(pfa_context *context, struct stack_store *store, struct fingerprint print, struct row *row,
		     const struct raw_frame *frames, size_t count, struct weight weight);

/* The same for each sample of a batch, all of which have their rows. */
void stack_store_add_batch(pfa_context *context, struct stack_store *store, const struct batch *batch,
			   const struct raw_frame *frames);

/* Makes the row set hold the objects of the sites that are new. */
void stack_store_hold_objects(struct stack_store *store, struct row_set *rows);

static inline size_t stack_store_length(const struct stack_store *store, size_t index)
{
	const size_t end =
		index + 1 < store->stacks.count ? store->stacks.items[index + 1].first : store->numbers.count;

	return end - store->stacks.items[index].first;
}

static inline const uint32_t *stack_store_numbers(const struct stack_store *store, size_t index)
{
	return store->numbers.items + store->stacks.items[index].first;
}

/* Drops the stacks that have no samples and the sites that only they had, and marks the objects of the others. */
void stack_store_sweep(struct stack_store *store, struct row_set *rows);

void stack_store_exit(struct stack_store *store);

#endif
