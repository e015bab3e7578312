/* SPDX-License-Identifier: MIT */
/* PFA_SESSION_JOIN_STACKS, on stacks whose frames all have one size. */
#include "support/assembly.h"
#include "support/sessions.h"

#include <ctype.h>
#include <elf.h>
#include <endian.h>

enum {
	PID = 9,
	STACK_TOP = 0x7fff0000,
	FUNCTIONS = 8,
	FRAME_WORDS = 2, /* The caller's rbx, and the return address. */
	/* So many frames are copied, which shows one more. */
	COPIED_FRAMES = 2,
	X86_BX_SP_AND_IP = 1 << 1 | 3 << 7
};

static struct recorder recorder;
static pfa_session *session;
static struct test_sample common_fields; /* Of the samples that are recorded next. */
static uint64_t in_root, sites[FUNCTIONS][2];

static void map_code(const char *file)
{
	add_map(&recorder, PID, CODE_ADDRESS, 0x10000, 0, scratch_path(file));
}

/* The functions are `a` to `h`, and each has two call sites. */
static void start_recording(void)
{
	const char *code = "";

	for (int name = 'a'; name < 'a' + FUNCTIONS; name++)
		code = format("%sfunction %c\n.cfi_startproc\n.cfi_def_cfa_offset 16\n.cfi_offset %%rbx, -16\n"
			      ".fill 16, 1, 0x90\n.cfi_endproc\n",
			      code, name);
	assemble(EM_X86_64, code);
	in_root = at("in_root");

	const uint64_t first = at("a");

	for (uint64_t i = 0; i < FUNCTIONS; i++) {
		sites[i][0] = first + 16 * i + 4;
		sites[i][1] = first + 16 * i + 8;
	}
	add_event(&recorder, "cpu-clock",
		  (struct perf_event_attr){.type = PERF_TYPE_SOFTWARE,
					   .sample_type = USUAL_FIELDS | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
					   .sample_regs_user = X86_BX_SP_AND_IP,
					   .sample_id_all = 1});
	map_code("code.so");
}

static uint64_t address_of(char function)
{
	return sites[tolower(function) - 'a'][isupper(function) != 0];
}

/* `calls` has the functions below `root`, outermost first. A capital is at its second site. All have the same rbx. */
static void record_in(int32_t tid, const char *calls, uint64_t rbx)
{
	const size_t depth = strlen(calls), copied = MIN(depth, (size_t)COPIED_FRAMES);
	const uint64_t registers[] = {rbx, STACK_TOP - depth * FRAME_WORDS * 8, address_of(calls[depth - 1])};
	uint64_t stack[COPIED_FRAMES][FRAME_WORDS];

	for (size_t i = 0; i < copied; i++) {
		stack[i][0] = htole64(rbx);
		stack[i][1] = htole64(i + 1 < depth ? address_of(calls[depth - 2 - i]) : in_root);
	}
	add_sample(&recorder, (struct test_sample){.event = common_fields.event,
						   .raw = common_fields.raw,
						   .pid = PID,
						   .tid = tid,
						   .ip = registers[2],
						   .registers = registers,
						   .stack = (const uint8_t *)stack,
						   .stack_size = copied * sizeof *stack});
}

static void record(const char *calls, uint64_t rbx)
{
	record_in(PID, calls, rbx);
}

static void replay(uint64_t flags, uint64_t max_stack)
{
	session = open_bytes(
		as_file(&recorder),
		&(pfa_session_options){.size = sizeof(pfa_session_options), .flags = flags, .max_stack = max_stack});
}

/* Pulls samples without asking for their stacks. */
static void pass_over(size_t count)
{
	while (count--)
		next_sample(session);
}

/* `names` are leaf first, and the joined ones in brackets. */
static void expect_stack(const char *names, enum pfa_stack_end_code end)
{
	const char *found = "";
	pfa_stack *stack;
	size_t count;

	assert_ok(pfa_sample_stack(next_sample(session), &stack, &error));
	assert_ok(pfa_stack_resolve(stack, 0, &count, &error));
	for (size_t i = 0; i < count; i++) {
		const pfa_frame *frame = pfa_stack_frame(stack, i);

		ck_assert_int_eq((frame->flags & PFA_FRAME_RETURN_ADDRESS) != 0, i > 0);
		found = format(frame->flags & PFA_FRAME_STITCHED ? "%s [%s]" : "%s %s", found,
			       pfa_symbol_name(frame->symbol));
	}
	ck_assert_str_eq(found + 1, names);
	ck_assert_uint_eq(pfa_stack_end(stack), end);
}

