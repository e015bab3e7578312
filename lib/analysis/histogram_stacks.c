/* SPDX-License-Identifier: MIT */
/* Counts the stacks of samples into a histogram. */
#include "analysis/histogram_add.h"
#include "stack/chain.h"

enum { BATCH_WORDS = 2048 };

/* A sample whose whole stack is its recorded chain. Its maps keep its objects, and its names as of its time. */
struct batched_chain {
	struct group *group;
	uint64_t period, time;
	pfa_maps *maps, *kernel_maps;
	const uint64_t *words;
	size_t length;
};

/* As with flat samples, each step is taken for all, so that their cache misses overlap. */
struct chain_batch {
	struct batched_chain chains[BATCH_SIZE];
	struct symbol_question leaves[BATCH_SIZE];
	uint64_t words[BATCH_WORDS];
	size_t count, word_count;
	struct raw_stack raw;
};

ALWAYS_INLINE struct fingerprint fingerprint_of(const void *owner, const struct raw_stack *raw)
{
	struct fingerprint print = start_fingerprint(owner);

	/* Places are aligned and far apart, which leaves the low bits to the flags. */
	for (size_t i = 0; i < raw->count; i++)
		print = extend_fingerprint(print, (uintptr_t)raw->items[i].place + raw->items[i].flags);
	return print;
}

static const struct raw_stack *frames_of(pfa_histogram *histogram, const struct batched_chain *batched,
					 struct place *leaf)
{
	const struct process process = {.maps = batched->maps};
	const struct chain chain = {batched->words, batched->length, batched->kernel_maps,
				    &process,	    batched->time,   leaf};
	struct raw_stack *raw = &histogram->chains->raw;

	raw->count = 0;
	chain_append(histogram->stacks, &chain, 0, chain.length, raw);
	return raw;
}

static NEVER_INLINE struct stack_count *count_of_chain(pfa_histogram *histogram, const struct batched_chain *chain,
						       struct place *leaf, struct fingerprint print)
{
	struct stack_count *count = find_stack_count(histogram, print);

	if (count || !leaf)
		return count;

	const struct row_key key = key_of(histogram, chain->group, leaf, 0);

	return histogram_add_stack_count(histogram, print, intern_row(histogram, &key),
					 stack_table_intern(histogram->stacks, frames_of(histogram, chain, leaf)));
}

static void empty_batch(struct chain_batch *batch)
{
	for (size_t i = 0; i < batch->count; i++) {
		pfa_maps_put(batch->chains[i].maps);
		pfa_maps_put(batch->chains[i].kernel_maps);
	}
	batch->count = batch->word_count = 0;
}

void histogram_count_chains(pfa_histogram *histogram)
{
	struct chain_batch *batch = histogram->chains;
	const size_t size = batch ? batch->count : 0;
	struct stack_count *counts[BATCH_SIZE];
	struct fingerprint prints[BATCH_SIZE];
	pfa_symbol *symbols[BATCH_SIZE];
	struct place *leaves[BATCH_SIZE];

	if (size == 0)
		return;
	dso_find_symbols(batch->leaves, symbols, size);
	for (size_t i = 0; i < size; i++)
		__builtin_prefetch(
			leaves[i] = function_place(batch->leaves[i].dso, symbols[i], batch->leaves[i].offset, 0));
	for (size_t i = 0; i < size; i++) {
		prints[i] = fingerprint_of(batch->chains[i].group, frames_of(histogram, &batch->chains[i], leaves[i]));
		table_prefetch(&histogram->stack_counts, prints[i].hash);
	}
	for (size_t i = 0; i < size; i++)
		__builtin_prefetch(counts[i] = table_find(&histogram->stack_counts, prints[i].hash, NULL, NULL));
	for (size_t i = 0; i < size; i++) {
		if (UNLIKELY(!counts[i] || counts[i]->check != prints[i].check))
			counts[i] = count_of_chain(histogram, &batch->chains[i], leaves[i], prints[i]);
		if (LIKELY(counts[i]))
			weight_add(&counts[i]->weight, (struct weight){1, batch->chains[i].period});
	}
	empty_batch(batch);
}

void histogram_release_chains(pfa_histogram *histogram)
{
	if (!histogram->chains)
		return;
	empty_batch(histogram->chains);
	free(histogram->chains->raw.items);
	free(histogram->chains);
}

/* Also asks for the cached places of the callers, which are needed a whole batch later. */
static void copy_words(pfa_histogram *histogram, const pfa_sample *sample, const struct batched_chain *chain,
		       uint64_t *words)
{
	const pfa_maps *maps = sample->mode == PFA_MODE_KERNEL ? chain->kernel_maps : chain->maps;

	words[0] = sample->callchain[0];
	words[1] = sample->callchain[1];
	for (size_t i = 2; i < chain->length; i++) {
		words[i] = sample->callchain[i];
		maps = words[i] == PERF_CONTEXT_USER ? chain->maps : maps;
		place_cache_prefetch(&histogram->stacks->places, maps, words[i] - 1, true);
	}
}

static bool add_to_batch(pfa_histogram *histogram, struct group *group, const pfa_sample *sample)
{
	const pfa_map *map =
		sample_is_plain_chain(sample) && sample->callchain_length <= BATCH_WORDS ? batchable_map(sample) : NULL;

	if (!map ||
	    !(histogram->chains || (histogram->chains = allocate(histogram->context, sizeof *histogram->chains))))
		return false;

	struct chain_batch *batch = histogram->chains;

	if (batch->count == BATCH_SIZE || batch->word_count + sample->callchain_length > BATCH_WORDS)
		histogram_count_chains(histogram);
	batch->raw.limit = sample->session->raw_stack.limit;
	batch->raw.by_function = true;
	batch->leaves[batch->count] = (struct symbol_question){map->dso, sample->ip - map->start + map->offset};
	batch->chains[batch->count] = (struct batched_chain){group,
							     sample->period,
							     sample->time,
							     pfa_maps_get(sample->thread->process->maps),
							     pfa_maps_get(sample->session->machine.kernel_maps),
							     batch->words + batch->word_count,
							     sample->callchain_length};
	copy_words(histogram, sample, &batch->chains[batch->count++], batch->words + batch->word_count);
	batch->word_count += sample->callchain_length;
	return true;
}

void histogram_count_with_stack(pfa_histogram *histogram, struct group *group, const pfa_sample *sample)
{
	if (!histogram->keeps_places && add_to_batch(histogram, group, sample))
		return;

	const struct raw_stack *raw = sample_raw_stack(sample, !histogram->keeps_places);

	if (UNLIKELY(raw->count == 0))
		return;

	/* The stack settles the row, unless it starts elsewhere or in no map. */
	bool settles_row = raw->items[0].address == sample->ip && raw->items[0].place &&
			   sample->mode == (raw->items[0].flags & PFA_FRAME_KERNEL ? PFA_MODE_KERNEL : PFA_MODE_USER);
	struct row *row = LIKELY(settles_row) ? NULL : histogram_row_of(histogram, group, sample);
	const struct fingerprint print = row ? fingerprint_of(row, raw) : fingerprint_of(group, raw);
	struct stack_count *count = find_stack_count(histogram, print);

	if (UNLIKELY(!count))
		count = histogram_add_stack_count(histogram, print,
						  row ? row : histogram_row_of(histogram, group, sample),
						  stack_table_intern(histogram->stacks, raw));
	if (LIKELY(count))
		weight_add(&count->weight, (struct weight){1, sample->period});
}
