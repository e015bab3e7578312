/* SPDX-License-Identifier: MIT */
#ifndef PFA_COUNTS_ROWS_H
#define PFA_COUNTS_ROWS_H

#include "base/fingerprint.h"
#include "counts/weight.h"
#include "keys/key.h"

/* An event and the values of the keys that describe a whole sample. All frames of a sample share one. */
struct group {
	/* The keys of a frame are extracted once for each group and place. These remember the outcome. */
	struct table own_rows;	   /* By place: the row that a sample there counts for. */
	struct table inlined_rows; /* By place: what rows_inlined() gives, if inlined calls are frames. */
	struct table branch_rows;  /* Of struct branch_row. */
	uint32_t table;
	uint32_t number; /* Groups are numbered as they are made. */
	size_t row_count;
	struct key_value values[];
};

struct row {
	struct weight self, children;
	uint64_t last_stack; /* The stack that last added to `children`, so that recursion counts once. */
	struct group *group;
	uint64_t block_start; /* The lowest offset at which the block was entered, if `has_block_start`. */
	bool has_block_start;
	bool is_open;	   /* A frame of an open stack counts for it; see counts/open_stack.h. */
	uint32_t position; /* In its table at the last sort, or NO_INDEX. */
	struct key_value values[];
};

enum { RECENT_GROUPS = 64 };

/* The group that a thread's last sample had, where no key varies within a thread. */
struct recent_group {
	const struct text *comm; /* The group holds it if it matters. */
	int32_t pid, tid;
	uint32_t table;
	struct group *group;
};

/* The groups and rows of a histogram. They hold their texts, and the set holds every object that any refers to. */
struct row_set {
	pfa_context *context;
	struct key_list keys;
	bool inlines;	     /* Inlined calls are frames of their own. */
	bool own_outer_line; /* A sample's line is that in the function that holds its address, not the innermost. */
	struct table groups, rows;
	struct table objects; /* Of struct held_object, by id. */
	struct pool group_pool, row_pool;
	struct arena remembered; /* The items of the groups' tables. */
	uint64_t stacks_added;
	uint32_t groups_made;
	struct recent_group recent_groups[RECENT_GROUPS];
};

struct held_object {
	pfa_dso *dso;
	bool is_used;
};

/* All that finds or makes a group or a row returns NULL if memory ran out. */

struct group *rows_intern_group(struct row_set *set, uint32_t table, const struct key_value *values);
struct row *rows_intern(struct row_set *set, struct group *group, const struct key_value *values);

/* Keeps an object until rows_sweep() finds it unused. Accepts NULL. False if memory ran out. */
bool rows_hold_object(struct row_set *set, pfa_dso *dso);

struct group *rows_extract_group(struct row_set *set, uint32_t table, const pfa_sample *sample, struct text *comm);

ALWAYS_INLINE struct recent_group *rows_recent_group(struct row_set *set, uint32_t table, int32_t tid)
{
	return &set->recent_groups[((uint32_t)tid + 17 * table) % RECENT_GROUPS];
}

/* The group that the last sample of a thread and event had, or NULL if it has to be extracted. */
ALWAYS_INLINE struct group *rows_recall_group(struct row_set *set, uint32_t table, int32_t pid, int32_t tid,
					      const struct text *comm)
{
	const struct recent_group *recent = rows_recent_group(set, table, tid);

	return LIKELY(recent->tid == tid && recent->comm == comm && recent->pid == pid && recent->table == table)
		       ? recent->group
		       : NULL;
}

/* The group of a sample, whose thread then had the name `comm`. */
ALWAYS_INLINE struct group *rows_group_of(struct row_set *set, uint32_t table, const pfa_sample *sample,
					  struct text *comm)
{
	struct group *group = rows_recall_group(set, table, sample->pid, sample->tid, comm);

	return LIKELY(group) ? group : rows_extract_group(set, table, sample, comm);
}

/* The row of an address outside every map, which is not remembered. */
struct row *rows_of_stray_address(struct row_set *set, struct group *group, uint64_t address);

struct row *rows_remember_own(struct row_set *set, struct group *group, struct place *place);
struct row *const *rows_remember_inlined(struct row_set *set, struct group *group, struct place *place);

