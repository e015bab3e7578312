/* SPDX-License-Identifier: MIT */
#include "session/session.h"

enum { SHORTEST_REACH = 4, MOST_PREFETCHED_CALLERS = 8, FEWEST_STACKS_TO_PREFETCH = 16384 };

/* Only threads that were seen lately are tried, since a guess must not make a thread. */
ALWAYS_INLINE pfa_maps *guess_maps(const struct machine *machine, uint16_t misc, uint32_t tid)
{
	const pfa_thread *thread = machine->recent[tid % RECENT_THREADS];

	if ((misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL)
		return machine->kernel_maps;
	return thread && (uint32_t)thread->tid == tid ? thread->process->maps : NULL;
}

/* Takes the coming samples to be laid out like the current one. It stops at a record that may change the maps. */
static void guess_addresses(pfa_session *session)
{
	const uint64_t type = session->sample.layout->public.sample_type, needed = PERF_SAMPLE_IP | PERF_SAMPLE_TID;
	const size_t address_at = RECORD_HEADER_SIZE + (type & PERF_SAMPLE_IDENTIFIER ? sizeof(uint64_t) : 0);
	const size_t tid_at = address_at + sizeof(uint64_t) + sizeof(uint32_t);
	const bool swapped = session->environment.swapped;
	struct look_ahead *ahead = &session->look_ahead;
	size_t available, count = 1;
	const struct record *record = reader_ahead(&session->reader, &available);
	const size_t most = (type & needed) == needed ? MIN(ahead->reach, available + 1) : 1;

	for (; count < most && record->type == PERF_RECORD_SAMPLE && record->size >= tid_at + sizeof(uint32_t);
	     count++, record++) {
		ahead->lookups[count].address = load_u64(record->bytes + address_at, swapped);
		ahead->lookups[count].maps =
			guess_maps(&session->machine, record->misc, load_u32(record->bytes + tid_at, swapped));
	}
	ahead->count = count;
}

/* The inner callers differ most from sample to sample, so theirs are the cache entries that have gone cold. */
static void prefetch_callers(pfa_session *session)
{
	const struct look_ahead *ahead = &session->look_ahead;
	const struct event *event = session->sample.layout;
	struct place_cache *cache = &session->stacks->places;
	const enum precision precision = raw_stack_precision(&session->raw_stack);
	/* A chain starts with its length, a marker and the sampled address. */
	const size_t first = event->fixed_sample_size + 3 * sizeof(uint64_t);
	size_t available;
	const struct record *record = reader_ahead(&session->reader, &available);

	if ((event->public.sample_type & ~(uint64_t)FIXED_SAMPLE_FIELDS) != PERF_SAMPLE_CALLCHAIN)
		return;
	for (size_t i = 1; i < ahead->count; i++, record++) {
		const size_t end = MIN(record->size, first + MOST_PREFETCHED_CALLERS * sizeof(uint64_t));

		if (!ahead->lookups[i].maps)
			continue;

		const uint64_t salt = place_cache_salt(ahead->lookups[i].maps, precision);

		for (size_t at = first; at + sizeof(uint64_t) <= end; at += sizeof(uint64_t))
			prefetch(place_cache_entry(cache, salt + load_u64(record->bytes + at, false) - 1));
	}
}

/*
 * A large table of stack ids misses the processor's cache for most samples. This guesses the fingerprints of short
 * user chains from what the resolver has cached. A wrong guess costs only the fetch.
 */
static void prefetch_stack_ids(pfa_session *session)
{
	const struct look_ahead *ahead = &session->look_ahead;
	struct stack_table *table = session->stacks;
	const size_t fixed_size = session->plain_layout.fixed_size;
	size_t available;
	const struct record *record = reader_ahead(&session->reader, &available);

	for (size_t i = 1; i < ahead->count; i++, record++) {
		const struct lookup *leaf = &ahead->lookups[i];

		if (leaf->generation == 0 || record->size < fixed_size || !has_usual_chain(record, fixed_size))
			continue;

		const uint64_t *chain = plain_record_chain(record, fixed_size), length = chain[0];

		if (length == 0 || length > 2 + MOST_PREFETCHED_CALLERS || chain[1] != PERF_CONTEXT_USER)
			continue;

		const uint64_t salt = place_cache_salt(leaf->maps, BY_ADDRESS);
		struct fingerprint print = fingerprint_extend(fingerprint_start(length - 1),
							      frame_identity(leaf->place.dso ? &leaf->place : NULL, 0));

		for (const uint64_t *word = chain + 3; word <= chain + length; word++)
			print = fingerprint_extend(print,
						   frame_identity(place_cache_peek(&table->places, salt, *word - 1),
								  PFA_FRAME_RETURN_ADDRESS));
		fingerprint_table_prefetch(&table->indexes, print);
	}
}

void look_ahead_refill(pfa_session *session, pfa_maps *maps)
{
	struct look_ahead *ahead = &session->look_ahead;
	const size_t reach = 2 * ahead->used > ahead->count ? 2 * ahead->reach : ahead->reach / 2;

	ahead->reach = MIN(MAX(reach, SHORTEST_REACH), LARGEST_BATCH);
	ahead->first_record = session->statistics.records;
	ahead->used = 0;
	ahead->lookups[0].maps = maps;
	ahead->lookups[0].address = session->sample.public.ip;
	guess_addresses(session);
	resolve_batch(ahead->lookups, ahead->count);
	if (ahead->stacks_were_used)
		prefetch_callers(session);
	if (session->stacks->id_was_requested && session->event_is_plain && session->plain_layout.has_chain &&
	    stack_table_count(session->stacks) >= FEWEST_STACKS_TO_PREFETCH)
		prefetch_stack_ids(session);
	ahead->stacks_were_used = session->stacks->id_was_requested = false;
}
