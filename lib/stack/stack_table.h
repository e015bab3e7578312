/* SPDX-License-Identifier: MIT */
#ifndef PFA_STACK_STACK_TABLE_H
#define PFA_STACK_STACK_TABLE_H

#include "base/fingerprint.h"
#include "process/resolver.h"

#include <perfanalysis/stack.h>

enum { DEFAULT_MAX_STACK = 4096, LARGEST_MAX_STACK = 65535 };

/* One frame as it is found. It holds no reference: whoever keeps one takes a reference to place->dso. */
struct raw_frame {
	uint64_t address;
	struct place *place; /* NULL outside every map. */
	uint32_t flags;	     /* pfa_frame_flag bits, without PFA_FRAME_INLINED. */
};

/* A stack in the making, leaf first. Every kind of recording fills one of these. A zeroed one is empty. */
struct raw_stack {
	struct raw_frame *items;
	size_t count, capacity;
	size_t limit;
	enum pfa_stack_end_code end;
	bool by_function; /* Chains and stitchers then give the places of whole functions. */
};

/* How a thread's stack differs from its previous one. Stacks are numbered from 1, and a zeroed change says nothing. */
struct stack_change {
	uint64_t previous_number, number;
	size_t kept; /* At least so many outermost frames are the same in both. The leaf is never among them. */
};

enum { IDS_PER_BLOCK = 64 };

/* The stacks that have consecutive indexes. */
struct id_block {
	uint64_t first_id;
	uint64_t recurred; /* A bit for each that was asked for again since it was made or last swept. */
};

/*
 * The ids of the stacks of a session, a stitcher or an unwinder, and their resolver's cache. Stacks hold it.
 *
 * A stack's frames are not stored: its fingerprint stands for them, and gives an index into the arrays below. New
 * stacks take their ids from blocks of consecutive ones, so that finding an id reads only one large table.
 */
struct stack_table {
	struct refcount refs;
	pfa_context *context;
	struct fingerprint_table indexes;
	ARRAY(uint32_t) holders;
	ARRAY(uint64_t) kept_ids; /* Of the first stacks, which outlived the last sweep. */
	ARRAY(struct id_block) blocks;
	size_t count_to_trim;
	bool id_was_requested; /* Since the look-ahead last cleared it. */
	struct place_cache places;
};

/* NULL if memory ran out. */
struct stack_table *stack_table_new(pfa_context *context);
struct stack_table *stack_table_get(struct stack_table *table);
void stack_table_put(struct stack_table *table);

/*
 * A stack's fingerprint starts from its length, and is extended by this for each frame. It is made of ids, which are
 * never reused, and so stays good after the objects are gone.
 */
ALWAYS_INLINE uint64_t frame_identity(const struct place *place, uint32_t flags)
{
	const uint64_t odd_flags = 2 * (uint64_t)flags + 1;

	if (!place)
		return hash_number(0) * odd_flags;
	if (UNLIKELY(place->fixed) && place->symbol)
		return hash_number(place->symbol->id) * odd_flags + place->offset;
	return dso_salt(place->dso) * odd_flags + place->offset;
}

/* The id of a stack, which gets one if it is new. 0 if memory ran out. */
uint64_t stack_table_identify(struct stack_table *table, struct fingerprint print);

/* Counts a holder more or fewer of a stack that has an id. One whose count reached the top is kept for good. */
void stack_table_count_holder(struct stack_table *table, struct fingerprint print, int change);

static inline size_t stack_table_count(const struct stack_table *table)
{
	return table->holders.count;
}

/* Forgets the stacks that nothing holds. */
void stack_table_sweep(struct stack_table *table);

/* Once the table is large, forgets the stacks that nothing holds and that did not recur. */
void stack_table_trim(struct stack_table *table);

ALWAYS_INLINE enum precision raw_stack_precision(const struct raw_stack *raw)
{
	return raw->by_function ? BY_FUNCTION : BY_ADDRESS;
}

/* False, with `end` set, at the limit; also false if memory ran out. */
ALWAYS_INLINE bool raw_stack_push(pfa_context *context, struct raw_stack *raw, struct raw_frame frame)
{
	if (UNLIKELY(raw->count >= raw->limit)) {
		raw->end = PFA_STACK_DEPTH_LIMIT;
		return false;
	}
	return array_append(context, raw, frame);
}

/* Looks an address up, one byte earlier if `flags` say that it is a return address. */
ALWAYS_INLINE struct raw_frame stack_table_frame(struct stack_table *table, pfa_maps *maps, uint64_t address,
						 uint32_t flags, uint64_t time)
{
	uint64_t instruction = address - ((flags & PFA_FRAME_RETURN_ADDRESS) != 0);

	return (struct raw_frame){address, resolve_cached(&table->places, maps, instruction, time, BY_ADDRESS), flags};
}

#endif
