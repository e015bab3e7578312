/* SPDX-License-Identifier: MIT */
#include "support/sessions.h"
#include "support/specimen.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define IN_KERNEL(index) (TEST_KERNEL_TEXT + 0x100 * (uint64_t)(index))

static struct recorder recorder;

static void start(void)
{
	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	add_map(&recorder, -1, TEST_KERNEL_TEXT, 0x1000, TEST_KERNEL_TEXT, KERNEL_PATH "_text");
	add_exec(&recorder, 10, "app");
	add_functions(&recorder, 10, "main middle leaf");
	write_text("kallsyms",
		   "ffffffff81000000 T _text\nffffffff81000100 T tick\nffffffff81000200 T asm_sysvec_timer\n"
		   "ffffffff81000300 T busy\nffffffff81000400 T syscall\nffffffff81000500 T _etext\n");
}

static pfa_session *finish(uint64_t max_stack)
{
	pfa_context_options context = *test_options()->context;

	context.kallsyms = "kallsyms";
	return open_bytes(as_file(&recorder), &(pfa_session_options){sizeof(pfa_session_options),
								     .max_stack = max_stack, .context = &context});
}

static void expect(pfa_session *session, const char *names, enum pfa_stack_end_code end)
{
	const pfa_sample *sample = next_sample(session);
	pfa_stack *stack;

	ck_assert_str_eq(stack_of(sample, 0), names);
	assert_ok(pfa_sample_stack(sample, &stack, &error));
	ck_assert_str_eq(pfa_stack_end_text(pfa_stack_end(stack)), pfa_stack_end_text(end));
}

/* Every address here is the first of a function, so that a wrong adjustment shows as the wrong name. */
START_TEST(only_return_addresses_are_looked_up_earlier)
{
	start();
	add_sample(&recorder,
		   (struct test_sample){.pid = 10,
					.ip = IN_KERNEL(1),
					CHAIN(PERF_CONTEXT_KERNEL, IN_KERNEL(1), IN_KERNEL(3), IN_KERNEL(3),
					      IN_KERNEL(5), PERF_CONTEXT_USER, FUNCTION(2), FUNCTION(2), FUNCTION(1))});

	pfa_session *session = finish(0);

	expect(session, "tick asm_sysvec_timer busy syscall leaf middle main", PFA_STACK_CHAIN_ENDED);
	close_session(session, &recorder);
}
END_TEST

START_TEST(a_stack_says_why_it_ends)
{
	start();
	add_usual_event(&recorder, 0);
	add_sample(&recorder, (struct test_sample){.event = 1, .pid = 10, .ip = FUNCTION(0)});
	add_sample(&recorder, (struct test_sample){.pid = 10, .ip = FUNCTION(1)});
	add_sample(&recorder, (struct test_sample){.pid = 10, CHAIN(FUNCTION(2), FUNCTION(2), FUNCTION(1))});
	add_sample(&recorder,
		   (struct test_sample){.pid = 10, CHAIN(PERF_CONTEXT_HV, 5, PERF_CONTEXT_GUEST, FUNCTION(1))});

	pfa_session *session = finish(2);

	expect(session, "main", PFA_STACK_NOT_RECORDED);
	expect(session, "middle", PFA_STACK_CHAIN_ENDED);
	expect(session, "leaf middle", PFA_STACK_DEPTH_LIMIT);
	expect(session, "?", PFA_STACK_UNSUPPORTED);
	close_session(session, &recorder);
}
END_TEST

static void add_deferred(int32_t tid, uint64_t cookie)
{
	add_sample(&recorder,
		   (struct test_sample){.pid = 10,
					.tid = tid,
					.ip = IN_KERNEL(4),
					CHAIN(PERF_CONTEXT_KERNEL, IN_KERNEL(4), CONTEXT_USER_DEFERRED, cookie)});
}

