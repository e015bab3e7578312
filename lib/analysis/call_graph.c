/* SPDX-License-Identifier: MIT */
#include "analysis/call_graph.h"

#include "analysis/histogram_counts.h"

/* The innermost call of a stack within a group. Stacks share their callers, so each node is expanded once. */
struct expansion {
	const struct group *group;
	const struct stack_node *node;
	struct call *call;
};

struct builder {
	pfa_histogram *histogram;
	struct table calls, expansions;
	struct arena scratch;
	ARRAY(const struct stack_node *) pending;
};

static bool same_call(const void *item, const void *key)
{
	const struct call *left = item, *right = key;

	return left->parent == right->parent && left->dso == right->dso && left->symbol == right->symbol &&
	       left->row == right->row && left->flags == right->flags;
}

static struct call *intern_call(struct builder *builder, const struct call *key)
{
	pfa_histogram *histogram = builder->histogram;
	uint64_t hash = hash_pair(hash_pair((uintptr_t)key->row, (uintptr_t)key->symbol + (uintptr_t)key->dso),
				  (uintptr_t)key->parent + key->flags);
	struct call *call = table_find(&builder->calls, hash, same_call, key);

	if (call)
		return call;
	call = arena_allocate(histogram->context, &histogram->graph, sizeof *call);
	if (!call || !table_insert(histogram->context, &builder->calls, hash, call))
		return NULL;
	*call = *key;
	call->next_sibling = key->parent->first_child;
	key->parent->first_child = call;
	return call;
}

static struct call *add_frame(struct builder *builder, struct group *group, struct call *parent,
			      const struct stack_node *node, pfa_symbol *symbol, const struct source_level *level)
{
	pfa_histogram *histogram = builder->histogram;
	const struct row_key key = histogram_frame_key(histogram, group, node->place, symbol, level);
	pfa_dso *dso = node->place ? node->place->dso : NULL;
	struct call call = {
		.parent = parent,
		.dso = dso,
		.symbol = symbol,
		.row = histogram->flags & PFA_HISTOGRAM_CHILDREN ? intern_row(histogram, &key)
								 : find_row(histogram, &key, hash_row(&key)),
		.flags = (node->flags & (PFA_FRAME_STITCHED | PFA_FRAME_KERNEL)) | flags_of_function(dso, symbol),
	};

	return intern_call(builder, &call);
}

/* Adds the node's own function, then those inlined into it from the outside in. */
static struct call *expand(struct builder *builder, struct group *group, struct call *parent,
			   const struct stack_node *node)
{
	const pfa_histogram *histogram = builder->histogram;
	bool inlines = node->place && (histogram->flags & PFA_HISTOGRAM_INLINES);
	const struct source_level *levels =
		inlines || (node->place && (histogram->key_bits & KEY_BIT(SRCLINE))) ? place_levels(node->place) : NULL;
	size_t depth = 0;

	while (inlines && levels[depth].inlined)
		depth++;

	struct call *call = add_frame(builder, group, parent, node, node->place ? place_symbol(node->place) : NULL,
				      levels ? &levels[depth] : NULL);

	while (call && depth-- > 0)
		call = add_frame(builder, group, call, node, levels[depth].inlined, &levels[depth]);
	return call;
}

static bool same_expansion(const void *item, const void *key)
{
	const struct expansion *left = item, *right = key;

	return left->group == right->group && left->node == right->node;
}

static uint64_t hash_expansion(const struct expansion *expansion)
{
	return hash_pair((uintptr_t)expansion->group, (uintptr_t)expansion->node);
}

static bool remember(struct builder *builder, struct expansion expansion)
{
	pfa_context *context = builder->histogram->context;
	struct expansion *kept = arena_allocate(context, &builder->scratch, sizeof *kept);

	if (kept)
		*kept = expansion;
	return kept && table_insert(context, &builder->expansions, hash_expansion(kept), kept);
}

static struct call *call_of(struct builder *builder, struct group *group, const struct stack_node *leaf)
{
	pfa_histogram *histogram = builder->histogram;
	const struct expansion *known = NULL;