ALWAYS_INLINE void rows_prefetch_own(const struct group *group, const struct place *place)
{
	table_prefetch(&group->own_rows, hash_pointer(place));
}

/* The row of the samples at a place, which may be NULL. */
ALWAYS_INLINE struct row *rows_own(struct row_set *set, struct group *group, struct place *place)
{
	struct row *row = table_find(&group->own_rows, hash_pointer(place), NULL, NULL);

	return LIKELY(row) ? row : rows_remember_own(set, group, place);
}

/* With `inlines`, the rows of a place's function and of those inlined there, outermost first, up to a NULL. */
ALWAYS_INLINE struct row *const *rows_inlined(struct row_set *set, struct group *group, struct place *place)
{
	struct row *const *rows = table_find(&group->inlined_rows, hash_pointer(place), NULL, NULL);

	return LIKELY(rows) ? rows : rows_remember_inlined(set, group, place);
}

/* Starts a stack for rows_add_child() and rows_add_caller(). */
ALWAYS_INLINE uint64_t rows_new_stack(struct row_set *set)
{
	return ++set->stacks_added;
}

/* Adds to a row's children total, unless this stack already has. It has no branch, which recursion would defeat. */
ALWAYS_INLINE void rows_add_child(struct row *row, uint64_t stack, struct weight weight)
{
	const uint64_t mask = -(uint64_t)(row->last_stack != stack);

	row->last_stack = stack;
	weight_add(&row->children, (struct weight){weight.samples & mask, weight.period & mask});
}

/* The same for the row of the function that holds a place. */
ALWAYS_INLINE void rows_add_own(struct row_set *set, struct group *group, struct place *place, uint64_t stack,
				struct weight weight)
{
	struct row *row = rows_own(set, group, place);

	if (LIKELY(row))
		rows_add_child(row, stack, weight);
}

/* The same for every row of one frame, those of inlined calls included. */
ALWAYS_INLINE void rows_add_caller(struct row_set *set, struct group *group, struct place *place, uint64_t stack,
				   struct weight weight)
{
	if (LIKELY(!set->inlines)) {
		rows_add_own(set, group, place, stack, weight);
		return;
	}
	for (struct row *const *rows = rows_inlined(set, group, place); rows && *rows; rows++)
		rows_add_child(*rows, stack, weight);
}

/* The row of the branches between two places that have the same recorded flags. */
struct branch_row {
	const struct place *from, *to;
	uint64_t flags;
	struct row *row;
};

ALWAYS_INLINE uint64_t hash_branch(const struct branch_row *key)
{
	return hash_number((uintptr_t)key->from + (uintptr_t)key->to * UINT64_C(0xa0761d6478bd642f) +
			   key->flags * UINT64_C(0xc2b2ae3d27d4eb4f));
}

ALWAYS_INLINE bool is_same_branch(const void *item, const void *key)
{
	const struct branch_row *left = item, *right = key;

	return left->from == right->from && left->to == right->to && left->flags == right->flags;
}

/* `flags` is the branch's recorded word, or 0 if no key uses it. */
struct row *rows_remember_branch(struct row_set *set, struct group *group, const struct raw_branch *branch,
				 uint64_t flags);

/* NULL if the group has not met the branch. */
ALWAYS_INLINE struct row *rows_find_branch(const struct group *group, const struct place *from, const struct place *to,
					   uint64_t flags)
{
	const struct branch_row key = {from, to, flags, NULL};
	const struct branch_row *known = table_find(&group->branch_rows, hash_branch(&key), is_same_branch, &key);

	return LIKELY(known) ? known->row : NULL;
}

static inline const struct key_value *row_value(const struct row *row, const struct key *key)
{
	return key->type->scope == SCOPE_SAMPLE ? &row->group->values[key->slot] : &row->values[key->slot];
}

static inline void row_note_block_start(struct row *row, uint64_t offset)
{
	if (!row->has_block_start || offset < row->block_start)
		row->block_start = offset;
	row->has_block_start = true;
}

/* Keeps a held object through the next rows_sweep(), for something other than a row. */
void rows_mark_object(struct row_set *set, const pfa_dso *dso);

/* Drops the rows that have no weight, the groups without rows and the objects that are left unused. */
void rows_sweep(struct row_set *set);

void rows_exit(struct row_set *set);

#endif