static void record_descent(void)
{
	start_recording();
	record("ab", 1);
	record("abcd", 1);
	record("abcdef", 1);
}

START_TEST(cut_stacks_are_joined_through_each_other)
{
	record_descent();
	replay(PFA_SESSION_JOIN_STACKS, 0);
	expect_stack("b a root", PFA_STACK_COMPLETE);
	expect_stack("d c b [a] [root]", PFA_STACK_COMPLETE);
	expect_stack("f e d [c] [b] [a] [root]", PFA_STACK_COMPLETE);
	close_session(session, &recorder);
}
END_TEST

START_TEST(nothing_is_joined_without_the_flag)
{
	record_descent();
	replay(0, 0);
	pass_over(1);
	expect_stack("d c b", PFA_STACK_BYTES_ENDED);
	close_session(session, &recorder);
}
END_TEST

START_TEST(samples_teach_their_callers_unasked)
{
	record_descent();
	replay(PFA_SESSION_JOIN_STACKS, 0);
	pass_over(2);
	pfa_session_sweep(session);
	expect_stack("f e d [c] [b] [a] [root]", PFA_STACK_COMPLETE);
	close_session(session, &recorder);
}
END_TEST

START_TEST(the_limit_on_frames_covers_the_joined_ones)
{
	record_descent();
	replay(PFA_SESSION_JOIN_STACKS, 5);
	pass_over(1);
	expect_stack("d c b [a] [root]", PFA_STACK_COMPLETE);
	expect_stack("f e d [c] [b]", PFA_STACK_DEPTH_LIMIT);
	close_session(session, &recorder);
}
END_TEST

START_TEST(a_stack_is_joined_as_far_as_its_callers_are_known)
{
	start_recording();
	record("abcd", 1);
	record("abcdef", 1);
	record("abcdefg", 1);
	/* The same functions one frame deeper are other frames. */
	record("aabcdef", 1);
	replay(PFA_SESSION_JOIN_STACKS, 0);
	expect_stack("d c b", PFA_STACK_BYTES_ENDED);
	expect_stack("f e d [c] [b]", PFA_STACK_BYTES_ENDED);
	expect_stack("g f e [d] [c] [b]", PFA_STACK_BYTES_ENDED);
	expect_stack("f e d", PFA_STACK_BYTES_ENDED);
	close_session(session, &recorder);
}
END_TEST

START_TEST(registers_choose_between_callers_and_else_the_latest_wins)
{
	start_recording();
	record("ac", 1);
	record("bc", 2);
	record("acde", 1);
	record("bcde", 3);
	replay(PFA_SESSION_JOIN_STACKS, 0);
	pass_over(2);
	expect_stack("e d c [a] [root]", PFA_STACK_COMPLETE);
	expect_stack("e d c [b] [root]", PFA_STACK_COMPLETE);
	close_session(session, &recorder);
}
END_TEST

static const struct {
	const char *calls;
	uint64_t rbx;
	size_t age;
	bool is_joined;
} ages[] = {
	{"abcd", 1, 1000, true}, {"abcd", 2, 128, true}, {"abcd", 2, 129, false},
	{"aBcd", 1, 16, true},	 {"aBcd", 1, 17, false}, {"aecd", 1, 1, false},
};

START_TEST(weaker_evidence_expires_sooner)
{
	start_recording();
	record("ab", 1);
	/* Other threads do not age it. */
	for (size_t i = 1; i < ages[_i].age; i++) {
		record("h", 1);
		record_in(PID + 1, "h", 1);
	}
	record(ages[_i].calls, ages[_i].rbx);
	replay(PFA_SESSION_JOIN_STACKS, 0);
	pass_over(2 * ages[_i].age - 1);
	if (ages[_i].is_joined)
		expect_stack("d c b [a] [root]", PFA_STACK_COMPLETE);
	else
		expect_stack(format("d c %c", tolower(ages[_i].calls[1])), PFA_STACK_BYTES_ENDED);
	close_session(session, &recorder);
}
END_TEST

START_TEST(a_stack_that_stays_deep_keeps_its_callers)
{
	enum { SAMPLES = 300 };

	start_recording();
	record("ab", 1);
	for (uint64_t i = 0; i < SAMPLES; i++)
		record("abcd", 2 + i);
	replay(PFA_SESSION_JOIN_STACKS, 0);
	pass_over(SAMPLES);
	expect_stack("d c b [a] [root]", PFA_STACK_COMPLETE);
	close_session(session, &recorder);
}
END_TEST

