/* SPDX-License-Identifier: MIT */
#include "export/flame_layout.h"

enum {
	MOST_FLAMES = 20000,
	DEEPEST_FLAME = 1024,
	/* As parts of the whole: what is never drawn, and what always is, being about a pixel wide. */
	NARROWEST_SHARE = 200000,
	VISIBLE_SHARE = 1200
};

static void add_functions(const struct exporter *exporter, struct flame_layout *layout, struct tree_walk *walk,
			  uint32_t first_depth, uint64_t start)
{
	uint64_t next_start[DEEPEST_FLAME + 2];
	struct tree_node node;

	next_start[first_depth] = start;
	while (tree_walk_next(walk, &node)) {
		uint32_t depth = node.public.depth += first_depth;
		uint64_t weight = exporter_weight(exporter, (struct weight){node.public.samples, node.public.period});

		if (depth > DEEPEST_FLAME)
			continue;
		(void)array_append(walk->context, &layout->flames,
				   (struct flame){NULL, node.public, next_start[depth], weight, true});
		next_start[depth + 1] = next_start[depth];
		next_start[depth] = saturating_add(next_start[depth], weight);
	}
}

static int heaviest_first(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* No box is heavier than the one below it, so dropping the lightest leaves a tree. */
static void keep_the_widest(pfa_context *context, struct flame_layout *layout)
{
	struct flame *flames = layout->flames.items;
	size_t count = layout->flames.count;
	uint64_t *weights = count > MOST_FLAMES ? allocate_array(context, count, sizeof *weights) : NULL;

	if (!weights)
		return;
	for (size_t i = 0; i < count; i++)
		weights[i] = flames[i].weight;
	sort_items(weights, count, sizeof *weights, heaviest_first);

	uint64_t too_light = MIN(weights[MOST_FLAMES], flames[0].weight / VISIBLE_SHARE);

	layout->flames.count = 1;
	for (size_t i = 1; i < count; i++) {
		if (flames[i].weight > too_light)
			flames[layout->flames.count++] = flames[i];
	}
	free(weights);
}

static struct flame box_of(const struct exporter *exporter, const struct group *group, struct weight weight,
			   uint64_t start)
{
	return (struct flame){group,
			      {weight.samples, weight.period, .depth = group != NULL},
			      start,
			      exporter_weight(exporter, weight),
			      false};
}

void lay_out_flames(const struct exporter *exporter, struct flame_layout *layout)
{
	const pfa_histogram *histogram = exporter->histogram;
	const size_t index = exporter_single_table(exporter);
	const pfa_table *table = pfa_histogram_table(histogram, index);
	const struct weight all = {table ? table->samples : 0, table ? table->period : 0};
	const uint64_t narrowest = exporter_weight(exporter, all) / NARROWEST_SHARE;
	const bool has_groups = histogram->key_bits & (KEY_BIT(COMM) | KEY_BIT(PID) | KEY_BIT(TID) | KEY_BIT(CPU));
	struct tree_walk walk = {
		.context = histogram->context,
		.alphabetical = true,
		.apart_flags = PFA_FRAME_INLINED | PFA_FRAME_KERNEL | PFA_FRAME_STITCHED,
		.least = {exporter->counts_samples ? narrowest : 0, exporter->counts_samples ? 0 : narrowest},
	};
	uint64_t start = 0;

	*layout = (struct flame_layout){0};
	if (!array_append(histogram->context, &layout->flames, box_of(exporter, NULL, all, 0)))
		return;
	for (size_t i = 0; i < exporter->groups.count && exporter->groups.items[i]->table == index; i++) {
		const struct group *group = exporter->groups.items[i];
		const struct flame box = box_of(exporter, group, group->root->total, start);

		if (has_groups)
			(void)array_append(histogram->context, &layout->flames, box);
		tree_walk_add_callees(&walk, group->root);
		add_functions(exporter, layout, &walk, has_groups ? 2 : 1, start);
		start = saturating_add(start, box.weight);
	}
	tree_walk_exit(&walk);
	keep_the_widest(histogram->context, layout);
	for (size_t i = 0; i < layout->flames.count; i++)
		layout->depth = MAX(layout->depth, layout->flames.items[i].function.depth);
}
