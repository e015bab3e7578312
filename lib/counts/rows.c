/* SPDX-License-Identifier: MIT */
#include "counts/rows.h"

#include "object/lines.h"

#include <string.h>

/* What a group or a row is looked up by. */
struct wanted {
	uint32_t table;
	const struct group *group;
	const struct key_value *values;
	size_t count;
};

ALWAYS_INLINE uint64_t hash_values(uint64_t hash, const struct key_value *values, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const uint64_t code = values[i].symbol ? (uintptr_t)values[i].symbol : (uintptr_t)values[i].dso;

		hash = hash_number(hash + (code + (uintptr_t)values[i].text) * UINT64_C(0xa0761d6478bd642f) +
				   values[i].number * UINT64_C(0xc2b2ae3d27d4eb4f));
	}
	return count > 0 ? hash : hash_number(hash);
}

ALWAYS_INLINE bool has_values(const struct key_value *values, const struct wanted *wanted)
{
	for (size_t i = 0; i < wanted->count; i++) {
		const struct key_value *left = &values[i], *right = &wanted->values[i];

		if (left->number != right->number || left->text != right->text || left->dso != right->dso ||
		    left->symbol != right->symbol)
			return false;
	}
	return true;
}

ALWAYS_INLINE bool group_is(const void *item, const void *key)
{
	const struct group *group = item;

	return group->table == ((const struct wanted *)key)->table && has_values(group->values, key);
}

ALWAYS_INLINE bool row_is(const void *item, const void *key)
{
	const struct row *row = item;

	return row->group == ((const struct wanted *)key)->group && has_values(row->values, key);
}

static size_t group_size(const struct row_set *set)
{
	return sizeof(struct group) + set->keys.group_slots * sizeof(struct key_value);
}

static size_t row_size(const struct row_set *set)
{
	return sizeof(struct row) + set->keys.row_slots * sizeof(struct key_value);
}

bool rows_hold_object(struct row_set *set, pfa_dso *dso)
{
	if (!dso || table_find_number(&set->objects, (uintptr_t)dso))
		return true;

	struct held_object *held = allocate(set->context, sizeof *held);

	if (!held || !table_insert(set->context, &set->objects, hash_number((uintptr_t)dso), held)) {
		free(held);
		return false;
	}
	held->dso = pfa_dso_get(dso);
	lines_expect_object(dso);
	return true;
}

/* Inserts a new group or row, whose `values` it fills in and holds. */
static bool insert(struct row_set *set, struct table *table, uint64_t hash, void *item, struct key_value *values,
		   const struct wanted *wanted)
{
	for (size_t i = 0; i < wanted->count; i++) {
		if (!rows_hold_object(set, wanted->values[i].dso))
			return false;
	}
	if (!table_insert(set->context, table, hash, item))
		return false;
	for (size_t i = 0; i < wanted->count; i++) {
		values[i] = wanted->values[i];
		text_get(values[i].text);
	}
	return true;
}

static NEVER_INLINE struct group *add_group(struct row_set *set, uint64_t hash, const struct wanted *wanted)
{
	struct group *group = pool_allocate(set->context, &set->group_pool, group_size(set));

	if (!group || !insert(set, &set->groups, hash, group, group->values, wanted))
		return NULL;
	group->table = wanted->table;
	group->number = set->groups_made++;
	return group;
}

struct group *rows_intern_group(struct row_set *set, uint32_t table, const struct key_value *values)
{
	const struct wanted wanted = {.table = table, .values = values, .count = set->keys.group_slots};
	const uint64_t hash = hash_values(table, values, wanted.count);
	struct group *group = table_find(&set->groups, hash, group_is, &wanted);

	return LIKELY(group) ? group : add_group(set, hash, &wanted);
}

struct row *rows_intern(struct row_set *set, struct group *group, const struct key_value *values)
{
	const struct wanted wanted = {.group = group, .values = values, .count = set->keys.row_slots};
	const uint64_t hash = hash_values((uintptr_t)group, values, wanted.count);
	struct row *row = table_find(&set->rows, hash, row_is, &wanted);

	if (row)
		return row;
	row = pool_allocate(set->context, &set->row_pool, row_size(set));
	if (!row || !insert(set, &set->rows, hash, row, row->values, &wanted))
		return NULL;
	row->group = group;
	row->position = NO_INDEX;
	group->row_count++;
	return row;
}

struct group *rows_extract_group(struct row_set *set, uint32_t table, const pfa_sample *sample, struct text *comm)
{
	const struct key_input input = {.sample = sample, .comm = comm};
	struct key_value values[MOST_KEYS];
	size_t count = 0;

	for (struct key *key = set->keys.keys; count < set->keys.group_slots; key++) {
		if (key->type->scope == SCOPE_SAMPLE)
			values[count++] = key->type->extract(key, &input);
	}

	struct group *group = rows_intern_group(set, table, values);

	if (!set->keys.varies_within_thread)
		*rows_recent_group(set, table, sample->tid) =
			(struct recent_group){comm, sample->pid, sample->tid, table, group};
	return group;
}

/* Only what a key needs is looked up, so that keys without names read no file. */
static struct key_value extract_from_frame(struct key *key, struct key_input input)
{
	if (input.place && !input.symbol && key->type->needs_symbol)
		input.symbol = place_symbol(input.place);
	if (input.place && !input.level && key->type->needs_lines)
		input.level = place_levels(input.place);
	return key->type->extract(key, &input);
}

static struct row *row_of_frame(struct row_set *set, struct group *group, const struct key_input *frame)
{
	struct key_value values[MOST_KEYS];

