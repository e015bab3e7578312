/* SPDX-License-Identifier: MIT */
#include "support/lbr_machine.h"
#include "support/sessions.h"

enum { PID = 9, RING = 4, HYBRID_CORE_TYPE = 4 };

static const char *const four_slots[] = {"branches", "4", NULL};
static struct recorder recorder;
static struct lbr_machine machine;
static pfa_session *session;

static void add_ring_event(uint64_t config)
{
	add_event(&recorder, "cycles",
		  (struct perf_event_attr){
			  .type = PERF_TYPE_HARDWARE,
			  .config = config,
			  .sample_type = USUAL_FIELDS | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK,
			  .branch_sample_type =
				  PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK | PERF_SAMPLE_BRANCH_HW_INDEX,
			  .sample_id_all = 1,
		  });
	add_functions(&recorder, PID, "a b c d e f g h i j");
	machine = (struct lbr_machine){.ring_depth = RING};
}

static void start_recording(void)
{
	add_pmu(&recorder, "cpu", PERF_TYPE_RAW, four_slots);
	add_ring_event(0);
}

/* The user part of the chain has a second frame that frame pointers made up. */
static void record(int32_t tid, bool in_kernel)
{
	const pfa_ring_sample ring = machine_sample(&machine, FUNCTION(machine.depth % 10) + 1);
	const uint64_t chain[] = {PERF_CONTEXT_KERNEL, TEST_KERNEL_TEXT, PERF_CONTEXT_USER, ring.ip, 0x99};
	const size_t first = in_kernel ? 0 : 2;
	struct test_branch branches[RING];

	for (size_t i = 0; i < ring.entry_count; i++)
		branches[i] = (struct test_branch){.from = ring.entries[3 * i], .to = ring.entries[3 * i + 1]};
	add_sample(&recorder, (struct test_sample){.pid = PID,
						   .tid = tid,
						   .ip = chain[first + 1],
						   .chain = chain + first,
						   .chain_length = LENGTH_OF(chain) - first,
						   .branches = branches,
						   .branch_count = ring.entry_count,
						   .branch_index = ring.ring_index});
}

/* Records a sample after each call, down to function h. */
static void descend(void)
{
	while (machine.depth < 7) {
		machine_call(&machine, FUNCTION(machine.depth) + 8, FUNCTION(machine.depth + 1));
		record(PID, false);
	}
}

/* Pulls the samples of descend() without asking for their stacks. */
static void replay(uint64_t flags, uint64_t max_stack)
{
	pfa_session_options *options = test_options();

	options->flags = flags;
	options->max_stack = max_stack;
	session = open_bytes(as_file(&recorder), options);
	for (int i = 0; i < 7; i++)
		next_sample(session);
}

static void expect_stack(const char *names, size_t stitched, enum pfa_stack_end_code end)
{
	const pfa_sample *sample = next_sample(session);
	pfa_stack *stack;
	size_t count;

	ck_assert_str_eq(stack_of(sample, 0), names);
	assert_ok(pfa_sample_stack(sample, &stack, &error));
	assert_ok(pfa_stack_resolve(stack, 0, &count, &error));
	for (size_t i = 0; i < count; i++)
		ck_assert_uint_eq(pfa_stack_frame(stack, i)->flags & ~(uint32_t)PFA_FRAME_KERNEL,
				  i + stitched >= count ? PFA_FRAME_STITCHED : 0);
	ck_assert_uint_eq(pfa_stack_end(stack), end);
}

static void expect_whole(void)
{
	expect_stack("h g f e d c b a", 3, PFA_STACK_RING_ENDED);
}

static void expect_plain(void)
{
	expect_stack("h g f e d", 0, PFA_STACK_RING_ENDED);
}