	if (!group->root && !(group->root = arena_allocate(histogram->context, &histogram->graph, sizeof *group->root)))
		return NULL;
	builder->pending.count = 0;
	for (struct expansion key = {group, leaf->parent, NULL}; key.node; key.node = key.node->parent) {
		if ((known = table_find(&builder->expansions, hash_expansion(&key), same_expansion, &key)))
			break;
		if (!array_append(histogram->context, &builder->pending, key.node))
			return NULL;
	}

	struct call *call = known ? known->call : group->root;

	while (builder->pending.count > 0) {
		const struct stack_node *node = builder->pending.items[--builder->pending.count];

		call = expand(builder, group, call, node);
		if (!call || !remember(builder, (struct expansion){group, node, call}))
			return NULL;
	}
	return expand(builder, group, call, leaf);
}

static void add_stack(struct builder *builder, const struct stack_count *count)
{
	pfa_histogram *histogram = builder->histogram;
	struct row *row = count->row;
	struct call *leaf = call_of(builder, row->key.group, count->stack), *own = leaf;
	struct hit *hit = leaf ? arena_allocate(histogram->context, &histogram->graph, sizeof *hit) : NULL;

	if (!hit)
		return;
	*hit = (struct hit){row->hits, leaf, count->weight};
	row->hits = hit;
	weight_add(&leaf->self, count->weight);
	weight_add(&row->self, count->weight);
	/* A precise event's address can lie outside its own chain. */
	while (own && own->row != row)
		own = own->parent;
	if (!own)
		weight_add(&row->children, count->weight);
}

/* Called when all of a call's callees are done. Only a row's outermost call on a path counts, so recursion counts once.
 */
static void leave(struct call *call)
{
	struct row *row = call->row;

	weight_add(&call->total, call->self);
	if (call->parent)
		weight_add(&call->parent->total, call->total);
	if (!row || --row->times_on_path > 0)
		return;
	weight_add(&row->children, call->total);
	call->next_outermost = row->outermost_calls;
	row->outermost_calls = call;
}

static void sum_totals(struct call *root)
{
	for (struct call *call = root; call;) {
		if (call->row)
			call->row->times_on_path++;
		if (call->first_child) {
			call = call->first_child;
			continue;
		}
		for (; call && !call->next_sibling; call = call->parent)
			leave(call);
		if (call) {
			leave(call);
			call = call->next_sibling;
		}
	}
}

/* The counts lie all over memory, so what they lead to is asked for in steps, a batch at a time. */
static void add_stacks(struct builder *builder)
{
	const pfa_histogram *histogram = builder->histogram;
	const struct stack_count *counts[BATCH_SIZE];
	size_t position = 0, size = BATCH_SIZE;

	while (size == BATCH_SIZE && !histogram->context->exhausted) {
		for (size = 0; size < BATCH_SIZE && (counts[size] = table_next(&histogram->stack_counts, &position));
		     size++)
			__builtin_prefetch(counts[size]);
		for (size_t i = 0; i < size; i++) {
			__builtin_prefetch(counts[i]->row);
			__builtin_prefetch(&counts[i]->row->hits);
			__builtin_prefetch(counts[i]->stack);
		}
		for (size_t i = 0; i < size; i++) {
			const struct expansion caller = {counts[i]->row->key.group, counts[i]->stack->parent, NULL};

			__builtin_prefetch(counts[i]->stack->place);
			__builtin_prefetch(caller.node);
			table_prefetch(&builder->expansions, hash_expansion(&caller));
		}
		for (size_t i = 0; i < size; i++)
			add_stack(builder, counts[i]);
	}
}

void call_graph_build(pfa_histogram *histogram)
{
	struct builder builder = {.histogram = histogram};
	size_t position = 0;

	for (struct row *row; (row = table_next(&histogram->rows, &position));)
		row->self = (struct weight){0};
	add_stacks(&builder);
	table_exit(&builder.calls);
	table_exit(&builder.expansions);
	arena_exit(&builder.scratch);
	free(builder.pending.items);
	position = 0;
	for (const struct group *group; (group = table_next(&histogram->groups, &position));)
		sum_totals(group->root);
}
