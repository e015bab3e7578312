/* SPDX-License-Identifier: MIT */
#include "histogram/call_paths.h"

#include "base/text.h"
#include "histogram/keyed_sort.h"
#include "histogram/walk.h"

#include <perfanalysis/dso.h>
#include <perfanalysis/symbol.h>
#include <string.h>

/* The places of the sites keep what is found here. */
static void find_inlined_calls(pfa_histogram *histogram)
{
	const struct site_order order = histogram_order_sites(histogram, NULL);

	for (size_t i = 0; i < order.count; i++)
		histogram_resolve_in_order(histogram, order, i, PFA_RESOLVE_INLINES);
	free(order.sites);
}

bool call_paths_init(struct call_paths *paths, pfa_context *context, pfa_histogram *histogram)
{
	const uint32_t flags = pfa_histogram_flags(histogram) & PFA_HISTOGRAM_INLINES ? PFA_RESOLVE_INLINES : 0;
	const size_t site_count = pfa_histogram_site_count(histogram);

	if (flags & PFA_RESOLVE_INLINES)
		find_inlined_calls(histogram);
	*paths = (struct call_paths){.context = context, .histogram = histogram};
	paths->first_call = allocate_array(context, site_count + 1, sizeof *paths->first_call);
	for (uint32_t site = 0; paths->first_call && site < site_count; site++) {
		size_t count;

		pfa_histogram_resolve_site(histogram, site, flags, &count, NULL);
		while (count-- > 0) {
			const pfa_frame *frame = pfa_histogram_frame(histogram, count);

			(void)array_append(context, &paths->calls,
					   (struct call){.dso = frame->dso,
							 .symbol = frame->symbol,
							 .flags = frame->flags & ~(uint32_t)PFA_FRAME_RETURN_ADDRESS,
							 .site = site});
		}
		paths->first_call[site + 1] = (uint32_t)paths->calls.count;
	}
	return !context->exhausted;
}

int compare_call_names(const struct call *left, const struct call *right)
{
	const int order = left->symbol == right->symbol
				  ? 0
				  : compare_names(pfa_symbol_name(left->symbol), pfa_symbol_name(right->symbol));

	return order != 0 || left->dso == right->dso ? order
						     : compare_names(pfa_dso_path(left->dso), pfa_dso_path(right->dso));
}

struct ranking {
	const struct call *calls;
	int (*compare)(const struct call *left, const struct call *right);
};

static int compare_call_numbers(const void *left_item, const void *right_item, void *user)
{
	const uint32_t left = *(const uint32_t *)left_item, right = *(const uint32_t *)right_item;
	const struct ranking *ranking = user;
	const int order = ranking->compare(&ranking->calls[left], &ranking->calls[right]);

	return order != 0 ? order : COMPARE(left, right);
}

static bool is_twin(const void *item, const void *key)
{
	const struct call *left = item, *right = key;

	return left->symbol == right->symbol && left->dso == right->dso && left->flags == right->flags &&
	       left->line == right->line && left->file == right->file && left->elf_address == right->elf_address;
}

/*
 * Most calls have a twin, which differs only in its site. Lists the first of each set of twins, and returns how many
 * there are. Each call's `rank` becomes the number of that first one.
 */
static size_t list_first_twins(struct call_paths *paths, uint32_t *firsts)
{
	struct call *calls = paths->calls.items;
	struct table seen = {0};
	size_t count = 0;

	for (uint32_t i = 0; i < paths->calls.count; i++) {
		const uint64_t hash = hash_pair((uintptr_t)calls[i].symbol + (uintptr_t)calls[i].dso,
						calls[i].elf_address + calls[i].line);
		const struct call *first = table_find(&seen, hash, is_twin, &calls[i]);

		calls[i].rank = first ? (uint32_t)(first - calls) : i;
		if (!first && table_insert(paths->context, &seen, hash, &calls[i]))
			firsts[count++] = i;
	}
	table_exit(&seen);
	return count;
}