START_TEST(samples_feed_the_stitcher_unasked)
{
	start_recording();
	descend();
	record(PID, false);
	record(PID, true);
	record(PID + 1, false);
	machine_return_to(&machine, 2);
	record(PID, false);
	replay(PFA_SESSION_STITCH_LBR, 0);
	pfa_session_sweep(session);
	expect_whole();
	expect_stack("? h g f e d c b a", 3, PFA_STACK_RING_ENDED);
	expect_plain();
	expect_stack("c b a", 2, PFA_STACK_RING_ENDED);
	ck_assert_ptr_null(find_warning(pfa_session_context(session), PFA_WARNING_NO_CAPABILITIES));
	close_session(session, &recorder);
}

START_TEST(nothing_is_stitched_without_the_flag)
{
	start_recording();
	descend();
	record(PID, false);
	replay(0, 0);
	expect_plain();
	close_session(session, &recorder);
}

START_TEST(the_limit_on_frames_covers_the_tail)
{
	start_recording();
	descend();
	record(PID, true);
	replay(PFA_SESSION_STITCH_LBR, 7);
	expect_stack("? h g f e d c", 1, PFA_STACK_DEPTH_LIMIT);
	close_session(session, &recorder);
}

enum upheaval { EXEC, LOSS, EXIT, TID_REUSE, UPHEAVALS };

START_TEST(an_upheaval_drops_the_tail)
{
	start_recording();
	descend();
	if (_i == EXEC)
		add_exec(&recorder, PID, "other");
	else if (_i == LOSS)
		add_lost(&recorder, 1);
	else if (_i == EXIT)
		add_exit(&recorder, PID, PID);
	else
		add_fork(&recorder, 1, PID, PID);
	if (_i == EXEC || _i == TID_REUSE)
		add_functions(&recorder, PID, "a b c d e f g h i j");
	record(PID, false);
	replay(PFA_SESSION_STITCH_LBR, 0);
	expect_plain();
	close_session(session, &recorder);
}

START_TEST(the_depth_is_that_of_the_sampling_pmu)
{
	add_pmu(&recorder, "cpu_atom", 10, (const char *const[]){"branches", "7", NULL});
	add_pmu(&recorder, "cpu_core", HYBRID_CORE_TYPE, four_slots);
	add_ring_event((uint64_t)HYBRID_CORE_TYPE << 32);
	descend();
	record(PID, false);
	replay(PFA_SESSION_STITCH_LBR, 0);
	expect_whole();
	close_session(session, &recorder);
}

START_TEST(an_unknown_depth_gives_the_plain_ring_and_a_warning)
{
	add_ring_event(0);
	descend();
	record(PID, false);
	replay(PFA_SESSION_STITCH_LBR, 0);
	expect_plain();
	ck_assert_uint_eq(find_warning(pfa_session_context(session), PFA_WARNING_NO_CAPABILITIES)->count, 8);
	close_session(session, &recorder);
}

START_TEST(threads_that_come_and_go_leave_nothing_behind)
{
	int64_t references = 0;

	start_recording();
	for (int round = 0; round < 100; round++) {
		add_fork(&recorder, PID, PID, PID + 1);
		machine_return_to(&machine, 0);
		while (machine.depth < 7) {
			machine_call(&machine, FUNCTION(machine.depth) + 8, FUNCTION(machine.depth + 1));
			record(PID + 1, false);
		}
		add_exit(&recorder, PID, PID + 1);
		record(PID + 1, true);
	}
	session = open_bytes(as_file(&recorder), &(pfa_session_options){.size = sizeof(pfa_session_options),
									.flags = PFA_SESSION_STITCH_LBR,
									.context = test_options()->context});
	for (int round = 0; round < 100; round++) {
		for (int i = 0; i < 6; i++)
			next_sample(session);
		expect_whole();
		next_sample(session);
		if (round > 0)
			ck_assert_int_eq(pfa_leak_report(NULL, 0), references);
		references = pfa_leak_report(NULL, 0);
	}
	close_session(session, &recorder);
}

enum { WALK_SAMPLES = 3000, WALKERS = 3 };

