/* SPDX-License-Identifier: MIT */
#include "table/tree.h"

#include "common/terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { DEEPEST_INDENT = 40 };

#define MARGIN "            "
#define NO_PARENT SIZE_MAX

struct branch {
	const pfa_tree_node *node;
	size_t parent, indent;
	size_t callee_count;
	bool is_shown, has_later_sibling;
};

struct tree {
	const struct report_style *style;
	FILE *out;
	uint64_t total, roots_period;
	struct branch *branches;
	size_t count;
};

static void link_branches(struct tree *tree, const pfa_histogram *histogram)
{
	const size_t most = tree->style->tree.most_branches;
	size_t root_count = 0;

	for (size_t i = 0; i < tree->count; i++) {
		struct branch *branch = &tree->branches[i];
		size_t sibling = NO_PARENT;

		branch->node = pfa_histogram_tree_node(histogram, i);
		branch->parent = i > 0 ? i - 1 : NO_PARENT;
		while (branch->parent != NO_PARENT &&
		       tree->branches[branch->parent].node->depth >= branch->node->depth) {
			sibling = branch->parent;
			branch->parent = tree->branches[sibling].parent;
		}

		struct branch *parent = branch->parent != NO_PARENT ? &tree->branches[branch->parent] : NULL;
		const size_t earlier_siblings = parent ? parent->callee_count++ : root_count++;

		branch->is_shown = (!parent || parent->is_shown) && (most == 0 || earlier_siblings < most);
		if (sibling != NO_PARENT && branch->is_shown)
			tree->branches[sibling].has_later_sibling = true;
	}
}

static void print_value(const struct tree *tree, uint64_t samples, uint64_t period, uint64_t whole)
{
	const enum tree_value value = tree->style->tree.value;
	const char *colour = tree->style->colours ? heat_colour(percent(period, whole)) : NULL;

	if (colour)
		fputs(colour, tree->out);
	if (value == TREE_PERCENT)
		fprintf(tree->out, "%.2f%%", percent(period, whole));
	else
		fprintf(tree->out, "%" PRIu64, value == TREE_PERIOD ? period : samples);
	if (colour)
		fputs(PLAIN_COLOUR, tree->out);
}

/* A name in a folded line must not hold what stands between names. */
static void print_part(const struct tree *tree, const char *text)
{
	for (const char *mark; tree->style->tree.shape == TREE_FOLDED && (mark = strchr(text, ';')); text = mark + 1)
		fprintf(tree->out, "%.*s\\x3b", (int)(mark - text), text);
	fputs(text, tree->out);
}

static void print_name(const struct tree *tree, const pfa_tree_node *node)
{
	print_part(tree, report_node_name(node));
	if (tree->style->tree.detail == PFA_TREE_BY_ADDRESS && node->dso)
		fprintf(tree->out, " 0x%" PRIx64, node->elf_address);
	if (node->file) {
		fputc(' ', tree->out);
		print_part(tree, report_source_line(node->file, node->line, tree->style->full_paths));
	}
}

/* A call that takes all of its parent's samples is drawn under it without an indent, so long chains stay narrow. */
static void print_graph(const struct tree *tree)
{
	bool rails[DEEPEST_INDENT + 1] = {false};

	for (struct branch *branch = tree->branches; branch < tree->branches + tree->count; branch++) {
		if (!branch->is_shown)
			continue;

		const pfa_tree_node *node = branch->node;
		const struct branch *parent = branch->parent != NO_PARENT ? &tree->branches[branch->parent] : NULL;
		const uint64_t parent_period = parent ? parent->node->period : tree->roots_period;
		const size_t parent_indent = parent ? parent->indent : 0;
		const bool forks = node->period != parent_period || branch->has_later_sibling ||
				   (!parent && branch > tree->branches);

		branch->indent = parent_indent + (forks && parent_indent < DEEPEST_INDENT);
		fputs(MARGIN, tree->out);
		for (size_t rail = 0; rail + forks < branch->indent; rail++)
			fputs(rails[rail] ? "|  " : "   ", tree->out);
		if (forks) {
			rails[branch->indent - 1] = branch->has_later_sibling;
			fputs(branch->has_later_sibling ? "|- " : "`- ", tree->out);
			print_value(tree, node->samples, node->period,
				    tree->style->tree.shape == TREE_FRACTAL ? parent_period : tree->total);
			fputc(' ', tree->out);
		}
		print_name(tree, node);
		fputc('\n', tree->out);
	}
	fputc('\n', tree->out);
}

/* `path` has room for every branch. */
static void print_chain(const struct tree *tree, size_t last, size_t *path)
{
	const bool is_folded = tree->style->tree.shape == TREE_FOLDED;
	const pfa_tree_node *node = tree->branches[last].node;
	size_t length = 0;

	for (size_t i = last; i != NO_PARENT; i = tree->branches[i].parent)
		path[length++] = i;
	fputs(is_folded ? "" : MARGIN, tree->out);
	print_value(tree, node->own_samples, node->own_period, tree->total);
	for (size_t i = length; i-- > 0;) {
		fputs(!is_folded ? "\n" MARGIN "    " : i + 1 == length ? " " : ";", tree->out);
		print_name(tree, tree->branches[path[i]].node);
	}
	fputs(is_folded ? "\n" : "\n\n", tree->out);
}

static int compare_chains(const void *left_item, const void *right_item, void *user)
{
	const struct branch *branches = user;
	const size_t left = *(const size_t *)left_item, right = *(const size_t *)right_item;
	const uint64_t left_period = branches[left].node->own_period, right_period = branches[right].node->own_period;

	if (left_period != right_period)
		return left_period < right_period ? 1 : -1;
	return (left > right) - (left < right);
}

/* Each stack in full, heaviest first. */
static void print_chains(const struct tree *tree)
{
	const struct tree_style *style = &tree->style->tree;
	size_t *ends = must_have(calloc(2 * tree->count, sizeof *ends)), count = 0;

	for (size_t i = 0; i < tree->count; i++) {
		const pfa_tree_node *node = tree->branches[i].node;

		if (node->own_samples > 0 && percent(node->own_period, tree->total) >= style->least_percent)
			ends[count++] = i;
	}
	qsort_r(ends, count, sizeof *ends, compare_chains, tree->branches);
	for (size_t i = 0; i < count && (style->most_branches == 0 || i < style->most_branches); i++)
		print_chain(tree, ends[i], ends + tree->count);
	free(ends);
}

pfa_status print_tree(const struct lines *lines, size_t index, FILE *out, pfa_error *error)
{
	const struct tree_style *style = &lines->style->tree;
	const pfa_report_line *line = pfa_view_line(lines->view, index, lines->main_table - lines->first_table);
	struct tree tree = {.style = lines->style, .out = out, .total = lines_total(lines, lines->main_table)};
	const pfa_status status = lines_build_tree(lines, index, &tree.count, error);

	if (tree.count == 0)
		return status;
	tree.branches = must_have(calloc(tree.count, sizeof *tree.branches));
	link_branches(&tree, lines->histogram);
	/* A first root that is the row itself needs no figure, since the row has it. */
	if (style->kind != PFA_TREE_SELF_PATHS && style->detail == 0 && style->shape == TREE_GRAPH)
		tree.roots_period = tree.branches[0].node->period;
	else
		tree.roots_period = lines->style->children ? line->children_period : line->period;
	if (style->shape == TREE_FLAT || style->shape == TREE_FOLDED)
		print_chains(&tree);
	else if (tree.count > 1 || style->detail != 0)
		print_graph(&tree);
	free(tree.branches);
	return status;
}