START_TEST(deferred_chains_are_joined_by_thread_and_cookie)
{
	start();
	/* The cookies look like addresses, and must never be taken for any. */
	add_deferred(11, FUNCTION(0));
	add_deferred(12, FUNCTION(0));
	add_deferred(10, FUNCTION(1));
	add_deferred(10, FUNCTION(0));
	add_sample(&recorder,
		   (struct test_sample){.pid = 10, .ip = FUNCTION(2), CHAIN(CONTEXT_USER_DEFERRED, FUNCTION(0))});
	add_comm(&recorder, 10, 10, "later");
	add_user_chain(&recorder, 10, FUNCTION(0), (const uint64_t[]){FUNCTION(2), FUNCTION(1)}, 2);
	add_exit(&recorder, 10, 12);

	pfa_session *session = finish(0);

	ck_assert_str_eq(next_sample(session)->comm, "app");
	expect(session, "syscall leaf main", PFA_STACK_CHAIN_ENDED);
	expect(session, "leaf main", PFA_STACK_CHAIN_ENDED);
	expect(session, "syscall", PFA_STACK_USER_PART_LOST);
	ck_assert_int_eq(next_sample(session)->tid, 11);
	assert_ends(session);
	close_session(session, &recorder);
}
END_TEST

START_TEST(a_held_sample_has_the_maps_of_its_own_time)
{
	const uint64_t program = UINT64_C(0xffffffffc0000000);

	start();
	add_kernel_symbol(&recorder, program, 0x100, "bpf_prog_filter", false);
	add_sample(&recorder, (struct test_sample){.pid = 10,
						   .ip = program,
						   CHAIN(PERF_CONTEXT_KERNEL, program, CONTEXT_USER_DEFERRED, 1)});
	add_kernel_symbol(&recorder, program, 0x100, "bpf_prog_filter", true);
	add_map(&recorder, 10, FUNCTION(0), 0x1000, 0, "/later");
	add_user_chain(&recorder, 10, 1, (const uint64_t[]){FUNCTION(2), FUNCTION(1)}, 2);
	add_hit(&recorder, 10, FUNCTION(2));

	pfa_session *session = finish(0);

	expect(session, "bpf_prog_filter leaf main", PFA_STACK_CHAIN_ENDED);
	ck_assert_str_eq(name_of(next_sample(session)), "later:?");
	close_session(session, &recorder);
}
END_TEST

START_TEST(a_chain_deferred_across_an_exec_is_of_the_new_program)
{
	start();
	add_deferred(10, 1);
	add_exec(&recorder, 10, "next");
	add_map(&recorder, 10, 0x900000, 0x1000, 0, "/next");
	add_user_chain(&recorder, 10, 1, (const uint64_t[]){0x900000}, 1);

	pfa_session *session = finish(0);
	pfa_stack *stack;
	size_t count;

	assert_ok(pfa_sample_stack(next_sample(session), &stack, &error));
	assert_ok(pfa_stack_resolve(stack, 0, &count, &error));
	ck_assert_str_eq(pfa_dso_path(pfa_stack_frame(stack, count - 1)->dso), "/next");
	close_session(session, &recorder);
}
END_TEST

START_TEST(the_holding_area_is_bounded)
{
	static uint64_t chain[4000] = {[3998] = CONTEXT_USER_DEFERRED};

	start();
	for (int32_t tid = 100; tid < 1300; tid++)
		add_sample(&recorder, (struct test_sample){
					      .pid = 10, .tid = tid, .chain = chain, .chain_length = LENGTH_OF(chain)});

	pfa_session *session = finish(0);

	ck_assert_int_eq(next_sample(session)->tid, 100);
	ck_assert_uint_lt(pfa_session_statistics(session)->records, 1100);
	for (int32_t tid = 101; tid < 1200; tid++)
		ck_assert_int_eq(next_sample(session)->tid, tid);
	close_session(session, &recorder);
}
END_TEST