/* Threads that share a name take turns. They call and return at random, and sometimes lose all that they had. */
static void record_walks(uint64_t *seed)
{
	static struct lbr_machine walkers[WALKERS];
	size_t current = 0;

	start_recording();
	for (size_t i = 0; i < WALKERS; i++)
		walkers[i] = machine;
	for (size_t i = 0; i < WALK_SAMPLES; i++) {
		if (random_below(seed, 10) == 0) {
			walkers[current] = machine;
			machine = walkers[current = random_below(seed, WALKERS)];
		}
		for (uint64_t moves = random_below(seed, i % 50 == 0 ? 30 : 3); moves > 0; moves--) {
			if (random_below(seed, 50) >= machine.depth)
				machine_call(&machine,
					     FUNCTION(machine.depth % 10) + 8 * (machine.depth / 10) +
						     (random_below(seed, 30) == 0),
					     FUNCTION((machine.depth + 1) % 10));
			else
				machine_return_to(&machine, machine.depth - 1);
		}
		record(PID + (int32_t)current, random_below(seed, 20) == 0);
	}
}

static void assert_same_children(pfa_histogram *left, pfa_histogram *right)
{
	const pfa_row *row;

	assert_ok(pfa_histogram_sort(left, &error));
	assert_ok(pfa_histogram_sort(right, &error));
	ck_assert_uint_eq(pfa_histogram_table(left, 0)->row_count, pfa_histogram_table(right, 0)->row_count);
	for (size_t i = 0; (row = pfa_histogram_row(left, 0, i)); i++) {
		ck_assert_ptr_eq(row->symbol, pfa_histogram_row(right, 0, i)->symbol);
		ck_assert_uint_eq(row->children_period, pfa_histogram_row(right, 0, i)->children_period);
	}
}

/* Totals look only at the frames that the stitcher says have changed since a sample that they may not have seen. */
START_TEST(children_totals_are_those_that_whole_stacks_give)
{
	static const uint64_t flags[] = {PFA_HISTOGRAM_CHILDREN_TOTALS, PFA_HISTOGRAM_CHILDREN};
	pfa_session_options *options = test_options();
	pfa_histogram *histograms[LENGTH_OF(flags)];
	uint64_t seed = (uint64_t)_i;

	record_walks(&seed);
	options->flags = PFA_SESSION_STITCH_LBR;
	options->max_stack = _i & 1 ? 12 : 0;
	session = open_bytes(as_file(&recorder), options);
	for (size_t i = 0; i < LENGTH_OF(flags); i++)
		assert_ok(pfa_histogram_new(
			session, _i & 2 ? "tid,symbol" : "symbol",
			&(pfa_histogram_options){.size = sizeof(pfa_histogram_options), .flags = flags[i]},
			&histograms[i], &error));
	for (size_t i = 1; i <= WALK_SAMPLES; i++) {
		const pfa_sample *sample = next_sample(session);

		for (uint64_t times = random_below(&seed, 10) == 0 ? random_below(&seed, 3) : 1; times > 0; times--) {
			assert_ok(pfa_histogram_add(histograms[0], sample, &error));
			assert_ok(pfa_histogram_add(histograms[1], sample, &error));
		}
		if (i % 100 == 0)
			assert_same_children(histograms[0], histograms[1]);
	}
	pfa_histogram_put(histograms[0]);
	pfa_histogram_put(histograms[1]);
	close_session(session, &recorder);
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, samples_feed_the_stitcher_unasked);
	tcase_add_loop_test(tests, children_totals_are_those_that_whole_stacks_give, 0, 4);
	tcase_add_test(tests, nothing_is_stitched_without_the_flag);
	tcase_add_test(tests, the_limit_on_frames_covers_the_tail);
	tcase_add_loop_test(tests, an_upheaval_drops_the_tail, 0, UPHEAVALS);
	tcase_add_test(tests, the_depth_is_that_of_the_sampling_pmu);
	tcase_add_test(tests, an_unknown_depth_gives_the_plain_ring_and_a_warning);
	tcase_add_test(tests, threads_that_come_and_go_leave_nothing_behind);
}
