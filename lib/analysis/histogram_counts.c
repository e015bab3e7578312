/* SPDX-License-Identifier: MIT */
/* The groups, rows and stack counts of a histogram: finding them, counting samples into them, and letting them go. */
#include "analysis/filter.h"
#include "analysis/histogram.h"

ALWAYS_INLINE bool same_group(const void *item, const void *key)
{
	const struct group *left = item, *right = key;

	return left->comm == right->comm && left->table == right->table && left->pid == right->pid &&
	       left->tid == right->tid && left->cpu == right->cpu;
}

struct group *histogram_group(pfa_histogram *histogram, const struct group *key)
{
	uint64_t hash = hash_pair(hash_pair((uintptr_t)key->comm, (uint64_t)key->table << 32 | (uint32_t)key->cpu),
				  (uint64_t)(uint32_t)key->pid << 32 | (uint32_t)key->tid);
	struct group *group = table_find(&histogram->groups, hash, same_group, key);

	if (group)
		return group;
	group = pool_allocate(histogram->context, &histogram->group_pool, sizeof *group);
	if (!group || !table_insert(histogram->context, &histogram->groups, hash, group))
		return NULL;
	*group = (struct group){text_get(key->comm), key->table, key->pid, key->tid, key->cpu, 0, NULL};
	return group;
}

ALWAYS_INLINE uint64_t hash_row(const struct row_key *key)
{
	uint64_t from = (key->symbol ? (uintptr_t)key->symbol : (uintptr_t)key->dso) + ((uint64_t)key->line << 32);
	uint64_t to = key->symbol_to ? (uintptr_t)key->symbol_to : (uintptr_t)key->dso_to;
	uint64_t rest = (uintptr_t)key->group + ((uint64_t)key->cycles << 48) + ((uint64_t)key->branch_flags << 46);

	return hash_number(hash_number(from) + key->offset + rest * UINT64_C(0x9e3779b97f4a7c15) +
			   (to + (uintptr_t)key->file) * UINT64_C(0xc2b2ae3d27d4eb4f));
}

ALWAYS_INLINE bool same_row(const void *item, const void *key)
{
	const struct row_key *left = &((const struct row *)item)->key, *right = key;

	return left->group == right->group && left->dso == right->dso && left->symbol == right->symbol &&
	       left->offset == right->offset && left->file == right->file && left->dso_to == right->dso_to &&
	       left->symbol_to == right->symbol_to && left->line == right->line &&
	       left->branch_flags == right->branch_flags && left->cycles == right->cycles;
}

struct row *histogram_find_row(const pfa_histogram *histogram, const struct row_key *key)
{
	return table_find(&histogram->rows, hash_row(key), same_row, key);
}

static NEVER_INLINE struct row *add_row(pfa_histogram *histogram, struct row_key key)
{
	struct row *row = pool_allocate(histogram->context, &histogram->row_pool, sizeof *row);

	if (!row || !table_insert(histogram->context, &histogram->rows, hash_row(&key), row))
		return NULL;
	row->key = key;
	key.group->rows++;
	pfa_dso_get(key.dso);
	pfa_dso_get(key.dso_to);
	text_get(key.file);
	return row;
}

ALWAYS_INLINE struct row *intern_row(pfa_histogram *histogram, const struct row_key *key)
{
	struct row *row = table_find(&histogram->rows, hash_row(key), same_row, key);

	return LIKELY(row) ? row : add_row(histogram, *key);
}

struct row *histogram_row(pfa_histogram *histogram, const struct row_key *key)
{
	return intern_row(histogram, key);
}

ALWAYS_INLINE bool same_stack_count(const void *item, const void *key)
{
	const struct stack_count *left = item, *right = key;

	return left->row == right->row && left->stack == right->stack;
}

void histogram_count_stack(pfa_histogram *histogram, struct row *row, struct stack_node *stack, struct weight weight)
{
	const struct stack_count key = {row, stack, weight};
	uint64_t hash = hash_pair((uintptr_t)row, (uintptr_t)stack);
	struct stack_count *count = table_find(&histogram->stack_counts, hash, same_stack_count, &key);

	if (LIKELY(count)) {
		weight_add(&count->weight, weight);
		return;
	}
	count = pool_allocate(histogram->context, &histogram->stack_count_pool, sizeof *count);
	if (!count || !table_insert(histogram->context, &histogram->stack_counts, hash, count))
		return;
	*count = key;
	stack_node_hold(stack);
}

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

/* Most stacks differ only in where their functions were, so leaving that out saves most of the time and memory. */
static struct stack_node *intern_stack(pfa_histogram *histogram, const pfa_sample *sample)
{
	const struct raw_stack *raw = sample_raw_stack(sample);
	struct raw_stack *reduced = &histogram->reduced;

	if (histogram->keeps_places)
		return stack_table_intern(histogram->stacks, raw);
	if (!array_reserve(histogram->context, reduced, raw->count))
		return NULL;
	reduced->count = raw->count;

	struct raw_frame *copy = reduced->items;