START_TEST(a_stack_taken_during_an_exec_uses_the_old_maps)
{
	start();
	add_exec(&recorder, 10, "next");
	for (int i = 0; i < 2; i++) {
		add_sample(&recorder, (struct test_sample){.pid = 10,
							   .ip = IN_KERNEL(4),
							   CHAIN(PERF_CONTEXT_KERNEL, IN_KERNEL(4), PERF_CONTEXT_USER,
								 FUNCTION(2))});
		add_hit(&recorder, 10, 0x99);
	}

	pfa_session *session = finish(0);

	expect(session, "syscall leaf", PFA_STACK_CHAIN_ENDED);
	next_sample(session);
	expect(session, "syscall ?", PFA_STACK_CHAIN_ENDED);
	close_session(session, &recorder);
}
END_TEST

START_TEST(ids_follow_offsets_and_a_kept_stack_keeps_its_addresses)
{
	pfa_stack *stacks[3];
	size_t count;

	add_usual_event(&recorder, PERF_SAMPLE_CALLCHAIN);
	write_text("kallsyms", "");
	for (uint64_t i = 0; i < 3; i++) {
		uint64_t base = 0x10000 * (i + 1);

		add_map(&recorder, 10, base, 0x1000, 0, "/library");
		add_sample(&recorder, (struct test_sample){.pid = 10, CHAIN(base + 1, base + 0x20 + i / 2)});
	}

	pfa_session *session = finish(0);

	for (size_t i = 0; i < 3; i++) {
		assert_ok(pfa_sample_stack(next_sample(session), &stacks[i], &error));
		pfa_stack_get(stacks[i]);
		pfa_session_sweep(session);
	}
	close_session(session, &recorder);
	ck_assert(pfa_stack_id(stacks[0]) == pfa_stack_id(stacks[1]) &&
		  pfa_stack_id(stacks[1]) != pfa_stack_id(stacks[2]));
	assert_status(pfa_stack_resolve(stacks[1], 1 << 20, &count, &error), PFA_ERROR_ARGUMENT);
	assert_ok(pfa_stack_resolve(stacks[1], 0, &count, &error));

	const pfa_frame *caller = pfa_stack_frame(stacks[1], 1);

	ck_assert(count == 2 && caller->address == 0x20020 && caller->offset == 0x20 && caller->position == 1);
	ck_assert(caller->flags == PFA_FRAME_RETURN_ADDRESS && caller->reason == PFA_REASON_FILE_NOT_FOUND);
	for (size_t i = 0; i < 3; i++)
		pfa_stack_put(stacks[i]);
}
END_TEST

static const char *folded_and_put(pfa_histogram *histogram)
{
	int descriptor = creat("folded", 0600);

	assert_ok(pfa_histogram_export_to_descriptor(histogram, PFA_EXPORT_FOLDED, NULL, descriptor, &error));
	close(descriptor);
	pfa_histogram_put(histogram);
	return (const char *)read_file("folded", NULL);
}

