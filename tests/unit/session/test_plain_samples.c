/* SPDX-License-Identifier: MIT */
/*
 * Plain samples take short ways through the session and the histogram. The same random recording is written twice, once
 * with a field more, which sends every sample the long way. Maps change between the samples, to try the caches.
 */
#include "support/sessions.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { RECORDS = 4000, FIRST_PID = 10, PROCESSES = 3, SLOTS = 12, LONGEST_CHAIN = 24, MAX_STACK = 18, SEEDS = 4 };

#define SLOT(index) (UINT64_C(0x400000) + UINT64_C(0x1000) * (index))

static uint64_t seed;

static size_t below(size_t limit)
{
	return (size_t)(next_random(&seed) % limit);
}

/* There are few, so that most are met again after their maps have changed. */
static uint64_t user_address(void)
{
	return below(4) == 0 ? FUNCTION(below(4)) + 16 * below(3) : SLOT(below(SLOTS)) + 0x7ff * below(3);
}

static uint64_t kernel_address(void)
{
	return TEST_KERNEL_TEXT + 0x80 * below(8);
}

/* Returns its length. Now and then it is empty, starts elsewhere, or has a word that does not belong. */
static size_t random_chain(uint64_t ip, uint64_t chain[LONGEST_CHAIN])
{
	static const uint64_t markers[] = {PERF_CONTEXT_HV, PERF_CONTEXT_GUEST, PERF_CONTEXT_USER, PERF_CONTEXT_KERNEL};
	const size_t length = below(3) == 0 ? below(LONGEST_CHAIN + 1) : 2 + below(3);
	const size_t user_marker = ip >> 63 ? 2 + below(3) : 0;

	for (size_t i = 0; i < LONGEST_CHAIN; i++)
		chain[i] = i < user_marker ? kernel_address() : user_address();
	chain[0] = PERF_CONTEXT_KERNEL;
	chain[user_marker] = PERF_CONTEXT_USER;
	chain[1] = below(20) == 0 ? chain[1] : ip;
	if (below(20) == 0)
		chain[below(6)] = below(2) == 0 ? markers[below(LENGTH_OF(markers))] : user_address();
	return length;
}

static void add_random_sample(struct recorder *recorder, int32_t pid)
{
	const uint64_t ip = below(5) == 0 ? kernel_address() : user_address();
	uint64_t chain[LONGEST_CHAIN];
	struct test_sample sample = {.pid = pid, .ip = ip, .chain = chain};

	sample.chain_length = random_chain(ip, chain);
	sample.event = below(recorder->event_count);
	sample.tid = pid + 64 * (int32_t)below(2);
	sample.period = 1 + below(1000);
	sample.mode = below(100) == 0 ? PERF_RECORD_MISC_HYPERVISOR : 0;
	add_sample(recorder, sample);
}

static void add_random_map(struct recorder *recorder, int32_t pid)
{
	const uint64_t start = SLOT(below(SLOTS)), size = 0x1000 * (1 + below(2)), offset = 0x1000 * below(3);

	add_map(recorder, pid, start, size, offset, format("/missing/%c.so", (char)('a' + below(4))));
}

static void record_randomly(struct recorder *recorder, uint64_t first_seed, uint64_t more_fields)
{
	seed = first_seed + 1;
	add_usual_event(recorder, PERF_SAMPLE_CALLCHAIN | more_fields);
	if (first_seed % 2 == 1)
		add_usual_event(recorder, PERF_SAMPLE_CPU | more_fields);
	add_map(recorder, -1, TEST_KERNEL_TEXT, 0x100, 0, "[kernel.kallsyms]_text");
	add_kernel_symbol(recorder, TEST_KERNEL_TEXT + 0x100, 0x100, "generated", false);
	add_functions(recorder, FIRST_PID, "a b c");
	for (size_t i = 0; i < RECORDS; i++) {
		const int32_t pid = FIRST_PID + (int32_t)below(PROCESSES);
		const uint64_t choice = below(1000);

		if (choice < 15)
			add_random_map(recorder, pid);
		else if (choice < 18)
			add_comm(recorder, pid, pid, format("name%" PRIu64, choice));
		else if (choice == 18 && pid != FIRST_PID)
			add_exec(recorder, pid, "program");
		else if (choice == 19 && pid != FIRST_PID)
			add_fork(recorder, FIRST_PID, pid, pid);
		else
			add_random_sample(recorder, pid);
	}
}

static pfa_session *open_random(struct recorder *recorder, uint64_t first_seed, uint64_t more_fields)
{
	pfa_session_options options = *test_options();

	options.max_stack = MAX_STACK;
	record_randomly(recorder, first_seed, more_fields);
	return open_bytes(as_file(recorder), &options);
}

static void print_frame(FILE *out, const pfa_frame *frame)
{
	fprintf(out, " %s:%s+%" PRIx64 "/%" PRIx32, frame->dso ? pfa_dso_name(frame->dso) : "?",
		frame->symbol ? pfa_symbol_name(frame->symbol) : "?", frame->offset, frame->flags);
}

static void print_counts(FILE *out, pfa_histogram *histogram, size_t table)
{
	const pfa_counted_stack *stack;
	const pfa_row *row;
	size_t frame_count;

	for (size_t i = 0; (row = pfa_histogram_row(histogram, table, i)); i++)
		fprintf(out, "%s %" PRId32 " %s %s %" PRIx64 ": %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 "\n",
			row->comm ? row->comm : "?", row->tid, row->dso ? pfa_dso_name(row->dso) : "?",
			row->symbol ? pfa_symbol_name(row->symbol) : "?", row->address, row->samples, row->period,
			row->children_samples, row->children_period);
	for (size_t i = 0; (stack = pfa_histogram_stack(histogram, table, i)); i++) {
		for (size_t frame = 0; frame < stack->site_count; frame++) {
			assert_ok(pfa_histogram_resolve_site(histogram, stack->sites[frame], 0, &frame_count, &error));
			print_frame(out, pfa_histogram_frame(histogram, 0));
		}
		fprintf(out, ": %" PRIu64 "\n", stack->period);
	}
}