	for (const struct raw_frame *frame = raw->items, *end = frame + raw->count; frame < end; frame++, copy++) {
		copy->place = frame->place ? place_of_function(frame->place) : NULL;
		copy->flags = frame->flags & ~(uint32_t)PFA_FRAME_RETURN_ADDRESS;
	}
	return stack_table_intern(histogram->stacks, reduced);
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

ALWAYS_INLINE void count_sample(pfa_histogram *histogram, const pfa_sample *sample)
{
	const struct weight weight = {1, sample->period};
	struct place resolved, *place;

	/* Interning is needed only to keep lines, and pays only if the stack has just done it. Names cost a file. */
	if (LIKELY((histogram->key_bits & (KEY_BIT(SYMBOL) | KEY_BIT(SRCLINE))) == KEY_BIT(SYMBOL) &&
		   !histogram->keeps_stacks))
		place = sample_resolve(sample, &resolved) ? &resolved : NULL;
	else
		place = histogram->key_bits >= KEY_BIT(DSO) || histogram->filter ? sample_leaf(sample).place : NULL;
	if (histogram->filter &&
	    !(filter_passes_context(histogram->filter, sample) && filter_passes_place(histogram->filter, place))) {
		count_as_filtered(histogram, sample, weight);
		return;
	}

	struct group *group = group_of(histogram, sample);
	const struct row_key key = key_of(histogram, group, place, sample->ip);
	struct row *row = LIKELY(group) ? intern_row(histogram, &key) : NULL;

	if (UNLIKELY(!row))
		return;
	weight_add(&row->self, weight);

	struct stack_node *stack = histogram->keeps_stacks ? intern_stack(histogram, sample) : NULL;

	if (stack)
		histogram_count_stack(histogram, row, stack, weight);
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

struct decay {
	pfa_histogram *histogram;
	double factor;
};

static struct weight scaled(struct weight weight, double factor)
{
	return (struct weight){(uint64_t)((double)weight.samples * factor), (uint64_t)((double)weight.period * factor)};
}

static bool fade_stack_count(void *item, void *user)
{
	const struct decay *decay = user;
	struct stack_count *count = item;

	count->weight = scaled(count->weight, decay->factor);
	if (count->weight.samples > 0) {
		weight_add(&count->row->self, count->weight);
		return false;
	}
	stack_node_release(count->stack);
	pool_recycle(&decay->histogram->stack_count_pool, count, sizeof *count);
	return true;
}

static void release_row(struct row *row)
{
	row->key.group->rows--;
	text_put(row->key.file);
	pfa_dso_put(row->key.dso);
	pfa_dso_put(row->key.dso_to);
}

static bool drop_row_if_empty(void *item, void *user)
{
	struct row *row = item;

	if (row->self.samples > 0)
		return false;
	release_row(row);
	pool_recycle(user, row, sizeof *row);
	return true;
}

static bool drop_group_if_empty(void *item, void *user)
{
	struct group *group = item;

	if (group->rows > 0)
		return false;
	text_put(group->comm);
	pool_recycle(user, group, sizeof *group);
	return true;
}

pfa_status pfa_histogram_decay(pfa_histogram *histogram, double factor, pfa_error *error)
{
	size_t position = 0;

	if (!histogram)
		return fail_null(error);
	if (!(factor >= 0 && factor <= 1))
		return fail(error, PFA_ERROR_ARGUMENT, "a decay factor must be from 0 to 1");
	histogram_forget_sort(histogram);
	if (factor == 1)
		return PFA_OK;
	/* A row stays the exact sum of its stacks. */
	for (struct row *row; (row = table_next(&histogram->rows, &position));)
		row->self = scaled(row->self, histogram->keeps_stacks ? 0 : factor);
	table_remove_if(&histogram->stack_counts, fade_stack_count, &(struct decay){histogram, factor});
	table_remove_if(&histogram->rows, drop_row_if_empty, &histogram->row_pool);
	table_remove_if(&histogram->groups, drop_group_if_empty, &histogram->group_pool);
	memset(histogram->recent_groups, 0, sizeof histogram->recent_groups);
	for (size_t i = 0; i < histogram->tables.count; i++)
		histogram->tables.items[i]->filtered = scaled(histogram->tables.items[i]->filtered, factor);
	if (histogram->has_own_tables && histogram->stacks)
		stack_table_sweep(histogram->stacks);
	if (histogram->has_own_tables)
		dso_table_sweep(histogram->dsos);
	return PFA_OK;
}

void histogram_release_counts(pfa_histogram *histogram)
{
	size_t position = 0;

	/* A table that goes with the histogram needs no telling. */
	if (histogram->stacks && histogram->stacks->refs.count > 1) {
		for (struct stack_count *count; (count = table_next(&histogram->stack_counts, &position));)
			stack_node_release(count->stack);
	}
	position = 0;
	for (struct row *row; (row = table_next(&histogram->rows, &position));)
		release_row(row);
	position = 0;
	for (struct group *group; (group = table_next(&histogram->groups, &position));)
		text_put(group->comm);
	table_exit(&histogram->stack_counts);
	table_exit(&histogram->rows);
	table_exit(&histogram->groups);
	pool_exit(&histogram->stack_count_pool);
	pool_exit(&histogram->row_pool);
	pool_exit(&histogram->group_pool);
}