/* Few callers recur under changing leaves and maps. A histogram that keeps addresses remembers none of them. */
START_TEST(remembered_callers_give_the_stacks_that_lookups_give)
{
	pfa_histogram *quick, *exact;
	uint64_t seed = 5;

	start();
	shell("cp \"$BUILD_ROOT/tests/support/specimen.elf\" specimen.so");
	for (int i = 0; i < 3000; i++) {
		const uint64_t in_kernel = IN_KERNEL(1 + next_random(&seed) % 3);
		const uint64_t in_file = SPECIMEN_BASE + 0x290 + 0x40 * (next_random(&seed) % 4);
		const uint64_t caller =
			next_random(&seed) % 2 ? FUNCTION(next_random(&seed) % 5) : SPECIMEN_BASE + 0x300;

		if (i % 500 == 0)
			add_map(&recorder, 10, SPECIMEN_BASE, 0x1000, 0, i % 1000 ? "/gone" : SPECIMEN_PATH);
		if (next_random(&seed) % 2)
			add_sample(&recorder, (struct test_sample){.pid = 10,
								   .ip = in_file,
								   CHAIN(PERF_CONTEXT_USER, in_file, caller)});
		else
			add_sample(&recorder, (struct test_sample){.pid = 10,
								   .ip = in_kernel,
								   CHAIN(PERF_CONTEXT_KERNEL, in_kernel, IN_KERNEL(4),
									 PERF_CONTEXT_USER, in_file, caller)});
	}

	pfa_session *session = finish(_i ? 2 : 0);
	pfa_histogram_options options = {.size = sizeof options, .flags = PFA_HISTOGRAM_STACKS};

	assert_ok(pfa_histogram_new(session, "symbol", &options, &quick, &error));
	options.flags |= PFA_HISTOGRAM_FRAME_ADDRESSES;
	assert_ok(pfa_histogram_new(session, "symbol", &options, &exact, &error));
	for (const pfa_sample *sample; pfa_session_next_sample(session, &sample, &error) == PFA_OK;) {
		assert_ok(pfa_histogram_add(quick, sample, &error));
		assert_ok(pfa_histogram_add(exact, sample, &error));
	}

	const char *expected = folded_and_put(exact);

	assert_contains(expected, "busy;tick ");
	assert_contains(expected, "syscall;asm_sysvec_timer ");
	ck_assert(strcmp(folded_and_put(quick), expected) == 0);
	close_session(session, &recorder);
}
END_TEST

START_TEST(a_sweep_keeps_the_ids_of_exactly_the_stacks_that_are_held)
{
	enum { PATHS = 40, STEPS = 3000 };
	pfa_stack *held[PATHS] = {0};
	uint64_t last_id[PATHS] = {0}, seed = 7;
	size_t held_count = 0;

	start();
	for (int step = 0; step < STEPS; step++)
		add_sample(&recorder, (struct test_sample){.pid = 10,
							   .ip = FUNCTION(0),
							   CHAIN(PERF_CONTEXT_USER, FUNCTION(0),
								 FUNCTION(1) + 1 + next_random(&seed) % PATHS)});

	pfa_session *session = finish(0);

	for (int step = 0; step < STEPS; step++) {
		const pfa_sample *sample = next_sample(session);
		const size_t path = (size_t)(sample->callchain[2] - FUNCTION(1) - 1);
		pfa_stack *stack;

		assert_ok(pfa_sample_stack(sample, &stack, &error));
		/* The id may be asked for before the stack is kept, or after. */
		if (step % 2)
			pfa_stack_id(stack);
		pfa_stack_get(stack);
		ck_assert((pfa_stack_id(stack) == last_id[path]) == (held[path] != NULL));
		last_id[path] = pfa_stack_id(stack);
		held_count += held[path] ? SIZE_MAX : 1;
		pfa_stack_put(held[path] ? stack : NULL);
		pfa_stack_put(held[path]);
		held[path] = held[path] ? NULL : stack;
		pfa_session_sweep(session);
		ck_assert_uint_eq(pfa_session_statistics(session)->stack_count, held_count);
	}
	close_session(session, &recorder);
	for (size_t path = 0; path < PATHS; path++)
		pfa_stack_put(held[path]);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, only_return_addresses_are_looked_up_earlier);
	tcase_add_test(tests, a_stack_says_why_it_ends);
	tcase_add_test(tests, deferred_chains_are_joined_by_thread_and_cookie);
	tcase_add_test(tests, a_held_sample_has_the_maps_of_its_own_time);
	tcase_add_test(tests, a_chain_deferred_across_an_exec_is_of_the_new_program);
	tcase_add_test(tests, the_holding_area_is_bounded);
	tcase_add_test(tests, a_stack_taken_during_an_exec_uses_the_old_maps);
	tcase_add_test(tests, ids_follow_offsets_and_a_kept_stack_keeps_its_addresses);
	tcase_add_loop_test(tests, remembered_callers_give_the_stacks_that_lookups_give, 0, 2);
	tcase_add_test(tests, a_sweep_keeps_the_ids_of_exactly_the_stacks_that_are_held);
}