bool call_paths_rank(struct call_paths *paths, int (*compare)(const struct call *left, const struct call *right))
{
	struct call *calls = paths->calls.items;
	uint32_t *order = paths->call_of_rank = allocate_array(paths->context, paths->calls.count, sizeof *order);
	uint32_t *ranks = order ? allocate_array(paths->context, paths->calls.count, sizeof *ranks) : NULL;

	if (!ranks)
		return false;

	const size_t count = list_first_twins(paths, order);

	qsort_r(order, count, sizeof *order, compare_call_numbers, &(struct ranking){calls, compare});
	for (size_t i = 0; i < count; i++) {
		const uint32_t call = order[i];

		if (i == 0 || compare(&calls[order[paths->rank_count - 1]], &calls[call]) != 0)
			order[paths->rank_count++] = call;
		ranks[call] = (uint32_t)paths->rank_count - 1;
	}
	for (size_t i = 0; i < paths->calls.count; i++)
		calls[i].rank = ranks[calls[i].rank];
	free(ranks);
	return !paths->context->exhausted;
}

/* Paths from `first` on that are equal up to `depth`. */
struct path_range {
	size_t first, count;
	uint32_t depth;
};

/* Each key holds as many steps of its path as fit: each step plus one, or 0 after the path's end. */
struct path_sort {
	const struct call_path *paths;
	struct keyed_index *items, *spare;
	size_t count;
	unsigned step_bits, steps_in_key;
};

static void sort_range(const struct path_sort *sort, struct path_range range)
{
	struct keyed_index *items = sort->items + range.first;

	/* The paths lie all over memory. Asking for them first lets the waits overlap. */
	for (size_t i = 0; i < MIN(range.count, PATHS_AHEAD); i++)
		prefetch(sort->paths[items[i].index].steps + range.depth);
	for (size_t i = 0; i < range.count; i++) {
		const struct call_path *path = &sort->paths[items[i].index];
		uint64_t key = 0;

		if (i + 2 * (size_t)PATHS_AHEAD < range.count)
			prefetch(&sort->paths[items[i + 2 * (size_t)PATHS_AHEAD].index]);
		if (i + PATHS_AHEAD < range.count)
			prefetch(sort->paths[items[i + PATHS_AHEAD].index].steps + range.depth);
		for (uint32_t depth = range.depth; depth < range.depth + sort->steps_in_key; depth++)
			key = key << sort->step_bits | (depth < path->length ? path->steps[depth] + 1 : 0);
		items[i].key = key;
	}
	sort_by_key(items, sort->spare, range.count);
}

/* Sorts by a few steps at a time, so that each step of a path is read once, however long a start the paths share. */
static void sort_items_of_paths(pfa_context *context, const struct path_sort *sort)
{
	const uint64_t last_step = (UINT64_C(1) << sort->step_bits) - 1;
	const struct keyed_index *items = sort->items;
	ARRAY(struct path_range) pending = {0};

	(void)array_append(context, &pending, (struct path_range){0, sort->count, 0});
	while (pending.count > 0) {
		const struct path_range range = pending.items[--pending.count];

		sort_range(sort, range);
		for (size_t first = range.first, end = first; first < range.first + range.count; first = end) {
			while (end < range.first + range.count && items[end].key == items[first].key)
				end++;
			if (end - first > 1 && (items[first].key & last_step) != 0)
				(void)array_append(
					context, &pending,
					(struct path_range){first, end - first, range.depth + sort->steps_in_key});
		}
	}
	free(pending.items);
}