	memset(values, 0, set->keys.row_slots * sizeof *values);
	for (struct key *key = set->keys.keys; key < set->keys.keys + set->keys.count; key++) {
		if (key->type->scope == SCOPE_BRANCH_TARGET && frame->branch) {
			const struct raw_frame *to = &frame->branch->to;

			values[key->slot] =
				extract_from_frame(key, (struct key_input){.place = to->place, .address = to->address});
		} else if (key->type->scope != SCOPE_SAMPLE) {
			values[key->slot] = extract_from_frame(key, *frame);
		}
	}
	return rows_intern(set, group, values);
}

struct row *rows_of_stray_address(struct row_set *set, struct group *group, uint64_t address)
{
	return row_of_frame(set, group, &(struct key_input){.address = address});
}

/* A place is remembered by its address in memory, so its object must stay. */
static bool hold_place(struct row_set *set, const struct place *place)
{
	return !place || rows_hold_object(set, place->dso);
}

static size_t inlined_depth(const struct source_level *levels)
{
	size_t depth = 0;

	while (levels && levels[depth].inlined)
		depth++;
	return depth;
}

struct row *rows_remember_own(struct row_set *set, struct group *group, struct place *place)
{
	const struct source_level *levels = place && set->own_outer_line ? place_levels(place) : NULL;
	struct row *row = row_of_frame(
		set, group,
		&(struct key_input){.place = place, .level = levels ? levels + inlined_depth(levels) : NULL});

	if (row && hold_place(set, place))
		table_insert_sparse(set->context, &group->own_rows, hash_pointer(place), row);
	return row;
}

struct row *const *rows_remember_inlined(struct row_set *set, struct group *group, struct place *place)
{
	const struct source_level *levels = place ? place_levels(place) : NULL;
	const size_t depth = inlined_depth(levels);
	struct row **rows = arena_allocate(set->context, &set->remembered, (depth + 2) * sizeof *rows);

	for (size_t i = 0; rows && i <= depth; i++) {
		const struct source_level *level = levels ? &levels[depth - i] : NULL;

		rows[i] = row_of_frame(
			set, group,
			&(struct key_input){.place = place, .symbol = level ? level->inlined : NULL, .level = level});
		if (!rows[i])
			return NULL;
	}
	if (rows && hold_place(set, place))
		table_insert(set->context, &group->inlined_rows, hash_pointer(place), rows);
	return rows;
}

struct row *rows_remember_branch(struct row_set *set, struct group *group, const struct raw_branch *branch,
				 uint64_t flags)
{
	const struct raw_frame *from = &branch->from, *to = &branch->to;
	struct row *row = row_of_frame(
		set, group, &(struct key_input){.place = from->place, .address = from->address, .branch = branch});

	/* No place tells the addresses outside every map apart. */
	if (!row || (set->keys.precision == BY_ADDRESS && (!from->place || !to->place)))
		return row;

	struct branch_row *known = arena_allocate(set->context, &set->remembered, sizeof *known);

	if (known && hold_place(set, from->place) && hold_place(set, to->place)) {
		*known = (struct branch_row){from->place, to->place, flags, row};
		table_insert(set->context, &group->branch_rows, hash_branch(known), known);
	}
	return row;
}

void rows_mark_object(struct row_set *set, const pfa_dso *dso)
{
	struct held_object *held = table_find_number(&set->objects, (uintptr_t)dso);

	if (held)
		held->is_used = true;
}

static void mark_values(struct row_set *set, const struct key_value *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		rows_mark_object(set, values[i].dso);
}

static void release_values(struct key_value *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		text_put(values[i].text);
}

static void forget_places(struct group *group)
{
	table_exit(&group->own_rows);
	table_exit(&group->inlined_rows);
	table_exit(&group->branch_rows);
}

static bool drop_row_if_empty(void *item, void *user)
{
	struct row_set *set = user;
	struct row *row = item;

	if (row->self.samples > 0 || row->children.samples > 0) {
		mark_values(set, row->values, set->keys.row_slots);
		return false;
	}
	row->group->row_count--;
	release_values(row->values, set->keys.row_slots);
	pool_recycle(&set->row_pool, row, row_size(set));
	return true;
}

static bool drop_group_if_empty(void *item, void *user)
{
	struct row_set *set = user;
	struct group *group = item;

	forget_places(group);
	if (group->row_count > 0) {
		mark_values(set, group->values, set->keys.group_slots);
		return false;
	}
	release_values(group->values, set->keys.group_slots);
	pool_recycle(&set->group_pool, group, group_size(set));
	return true;
}

static bool drop_object_if_unused(void *item, void *user UNUSED)
{
	struct held_object *held = item;

	if (held->is_used) {
		held->is_used = false;
		return false;
	}
	pfa_dso_put(held->dso);
	free(held);
	return true;
}

void rows_sweep(struct row_set *set)
{
	memset(set->recent_groups, 0, sizeof set->recent_groups);
	table_remove_if(&set->rows, drop_row_if_empty, set);
	table_remove_if(&set->groups, drop_group_if_empty, set);
	table_remove_if(&set->objects, drop_object_if_unused, NULL);
	arena_exit(&set->remembered);
}

void rows_exit(struct row_set *set)
{
	size_t position = 0;

	for (struct row *row; (row = table_next(&set->rows, &position));)
		release_values(row->values, set->keys.row_slots);
	position = 0;
	for (struct group *group; (group = table_next(&set->groups, &position));) {
		forget_places(group);
		release_values(group->values, set->keys.group_slots);
	}
	table_remove_if(&set->objects, drop_object_if_unused, NULL);
	table_exit(&set->objects);
	table_exit(&set->rows);
	table_exit(&set->groups);
	pool_exit(&set->row_pool);
	pool_exit(&set->group_pool);
	arena_exit(&set->remembered);
}