START_TEST(off_cpu_time_is_joined_and_ages_nothing)
{
	enum { WAITS = 100, FIELDS = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER };
	uint32_t switch_fields[] = {PID, 1, 0};
	const struct bytes raw = {.items = (uint8_t *)switch_fields, .count = sizeof switch_fields};

	start_recording();

	const size_t switches = add_tracepoint(&recorder, "sched:sched_switch",
					       "\tfield:pid_t prev_pid;\toffset:0;\tsize:4;\tsigned:1;\n"
					       "\tfield:int prev_state;\toffset:4;\tsize:4;\tsigned:1;\n"
					       "\tfield:pid_t next_pid;\toffset:8;\tsize:4;\tsigned:1;\n",
					       FIELDS);

	recorder.events[switches].attr.sample_regs_user = X86_BX_SP_AND_IP;
	recorder.events[switches].attr.context_switch = 1;
	record("ab", 1);
	common_fields = (struct test_sample){.event = switches, .raw = &raw};
	for (int i = 1; i <= WAITS; i++) {
		record(i < WAITS ? "h" : "abcd", 2);
		add_switch(&recorder, PID, PID, PERF_RECORD_MISC_SWITCH_OUT, -1);
		add_switch(&recorder, PID, PID, 0, -1);
	}
	common_fields = (struct test_sample){0};
	replay(PFA_SESSION_JOIN_STACKS | PFA_SESSION_OFF_CPU, 0);
	pass_over(2 * WAITS - 1);
	expect_stack("d c b [a] [root]", PFA_STACK_COMPLETE);
	expect_stack("d c b [a] [root]", PFA_STACK_COMPLETE);
	assert_ends(session);
	close_session(session, &recorder);
}
END_TEST

enum upheaval { OTHER_THREAD, EXEC, REUSED_TID, LOST_SAMPLES, OTHER_CODE, UPHEAVALS };

START_TEST(an_upheaval_voids_what_was_learnt)
{
	start_recording();
	record("ab", 1);
	if (_i == EXEC) {
		add_exec(&recorder, PID, "again");
		map_code("code.so");
	} else if (_i == REUSED_TID) {
		add_exit(&recorder, PID, PID);
		add_fork(&recorder, 1, PID, PID);
		map_code("code.so");
	} else if (_i == LOST_SAMPLES) {
		add_lost(&recorder, 1);
	} else if (_i == OTHER_CODE) {
		shell("cp code.so other.so");
		map_code("other.so");
	}
	/* After a loss, equal registers are still evidence. */
	record_in(_i == OTHER_THREAD ? PID + 1 : PID, "abcd", _i == LOST_SAMPLES ? 2 : 1);
	replay(PFA_SESSION_JOIN_STACKS, 0);
	pass_over(1);
	expect_stack("d c b", PFA_STACK_BYTES_ENDED);
	close_session(session, &recorder);
}
END_TEST

START_TEST(a_thread_in_use_outlasts_a_full_cache)
{
	enum { ROUNDS = 100, SAMPLES_PER_ROUND = 1000 };

	start_recording();
	record("ab", 1);
	for (uint64_t round = 0; round < ROUNDS; round++) {
		for (uint64_t i = 0; i < SAMPLES_PER_ROUND; i++)
			record_in(PID + 1, "gh", round * SAMPLES_PER_ROUND + i);
		record("abcd", 1);
	}
	replay(PFA_SESSION_JOIN_STACKS, 0);
	pass_over(ROUNDS * (SAMPLES_PER_ROUND + 1));
	expect_stack("d c b [a] [root]", PFA_STACK_COMPLETE);
	close_session(session, &recorder);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, cut_stacks_are_joined_through_each_other);
	tcase_add_test(tests, nothing_is_joined_without_the_flag);
	tcase_add_test(tests, samples_teach_their_callers_unasked);
	tcase_add_test(tests, the_limit_on_frames_covers_the_joined_ones);
	tcase_add_test(tests, a_stack_is_joined_as_far_as_its_callers_are_known);
	tcase_add_test(tests, registers_choose_between_callers_and_else_the_latest_wins);
	tcase_add_loop_test(tests, weaker_evidence_expires_sooner, 0, LENGTH_OF(ages));
	tcase_add_test(tests, a_stack_that_stays_deep_keeps_its_callers);
	tcase_add_test(tests, off_cpu_time_is_joined_and_ages_nothing);
	tcase_add_loop_test(tests, an_upheaval_voids_what_was_learnt, 0, UPHEAVALS);
	tcase_add_test(tests, a_thread_in_use_outlasts_a_full_cache);
}
