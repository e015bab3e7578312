/* SPDX-License-Identifier: MIT */
#include "stack/stack_table.h"

struct stack_table *stack_table_new(pfa_context *context)
{
	struct stack_table *table = allocate(context, sizeof *table);

	if (!table)
		return NULL;
	refcount_init(&table->refs, "stack table");
	table->context = pfa_context_get(context);
	return table;
}

struct stack_table *stack_table_get(struct stack_table *table)
{
	if (table)
		refcount_take(&table->refs);
	return table;
}

/* An object is held once for all the nodes in it, so that freeing the table need not visit them. */
struct object_use {
	pfa_dso *dso;
	size_t nodes;
};

static bool count_use(struct stack_table *table, pfa_dso *dso)
{
	struct object_use *use = table_find_number(&table->objects, dso->id);

	if (!use) {
		use = allocate(table->context, sizeof *use);
		if (!use || !table_insert(table->context, &table->objects, hash_number(dso->id), use)) {
			free(use);
			return false;
		}
		use->dso = pfa_dso_get(dso);
	}
	use->nodes++;
	return true;
}

static bool release_if_unused(void *item, void *release_anyway)
{
	struct object_use *use = item;

	if (use->nodes > 0 && !release_anyway)
		return false;
	pfa_dso_put(use->dso);
	free(use);
	return true;
}

void stack_table_put(struct stack_table *table)
{
	size_t position = 0;

	if (!table || !refcount_drop(&table->refs))
		return;
	for (struct object_use *use; (use = table_next(&table->objects, &position));)
		release_if_unused(use, table);
	table_exit(&table->objects);
	table_exit(&table->nodes);
	pool_exit(&table->pool);
	free(table->last.items);
	pfa_context_put(table->context);
	free(table);
}

ALWAYS_INLINE uint64_t hash_node(const struct stack_node *node)
{
	return hash_pair((uintptr_t)node->place + ((uint64_t)node->flags << 56), (uintptr_t)node->parent);
}

ALWAYS_INLINE bool same_node(const void *item, const void *key)
{
	const struct stack_node *left = item, *right = key;

	return left->parent == right->parent && left->place == right->place && left->flags == right->flags;
}

static struct stack_node *add_node(struct stack_table *table, const struct stack_node *key)
{
	struct stack_node *parent = key->parent, *node = pool_allocate(table->context, &table->pool, sizeof *node);
	const bool is_linked = parent && !parent->linked_child;

	if (!node || (key->place && !count_use(table, key->place->dso)) ||
	    (!is_linked && !table_insert(table->context, &table->nodes, hash_node(key), node)))
		return NULL;
	*node = *key;
	node->id = context_new_id(table->context);
	table->node_count++;
	if (!parent)
		return node;
	stack_node_hold(parent);
	if (is_linked)
		parent->linked_child = node;
	else
		parent->had_other_children = true;
	return node;
}

struct stack_node *stack_table_child(struct stack_table *table, struct stack_node *parent, struct place *place,
				     uint32_t flags)
{
	const struct stack_node key = {.parent = parent, .place = place, .flags = (uint16_t)flags};
	const bool can_be_in_table = !parent || parent->had_other_children;
	const uint64_t hash = hash_node(&key);

	if (can_be_in_table)
		table_prefetch(&table->nodes, hash);
	if (parent && parent->linked_child && same_node(parent->linked_child, &key))
		return parent->linked_child;

	struct stack_node *node = can_be_in_table ? table_find(&table->nodes, hash, same_node, &key) : NULL;

	return node ? node : add_node(table, &key);
}

struct stack_node *stack_table_intern(struct stack_table *table, const struct raw_stack *raw)
{
	if (raw->count == 0 || !array_reserve(table->context, &table->last, raw->count))
		return NULL;

	const struct raw_frame *root = &raw->items[raw->count - 1];
	struct stack_node **path = table->last.items;
	size_t depth = 0, comparable = MIN(table->last.count, raw->count);

	while (depth < comparable && path[depth]->place == (root - depth)->place &&
	       path[depth]->flags == (root - depth)->flags)
		depth++;
	for (; depth < raw->count; depth++) {
		path[depth] = stack_table_child(table, depth > 0 ? path[depth - 1] : NULL, (root - depth)->place,
						(root - depth)->flags);
		if (UNLIKELY(!path[depth])) {
			table->last.count = 0;
			return NULL;
		}
	}
	table->last.count = depth;
	return path[depth - 1];
}

/* Marks a node that nothing holds by taking its id, and goes on to the callers that only it held. */
static void retire(struct stack_table *table, struct stack_node *node)
{
	for (; node && node->holders == 0 && node->id != 0; node = node->parent) {
		node->id = 0;
		if (node->place)
			((struct object_use *)table_find_number(&table->objects, node->place->dso->id))->nodes--;
		if (node->parent)
			stack_node_release(node->parent);
	}
}

/* Sees a node and the line of those linked from it. Children hold their parents, so a line dies from its end. */
static bool recycle_if_retired(void *item, void *user)
{
	struct stack_table *table = user;
	struct stack_node *first = item, **link = &first;

	while (*link && (*link)->id != 0)
		link = &(*link)->linked_child;
	while (*link) {
		struct stack_node *retired = *link;

		*link = retired->linked_child;
		pool_recycle(&table->pool, retired, sizeof *retired);
		table->node_count--;
	}
	return !first;
}

void stack_table_sweep(struct stack_table *table)
{
	size_t position = 0;

	table->last.count = 0;
	for (struct stack_node *node; (node = table_next(&table->nodes, &position));) {
		while (node->linked_child)
			node = node->linked_child;
		retire(table, node);
	}
	table_remove_if(&table->nodes, recycle_if_retired, table);
	table_remove_if(&table->objects, release_if_unused, NULL);
}
