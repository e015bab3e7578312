/* SPDX-License-Identifier: MIT */
#include "stack/chain.h"

size_t chain_user_part(const struct chain *chain)
{
	size_t position = 0;

	while (position < chain->length && chain->words[position] != PERF_CONTEXT_USER)
		position++;
	return position;
}

/* An interrupt's entry code is "called" from the interrupted instruction itself. */
static bool was_interrupted(const struct raw_frame *callee)
{
	const pfa_symbol *symbol = callee->place ? place_symbol(callee->place) : NULL;

	return symbol && symbol->interrupt_entry;
}

/* The words of a chain that are still to be read, and the room for their frames. */
struct progress {
	const uint64_t *word, *end;
	struct raw_frame *frame, *last_frame;
};

/* Appends one address space's run of frames, up to a marker. Its first was sampled or interrupted. */
ALWAYS_INLINE void append_run(struct place_cache *cache, pfa_maps *maps, bool kernel, struct place *known_first,
			      uint64_t time, enum precision precision, struct progress *progress)
{
	const uint32_t kind = kernel ? PFA_FRAME_KERNEL : 0;
	const uint64_t salt = place_cache_salt(maps, precision), *word = progress->word;
	struct raw_frame *frame = progress->frame;
	const uint64_t *const end = word + MIN(progress->end - word, progress->last_frame - frame);

	*frame = (struct raw_frame){
		*word, known_first ? known_first : resolve_salted(cache, salt, maps, *word, time, precision), kind};
	for (word++, frame++; word < end && *word < PERF_CONTEXT_MAX; word++, frame++) {
		if (kernel && UNLIKELY(was_interrupted(frame - 1)))
			*frame = (struct raw_frame){*word, resolve_salted(cache, salt, maps, *word, time, precision),
						    kind};
		else
			*frame =
				(struct raw_frame){*word, resolve_salted(cache, salt, maps, *word - 1, time, precision),
						   kind | PFA_FRAME_RETURN_ADDRESS};
	}
	progress->word = word;
	progress->frame = frame;
}

/* The same for an address space that has no maps. */
ALWAYS_INLINE void append_unmapped_run(uint32_t kind, struct progress *progress)
{
	for (uint32_t flags = kind; progress->word < progress->end && progress->frame < progress->last_frame &&
				    *progress->word < PERF_CONTEXT_MAX;
	     flags |= PFA_FRAME_RETURN_ADDRESS)
		*progress->frame++ = (struct raw_frame){*progress->word++, NULL, flags};
}

/* `marker` tells the address space of the words before the first marker. */
ALWAYS_INLINE bool append_words(struct stack_table *table, const struct chain *chain, uint64_t marker, size_t first,
				size_t end, struct raw_stack *raw)
{
	const size_t most = MIN(raw->count + (end - first), raw->limit);
	const enum precision precision = raw_stack_precision(raw);
	struct place *leaf = first == 0 ? chain->leaf : NULL;

	if (first >= end || !array_reserve(table->context, raw, most))
		return first >= end;

	struct progress progress = {chain->words + first, chain->words + end, raw->items + raw->count,
				    raw->items + most};

	while (progress.word < progress.end) {
		if (*progress.word >= PERF_CONTEXT_MAX) {
			marker = *progress.word++;
			if (LIKELY(marker == PERF_CONTEXT_USER || marker == PERF_CONTEXT_KERNEL ||
				   marker == PERF_CONTEXT_HV))
				continue;
			/* What follows the deferral marker is a cookie, not an address. */
			raw->end = marker == CONTEXT_USER_DEFERRED ? PFA_STACK_USER_PART_LOST : PFA_STACK_UNSUPPORTED;
			raw->count = (size_t)(progress.frame - raw->items);
			return false;
		}
		if (UNLIKELY(progress.frame == progress.last_frame)) {
			raw->end = PFA_STACK_DEPTH_LIMIT;
			break;
		}

		pfa_maps *user_maps =
			marker == PERF_CONTEXT_USER ? process_maps_of_stack(chain->process, *progress.word) : NULL;

		if (LIKELY(user_maps))
			append_run(&table->places, user_maps, false, leaf, chain->time, precision, &progress);
		else if (marker == PERF_CONTEXT_KERNEL && chain->kernel_maps)
			append_run(&table->places, chain->kernel_maps, true, leaf, chain->time, precision, &progress);
		else
			append_unmapped_run(marker == PERF_CONTEXT_KERNEL ? PFA_FRAME_KERNEL : 0, &progress);
		leaf = NULL;
	}
	raw->count = (size_t)(progress.frame - raw->items);
	return progress.word == progress.end;
}