/* No step is above `highest_step`. */
static bool sort_paths(struct call_paths *paths, uint32_t highest_step)
{
	const size_t count = paths->count;
	const unsigned step_bits = 64 - (unsigned)__builtin_clzll(highest_step + UINT64_C(1));
	struct keyed_index *items = allocate_array(paths->context, 2 * count, sizeof *items);

	if (!items)
		return false;
	for (uint32_t i = 0; i < count; i++)
		items[i].index = i;
	sort_items_of_paths(paths->context,
			    &(struct path_sort){paths->paths, items, items + count, count, step_bits, 64 / step_bits});

	struct call_path *sorted = allocate_array(paths->context, count, sizeof *sorted);

	if (sorted) {
		for (size_t i = 0; i < count; i++)
			sorted[i] = paths->paths[items[i].index];
		free(paths->paths);
		paths->paths = sorted;
	}
	free(items);
	return !paths->context->exhausted;
}

/* Otherwise each site has one call, which has the site's number. */
static bool has_inlined_calls(const struct call_paths *paths)
{
	return paths->calls.count > pfa_histogram_site_count(paths->histogram);
}

static size_t count_steps(const struct call_paths *paths, size_t table, size_t stack_count)
{
	const bool sites_are_calls = !has_inlined_calls(paths);
	size_t count = 0;

	for (size_t i = 0; i < stack_count; i++) {
		const pfa_counted_stack stack = histogram_stack(paths->histogram, table, i);

		count += 1 + (size_t)stack.site_count;
		for (size_t frame = 0; !sites_are_calls && frame < stack.site_count; frame++)
			count += paths->first_call[stack.sites[frame] + 1] - paths->first_call[stack.sites[frame]] - 1;
	}
	return count;
}

/* Makes a path of each stack, and returns the highest root. */
static uint32_t add_paths(struct call_paths *paths, size_t table, const uint32_t *root_of_row,
			  const uint32_t *step_of_call)
{
	const bool sites_are_calls = !has_inlined_calls(paths);
	const uint32_t *first_call = paths->first_call;
	uint32_t *next = paths->steps, highest_root = 0;

	for (size_t i = 0; i < paths->count; i++) {
		const pfa_counted_stack stack = histogram_stack(paths->histogram, table, i);
		const uint32_t *start = next;

		*next++ = root_of_row[stack.row];
		highest_root = MAX(highest_root, *start);
		for (size_t frame = (size_t)stack.site_count; frame-- > 0;) {
			const uint32_t site = stack.sites[frame];

			if (sites_are_calls) {
				*next++ = step_of_call[site];
				continue;
			}
			for (uint32_t call = first_call[site], end = first_call[site + 1]; call < end; call++)
				*next++ = step_of_call[call];
		}
		paths->paths[i] = (struct call_path){
			start, (uint32_t)(next - start), (uint32_t)stack.row, {stack.samples, stack.period}};
	}
	return highest_root;
}

bool call_paths_sort(struct call_paths *paths, size_t table, const uint32_t *root_of_row, enum path_steps steps)
{
	const pfa_table *lent = pfa_histogram_table(paths->histogram, table);
	const size_t count = lent ? (size_t)lent->stack_count : 0;
	/* This is small enough to stay in the processor's cache, which the calls are not. */
	uint32_t *step_of_call = allocate_array(paths->context, paths->calls.count, sizeof *step_of_call);
	uint32_t highest_step = 0;

	paths->steps = allocate_array(paths->context, count_steps(paths, table, count), sizeof *paths->steps);
	paths->paths = allocate_array(paths->context, count, sizeof *paths->paths);
	if (!step_of_call || !paths->steps || !paths->paths) {
		free(step_of_call);
		return false;
	}
	for (uint32_t call = 0; call < paths->calls.count; call++) {
		step_of_call[call] = steps == STEPS_ARE_RANKS ? paths->calls.items[call].rank : call;
		highest_step = MAX(highest_step, step_of_call[call]);
	}
	paths->count = count;

	const uint32_t highest_root = add_paths(paths, table, root_of_row, step_of_call);

	free(step_of_call);
	return sort_paths(paths, MAX(highest_step, highest_root));
}

void call_paths_exit(struct call_paths *paths)
{
	free(paths->calls.items);
	free(paths->first_call);
	free(paths->call_of_rank);
	free(paths->steps);
	free(paths->paths);
}