static const struct {
	const char *keys;
	uint64_t flags;
} kinds[] = {
	{"comm", 0},
	{"tid,dso", 0},
	{"comm,dso,symbol", 0},
	{"dso,address", 0},
	{"comm,dso,symbol", PFA_HISTOGRAM_CHILDREN_TOTALS},
	{"dso,address", PFA_HISTOGRAM_CHILDREN_TOTALS},
	{"comm,dso,symbol", PFA_HISTOGRAM_CHILDREN},
	{"comm", PFA_HISTOGRAM_STACKS},
	{"tid,symbol", PFA_HISTOGRAM_FRAME_ADDRESSES},
};

/* To free(). */
static char *counts_of(size_t kind, uint64_t first_seed, uint64_t more_fields)
{
	struct recorder recorder = {0};
	pfa_session *session = open_random(&recorder, first_seed, more_fields);
	pfa_histogram *histogram = histogram_of(session, kinds[kind].keys, kinds[kind].flags);
	const pfa_statistics *statistics = pfa_session_statistics(session);
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	ck_assert_uint_gt(statistics->samples, RECORDS * 9 / 10);
	fprintf(out, "%" PRIu64 " %" PRIu64 "\n", statistics->records, statistics->samples);
	for (size_t table = 0; table < pfa_histogram_table_count(histogram); table++) {
		ck_assert_uint_eq(pfa_histogram_table(histogram, table)->samples,
				  pfa_environment_event(pfa_session_environment(session), table)->samples);
		print_counts(out, histogram, table);
	}
	fclose(out);
	pfa_histogram_put(histogram);
	close_session(session, &recorder);
	return text;
}

static void assert_same_and_free(char *short_way, char *long_way)
{
	size_t same = 0;

	while (short_way[same] && short_way[same] == long_way[same])
		same++;
	ck_assert_msg(short_way[same] == long_way[same], "at byte %zu: '%.200s' is not '%.200s'", same,
		      short_way + same, long_way + same);
	free(short_way);
	free(long_way);
}

START_TEST(plain_samples_are_counted_as_others_are)
{
	for (uint64_t first_seed = 0; first_seed < SEEDS; first_seed++)
		assert_same_and_free(counts_of((size_t)_i, first_seed, 0),
				     counts_of((size_t)_i, first_seed, PERF_SAMPLE_WEIGHT));
}
END_TEST

/* pfa_maps_find() has no cache. It is asked about user frames, once a process is past its exec. */
static bool agrees_with_maps(const pfa_sample *sample, const pfa_frame *frame)
{
	const uint64_t instruction = frame->address - (frame->flags & PFA_FRAME_RETURN_ADDRESS ? 1 : 0);
	const pfa_map *map = pfa_maps_find(pfa_thread_maps(sample->thread), instruction);

	if (!map)
		return !frame->dso;
	return frame->dso == pfa_map_dso(map) &&
	       frame->offset == frame->address - pfa_map_start(map) + pfa_map_offset(map);
}

static bool is_of_user_code_alone(const pfa_sample *sample)
{
	for (size_t i = 0; i < sample->callchain_length; i++) {
		if (sample->callchain[i] >> 63 && sample->callchain[i] != PERF_CONTEXT_USER)
			return false;
	}
	return sample->mode == PFA_MODE_USER;
}

static char *samples_of(uint64_t first_seed, uint64_t more_fields)
{
	struct recorder recorder = {0};
	pfa_session *session = open_random(&recorder, first_seed, more_fields);
	size_t size, count, checked = 0, wrong = 0;
	const pfa_sample *sample;
	pfa_stack *stack;
	char *text;
	FILE *out = open_memstream(&text, &size);

	while (pfa_session_next_sample(session, &sample, &error) == PFA_OK) {
		assert_ok(pfa_sample_stack(sample, &stack, &error));
		assert_ok(pfa_stack_resolve(stack, 0, &count, &error));
		fprintf(out, "\n%s %" PRId32 " %" PRIu64 " %" PRIu64 " %" PRIx64 " %d %" PRIu32 " %" PRIu64 " %" PRIu32,
			sample->comm, sample->tid, sample->time, sample->period, sample->ip, sample->mode,
			sample->callchain_length, pfa_stack_id(stack), pfa_stack_end(stack));
		for (size_t i = 0; i < count; i++) {
			print_frame(out, pfa_stack_frame(stack, i));
			checked += is_of_user_code_alone(sample);
			wrong += is_of_user_code_alone(sample) && !agrees_with_maps(sample, pfa_stack_frame(stack, i));
		}
	}
	ck_assert_uint_gt(checked, RECORDS);
	ck_assert_uint_eq(wrong, 0);
	fclose(out);
	close_session(session, &recorder);
	return text;
}

START_TEST(plain_samples_are_pulled_as_others_are_and_follow_their_maps)
{
	assert_same_and_free(samples_of((uint64_t)_i, 0), samples_of((uint64_t)_i, PERF_SAMPLE_WEIGHT));
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, plain_samples_are_counted_as_others_are, 0, LENGTH_OF(kinds));
	tcase_add_loop_test(tests, plain_samples_are_pulled_as_others_are_and_follow_their_maps, 0, SEEDS);
}