/* Most chains are of user code alone. False, with nothing appended, for any other. `raw` has room for all words. */
ALWAYS_INLINE bool append_user_chain(struct stack_table *table, const struct chain *chain, enum precision precision,
				     struct raw_stack *raw)
{
	struct raw_frame *const first = raw->items + raw->count;
	struct progress progress = {chain->words + 1, chain->words + chain->length, first, first + chain->length};

	if (!chain->leaf || chain->words[0] != PERF_CONTEXT_USER)
		return false;
	append_run(&table->places, chain->process->maps, false, chain->leaf, chain->time, precision, &progress);
	if (UNLIKELY(progress.word != progress.end))
		return false;
	raw->count += chain->length - 1;
	return true;
}

/* The first caller and the last word of a chain vary the most, so theirs are the cache entries that have gone cold. */
ALWAYS_INLINE void prefetch_callers(struct place_cache *cache, const struct chain *chain, enum precision precision)
{
	if (UNLIKELY(chain->length == 0))
		return;
	resolve_cached_soon(cache, chain->process->maps, chain->words[MIN(chain->length - 1, 2)] - 1, precision);
	resolve_cached_soon(cache, chain->process->maps, chain->words[chain->length - 1] - 1, precision);
}

void chains_append(struct stack_table *table, const struct chain *chains, size_t count, size_t limit,
		   struct raw_stack *raw, size_t *bounds)
{
	const enum precision precision = raw_stack_precision(raw);
	size_t room = raw->count;

	for (const struct chain *chain = chains; chain < chains + count; chain++) {
		room += MIN(chain->length, limit);
		prefetch_callers(&table->places, chain, precision);
	}
	if (!array_reserve(table->context, raw, room))
		return;
	*bounds++ = raw->count;
	for (const struct chain *chain = chains; chain < chains + count; chain++) {
		if (UNLIKELY(chain->length > limit || !append_user_chain(table, chain, precision, raw))) {
			raw->limit = raw->count + limit;
			chain_append(table, chain, 0, chain->length, raw);
		}
		*bounds++ = raw->count;
	}
}

bool chain_append(struct stack_table *table, const struct chain *chain, size_t first, size_t end, struct raw_stack *raw)
{
	return append_words(table, chain, PERF_CONTEXT_USER, first, end, raw);
}

/* A kernel that hides its addresses has one map over everything, and generates code outside all that it lists. */
static bool is_kernel_address(const struct chain *chain, uint64_t address)
{
	pfa_maps *user = chain->process->maps;

	return !(user && maps_find(user, address)) && (maps_find(chain->kernel_maps, address) || address >> 63);
}

void chain_append_unmarked(struct stack_table *table, const struct chain *chain, bool first_is_returned_to,
			   struct raw_stack *raw)
{
	size_t kernel_count = 0;

	while (chain->kernel_maps && kernel_count < chain->length && chain->words[kernel_count] < PERF_CONTEXT_MAX &&
	       is_kernel_address(chain, chain->words[kernel_count]))
		kernel_count++;
	if (append_words(table, chain, PERF_CONTEXT_KERNEL, 0, kernel_count, raw))
		chain_append(table, chain, kernel_count, chain->length, raw);
	if (!first_is_returned_to || raw->count == 0)
		return;

	struct raw_frame *first = &raw->items[0];
	pfa_maps *maps = first->flags & PFA_FRAME_KERNEL ? chain->kernel_maps : chain->process->maps;

	first->flags |= PFA_FRAME_RETURN_ADDRESS;
	if (maps)
		*first = stack_table_frame(table, maps, first->address, first->flags, chain->time);
}
