/* SPDX-License-Identifier: MIT */
#include "export/export.h"

#include <inttypes.h>
#include <string.h>

struct folder {
	struct exporter *exporter;
	struct buffer path, label;
	ARRAY(size_t) ends; /* The length of the path above each depth. */
	struct tree_walk walk;
};

/* Readers split frames at semicolons, and take a number at the end of a name for a second weight. */
static void add_frame(struct folder *folder)
{
	const struct buffer *label = &folder->label;
	size_t number = label->count, done = 0;

	while (number > 0 && ((label->items[number - 1] >= '0' && label->items[number - 1] <= '9') ||
			      label->items[number - 1] == '.'))
		number--;
	if (folder->path.count > 0)
		buffer_add_text(&folder->path, ";");

	bool is_plain = label->count == 0 ||
			(!memchr(label->items, ';', label->count) && (number == 0 || label->items[number - 1] != ' '));

	for (size_t i = 0; !is_plain && i < label->count; i++) {
		if (label->items[i] == ';' || (label->items[i] == ' ' && i + 1 == number)) {
			buffer_add(&folder->path, label->items + done, i - done);
			buffer_format(&folder->path, "\\x%02x", label->items[i]);
			done = i + 1;
		}
	}
	if (done < label->count)
		buffer_add(&folder->path, label->items + done, label->count - done);
	folder->label.count = 0;
}

static bool end_level(struct folder *folder, size_t depth)
{
	folder->ends.count = depth;
	return array_append(folder->walk.context, &folder->ends, folder->path.count);
}

static bool fold_group(struct folder *folder, const struct group *group)
{
	struct output *output = &folder->exporter->output;
	struct tree_node node;

	folder->path.count = 0;
	add_group_label(&folder->label, folder->exporter->histogram, group);
	add_frame(folder);
	tree_walk_add_callees(&folder->walk, group->root);

	bool going = end_level(folder, 0);

	while (going && tree_walk_next(&folder->walk, &node)) {
		folder->path.count = folder->ends.items[node.public.depth];
		add_function_label(&folder->label, node.public.symbol, node.public.dso);
		add_frame(folder);
		if (node.self.samples > 0) {
			buffer_add(&output->buffer, folder->path.items, folder->path.count);
			buffer_format(&output->buffer, " %" PRIu64 "\n", exporter_weight(folder->exporter, node.self));
		}
		going = end_level(folder, (size_t)node.public.depth + 1) && output_flush_if_full(output);
	}
	return going;
}

void export_folded(struct exporter *exporter)
{
	pfa_context *context = exporter->histogram->context;
	struct folder folder = {
		.exporter = exporter,
		.path = {.context = context},
		.label = {.context = context},
		.walk = {.context = context, .alphabetical = true, .only_names = true},
	};
	const size_t table = exporter_single_table(exporter);

	for (size_t i = 0; i < exporter->groups.count && exporter->groups.items[i]->table == table; i++) {
		if (!fold_group(&folder, exporter->groups.items[i]))
			break;
	}
	tree_walk_exit(&folder.walk);
	free(folder.path.items);
	free(folder.label.items);
	free(folder.ends.items);
}
