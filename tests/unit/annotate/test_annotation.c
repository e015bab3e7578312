/* SPDX-License-Identifier: MIT */
#include "support/annotated_code.h"

static struct recorder recorder;
static pfa_session *session;
static pfa_annotation *annotation;
static const pfa_listing *listing;

static void start_recording(void)
{
	skip_without_feature(PFA_FEATURE_DISASSEMBLE);
	build_annotated_code();
	add_usual_event(&recorder, 0);
	map_annotated_code(&recorder);
}

static void start_branch_recording(uint64_t filter, const char *const *capabilities)
{
	skip_without_feature(PFA_FEATURE_DISASSEMBLE);
	build_annotated_code();
	add_branch_events(&recorder, filter, true, capabilities);
	map_annotated_code(&recorder);
	add_loop_branches(&recorder);
}

static void hit(uint64_t address, unsigned times)
{
	while (times--)
		add_sample(&recorder,
			   (struct test_sample){.pid = ANNOTATED_PID, .ip = LIBRARY_BASE + address, .period = 10});
}

static void count_with(const pfa_annotation_options *options, const pfa_session_options *session_options)
{
	const pfa_sample *sample;

	session = open_bytes(as_file(&recorder), session_options);
	assert_ok(pfa_annotation_new(session, options, &annotation, &error));
	while (pfa_session_next_sample(session, &sample, &error) == PFA_OK)
		assert_ok(pfa_annotation_add(annotation, sample, &error));
	assert_ends(session);
}

static void count(void)
{
	count_with(NULL, NULL);
}

static void finish(void)
{
	pfa_annotation_put(annotation);
	close_session(session, &recorder);
}

static size_t sort(size_t event)
{
	size_t symbol_count;

	assert_ok(pfa_annotation_sort(annotation, event, &symbol_count, &error));
	return symbol_count;
}

/* Lists a symbol, and checks that the instructions are in order and hold each count once. */
static void list(const char *name)
{
	const pfa_instruction *instruction;
	uint64_t samples = 0, taken = 0, last = 0;
	size_t i = sort(0);

	while (i > 0 && strcmp(pfa_symbol_name(pfa_annotation_symbol(annotation, i - 1)->symbol), name) != 0)
		i--;
	ck_assert_msg(i > 0, "%s has no counts", name);
	assert_ok(pfa_annotation_list(annotation, pfa_annotation_symbol(annotation, i - 1)->symbol, 0,
				      PFA_RESOLVE_LINES, &listing, &error));
	for (i = 0; (instruction = pfa_annotation_instruction(annotation, i)); i++) {
		ck_assert_uint_gt(instruction->address, last);
		last = instruction->address;
		samples += instruction->samples;
		taken += instruction->taken;
	}
	ck_assert_uint_eq(i, listing->instruction_count);
	ck_assert_uint_eq(samples, listing->total->samples);
	ck_assert_uint_eq(taken, listing->total->taken);
}

static const pfa_instruction *at(uint64_t address)
{
	const pfa_instruction *instruction;

	for (size_t i = 0; (instruction = pfa_annotation_instruction(annotation, i)); i++)
		if (instruction->address == address)
			break;
	ck_assert_msg(instruction, "no instruction at %#llx", (unsigned long long)address);
	return instruction;
}

START_TEST(samples_land_on_instructions_with_text_and_lines)
{
	start_recording();
	hit(WORK_LOOP, 3);
	hit(WORK_CALL, 1);
	hit(HELPER, 5);
	add_hit(&recorder, ANNOTATED_PID, 0x10);
	count();
	ck_assert_uint_eq(sort(0), 2);
	ck_assert_str_eq(pfa_symbol_name(pfa_annotation_symbol(annotation, 0)->symbol), "helper");
	ck_assert_uint_eq(pfa_annotation_symbol(annotation, 1)->period, 40);
	ck_assert_ptr_null(pfa_annotation_symbol(annotation, 2));
	list("work");
	ck_assert_uint_eq(listing->instruction_count, 8);
	ck_assert_uint_eq(listing->flags, 0);
	ck_assert_uint_eq(listing->event_samples, 10);
	ck_assert_uint_eq(listing->event_period, 91);
	ck_assert_uint_eq(at(WORK_LOOP)->samples, 3);
	ck_assert_uint_eq(at(WORK_LOOP)->period, 30);
	ck_assert_str_eq(at(WORK_LOOP)->text, "decl %ecx");
	ck_assert_uint_eq(at(WORK_LOOP)->byte_count, 2);
	ck_assert_mem_eq(at(WORK_LOOP)->bytes, "\xff\xc9", 2);
	ck_assert_uint_eq(at(WORK_LOOP)->flags, PFA_INSTRUCTION_JUMP_TARGET);
	assert_contains(at(WORK_LOOP)->file, "code.s");
	ck_assert_uint_eq(at(WORK_LOOP)->line, 11);
	ck_assert_uint_eq(at(WORK_RETURN)->line, 17);
	ck_assert_uint_eq(at(WORK_CALL)->target, HELPER);
	ck_assert_str_eq(pfa_symbol_name(at(WORK_CALL)->target_symbol), "helper");
	finish();
}

START_TEST(a_listing_can_be_followed_after_the_session_is_gone)
{
	start_recording();
	hit(WORK, 1);
	count();
	list("work");
	close_session(session, &recorder);
	assert_ok(pfa_annotation_decay(annotation, 0, &error));
	ck_assert_uint_eq(sort(0), 0);
	ck_assert_uint_eq(at(WORK)->samples, 1);
	assert_ok(pfa_annotation_list(annotation, at(WORK_CALL)->target_symbol, 5, 0, &listing, &error));
	ck_assert_str_eq(at(HELPER)->text, "retq");
	ck_assert_ptr_null(at(HELPER)->file);
	ck_assert_uint_eq(listing->total->samples, 0);
	pfa_annotation_put(pfa_annotation_get(annotation));
	pfa_annotation_put(annotation);
}

START_TEST(events_and_filters_keep_counts_apart)
{
	pfa_annotation_options options = {.size = sizeof options};

	build_annotated_code();
	add_usual_event(&recorder, 0);
	add_usual_event(&recorder, 0);
	map_annotated_code(&recorder);
	hit(WORK, 2);
	hit(HELPER, 1);
	add_sample(&recorder, (struct test_sample){.event = 1, .pid = ANNOTATED_PID, .ip = LIBRARY_BASE + WORK});
	assert_ok(pfa_filter_new(&options.filter, &error));
	assert_ok(pfa_filter_add(options.filter, "symbol", "work", &error));
	count_with(&options, NULL);
	pfa_filter_put(options.filter);
	for (size_t event = 0; event < 2; event++) {
		ck_assert_uint_eq(sort(event), 1);
		ck_assert_uint_eq(pfa_annotation_symbol(annotation, 0)->samples, 2 - event);
	}
	ck_assert_uint_eq(sort(2), 0);
	finish();
}

START_TEST(unknown_instructions_and_data_do_not_derail_the_listing)
{
	start_recording();
	hit(ODD, 1);
	hit(ODD_AFTER, 2);
	hit(ODD_LOCKED, 3);
	hit(ODD_LOCKED + 1, 4);
	count();
	list("odd");
	ck_assert_uint_eq(at(ODD)->byte_count, 4);
	ck_assert_uint_eq(at(ODD)->samples, 1);
	ck_assert_uint_eq(at(ODD + 4)->target, ODD_AFTER);
	ck_assert_uint_eq(at(ODD_DATA)->flags, PFA_INSTRUCTION_UNDECODED);
	ck_assert_str_eq(at(ODD_DATA)->text, ".byte 0xb8");
	ck_assert_str_eq(at(ODD_AFTER)->text, "nop");
	ck_assert_str_eq(at(ODD_LOCKED)->text, "lock incl (%rdi)");
	ck_assert_str_eq(at(ODD_LOCKED + 1)->text, "incl (%rdi)");
	ck_assert_uint_eq(at(ODD_LOCKED + 3)->flags, PFA_INSTRUCTION_RETURN);
	finish();
}

START_TEST(mistake_histogram_sized_before_the_symbol_end)
{
	start_recording();
	hit(SIZELESS, 1);
	hit(SIZELESS_LOOP, 5);
	hit(SIZELESS_LOOP + 3, 2);
	count();
	ck_assert_uint_eq(sort(0), 1);
	list("sizeless");
	ck_assert_uint_eq(listing->total->samples, 8);
	ck_assert_str_eq(at(SIZELESS_LOOP)->text, "decq %rdi");
	ck_assert_uint_eq(at(SIZELESS_LOOP)->samples, 5);
	ck_assert_uint_eq(at(SIZELESS_LOOP + 3)->target, SIZELESS_LOOP);
	finish();
}

START_TEST(a_symbol_that_claims_gigabytes_is_listed_around_its_hits)
{
	size_t gaps = 0;

	start_recording();
	hit(HUGE_LOOP, 2);
	hit(HUGE_LOOP + 3, 1);
	hit(LIBRARY_BYTES - 1, 1);
	count();
	list("huge");
	ck_assert_uint_eq(listing->flags, PFA_LISTING_PARTIAL);
	ck_assert_uint_lt(listing->instruction_count, 1000);
	ck_assert_str_eq(at(HUGE_FUNCTION)->text, "nop");
	ck_assert_str_eq(at(HUGE_LOOP - 1)->text, "nop");
	ck_assert_str_eq(at(HUGE_LOOP)->text, "decq %rdi");
	ck_assert_uint_eq(at(LIBRARY_BYTES - 1)->samples, 1);
	for (size_t i = 0; i < listing->instruction_count; i++)
		gaps += (pfa_annotation_instruction(annotation, i)->flags & PFA_INSTRUCTION_AFTER_GAP) != 0;
	ck_assert_uint_eq(gaps, 2);
	finish();
}

START_TEST(mistake_address_translated_with_a_map_from_before_exec)
{
	enum { EXECS = 20 };
	const char *library = build_annotated_code();
	const pfa_sample *sample;
	pfa_histogram *histogram;

	add_usual_event(&recorder, 0);
	for (uint64_t i = 0; i < EXECS; i++) {
		/* The new place overlaps the old, so a stale map would give another, valid offset. */
		uint64_t base = LIBRARY_BASE + (i % 2 ? -i : i) * 0x1000;

		add_exec(&recorder, ANNOTATED_PID, "again");
		add_map(&recorder, ANNOTATED_PID, base, LIBRARY_BYTES, 0, library);
		add_hit(&recorder, ANNOTATED_PID, base + WORK_BACK);
	}
	session = open_bytes(as_file(&recorder), NULL);
	assert_ok(pfa_annotation_new(session, NULL, &annotation, &error));
	assert_ok(pfa_histogram_new(session, "dso,symbol,address", NULL, &histogram, &error));
	for (int64_t i = 0, references = 0; i < EXECS; i++) {
		sample = next_sample(session);
		assert_ok(pfa_annotation_add(annotation, sample, &error));
		assert_ok(pfa_histogram_add(histogram, sample, &error));
		/* The maps of each earlier program are released. */
		if (i > 0)
			ck_assert_int_eq(pfa_leak_report(NULL, 0), references);
		references = pfa_leak_report(NULL, 0);
	}
	close_session(session, &recorder);
	assert_ok(pfa_histogram_sort(histogram, &error));
	ck_assert_uint_eq(pfa_histogram_table(histogram, 0)->row_count, 1);
	ck_assert_uint_eq(pfa_histogram_row(histogram, 0, 0)->address, WORK_BACK);
	assert_ok(pfa_annotation_list(annotation, pfa_histogram_row(histogram, 0, 0)->symbol, 0, 0, &listing, &error));
	ck_assert_uint_eq(at(WORK_BACK)->samples, EXECS);
	pfa_histogram_put(histogram);
	pfa_annotation_put(annotation);
}

START_TEST(hits_are_listed_where_there_is_no_code)
{
	add_usual_event(&recorder, 0);
	add_functions(&recorder, ANNOTATED_PID, "first second");
	add_hit(&recorder, ANNOTATED_PID, FUNCTION(1) + 9);
	add_hit(&recorder, ANNOTATED_PID, FUNCTION(1) + 2);
	add_hit(&recorder, ANNOTATED_PID, FUNCTION(1) + 9);
	count_with(NULL, test_options());
	list("second");
	ck_assert_uint_eq(listing->flags, PFA_LISTING_NO_CODE);
	ck_assert_uint_eq(listing->instruction_count, 2);
	ck_assert_uint_eq(at(FUNCTION(1) + 9)->samples, 2);
	ck_assert_ptr_null(at(FUNCTION(1) + 9)->text);
	finish();
}

static const struct {
	const char *target, *text;
	uint32_t flags;
} other_machines[] = {{"aarch64-linux-gnu", "ret", 0}, {"riscv64-linux-gnu", NULL, PFA_LISTING_NO_DISASSEMBLER}};

START_TEST(code_of_other_machines_is_listed_as_far_as_it_can_be)
{
	skip_without_feature(PFA_FEATURE_DISASSEMBLE);
	skip_without_program("clang");
	skip_without_program("ld.lld");
	write_text("other.s",
		   ".globl work\n.type work, %function\nwork: .word 0xffffffff\nret\n.size work, . - work\n");
	shell("clang --target=%s -mno-relax -w -fuse-ld=lld -shared -nostdlib -Wl,-N,-Ttext=0x1000 other.s -o other.so",
	      other_machines[_i].target);
	add_usual_event(&recorder, 0);
	add_map(&recorder, ANNOTATED_PID, LIBRARY_BASE + WORK, 0x1000,
		strtoull(shell("readelf -SW other.so | sed -n 's/.*\\.text *PROGBITS *[0-9a-f]* //p'"), NULL, 16),
		scratch_path("other.so"));
	hit(WORK + 4, 1);
	count();
	list("work");
	ck_assert_uint_eq(listing->flags, other_machines[_i].flags);
	ck_assert_pstr_eq(at(WORK + 4)->text, other_machines[_i].text);
	finish();
}

START_TEST(branches_give_cycles_counters_and_ipc)
{
	start_branch_recording(PERF_SAMPLE_BRANCH_ANY, counter_capabilities);
	count();
	list("work");
	ck_assert_uint_eq(listing->total->cycles, 62);
	ck_assert_uint_eq(listing->counter_count, 2);
	ck_assert_uint_eq(at(WORK_BACK)->taken, 3);
	ck_assert_uint_eq(at(WORK_BACK)->cycles, 54);
	ck_assert_uint_eq(at(WORK_BACK)->counters[0], 5);
	ck_assert_uint_eq(at(WORK_BACK)->counters[1], 2);
	ck_assert_uint_eq(at(WORK_BACK)->saturated, 1);
	ck_assert_uint_eq(at(WORK_BACK)->mispredicted, 0);
	ck_assert_uint_eq(at(WORK_SKIP)->mispredicted, 1);
	ck_assert_uint_eq(at(WORK_NEXT)->entered, 2);
	ck_assert_ptr_null(at(WORK_NEXT)->counters);
	/* The oldest branch's 50 cycles have no known start, so they play no part. */
	ck_assert_double_eq(at(WORK_BACK)->ipc, 4.0 / 4);
	ck_assert_double_eq(at(WORK_CALL)->ipc, 4.0 / 2);
	ck_assert_double_eq(at(WORK_SKIP)->ipc, 3.0 / 6);
	ck_assert_double_eq(at(WORK_LOOP)->ipc, 3.0 / 6);
	ck_assert_double_eq(at(WORK)->ipc, 0);
	ck_assert_double_eq_tol(listing->ipc, 11.0 / 12, 1e-9);
	ck_assert_double_eq(listing->ipc_coverage, 6.0 / 8);
	list("helper");
	ck_assert_uint_eq(listing->total->samples, 0);
	ck_assert_double_eq(listing->ipc, 1);
	finish();
}

START_TEST(blocks_with_one_end_and_several_starts_all_count)
{
	const struct test_branch newest_first[] = {
		{LIBRARY_BASE + WORK_BACK, LIBRARY_BASE + WORK_LOOP, 9 << 4, 0},
		{LIBRARY_BASE + HELPER, LIBRARY_BASE + WORK_SKIP, 0, 0},
	};

	start_branch_recording(PERF_SAMPLE_BRANCH_ANY, counter_capabilities);
	add_sample(&recorder, (struct test_sample){.pid = ANNOTATED_PID, .branches = newest_first, .branch_count = 2});
	add_loop_branches(&recorder);
	count();
	list("work");
	ck_assert_double_eq_tol(at(WORK_BACK)->ipc, (4.0 * 2 + 4) / (2 * 4 + 9), 1e-9);
	list("helper");
	ck_assert_uint_eq(at(HELPER)->taken, 3);
	ck_assert_uint_eq(at(HELPER)->timed, 2);
	finish();
}

START_TEST(filtered_branches_give_no_ipc)
{
	start_branch_recording(PERF_SAMPLE_BRANCH_COND, counter_capabilities);
	count();
	list("work");
	ck_assert_uint_eq(at(WORK_BACK)->taken, 3);
	ck_assert_double_eq(at(WORK_BACK)->ipc, 0);
	ck_assert_double_eq(listing->ipc, 0);
	finish();
}

START_TEST(call_stacks_and_unwanted_branches_are_not_counted)
{
	const pfa_annotation_options options = {.size = sizeof options, .flags = _i ? PFA_ANNOTATION_NO_BRANCHES : 0};

	start_branch_recording(_i ? PERF_SAMPLE_BRANCH_ANY : PERF_SAMPLE_BRANCH_CALL_STACK, counter_capabilities);
	count_with(&options, NULL);
	list("work");
	ck_assert_uint_eq(listing->total->samples, 1);
	ck_assert_uint_eq(listing->total->taken, 0);
	finish();
}

START_TEST(mistake_counters_decoded_without_capabilities)
{
	static const char *const no_width[] = {"branches", "32", NULL};

	start_branch_recording(PERF_SAMPLE_BRANCH_ANY, _i / 2 ? no_width : NULL);
	session = open_bytes(_i % 2 ? as_pipe(&recorder) : as_file(&recorder), NULL);
	assert_ok(pfa_annotation_new(session, NULL, &annotation, &error));

	const pfa_sample *sample = next_sample(session);
	const pfa_branch *branch;

	assert_ok(pfa_sample_branch(sample, 0, 0, &branch, &error));
	ck_assert_uint_eq(branch->flags, PFA_BRANCH_PREDICTED | PFA_BRANCH_UNDECODABLE_COUNTERS);
	assert_ok(pfa_annotation_add(annotation, sample, &error));
	list("work");
	ck_assert_uint_eq(listing->flags, PFA_LISTING_UNDECODABLE_COUNTERS);
	ck_assert_uint_eq(listing->counter_count, 0);
	ck_assert_ptr_null(at(WORK_BACK)->counters);
	ck_assert_uint_eq(at(WORK_BACK)->taken, 3);
	ck_assert_double_eq(at(WORK_BACK)->ipc, 1);
	ck_assert_ptr_nonnull(find_warning(pfa_session_context(session), PFA_WARNING_NO_CAPABILITIES));
	finish();
}

START_TEST(decay_scales_counts_and_keeps_ratios)
{
	start_branch_recording(PERF_SAMPLE_BRANCH_ANY, counter_capabilities);
	for (int i = 0; i < 3; i++)
		add_loop_branches(&recorder);
	hit(ODD, 2);
	count();
	assert_ok(pfa_annotation_decay(annotation, 1, &error));
	ck_assert_uint_eq(sort(0), 3);
	assert_ok(pfa_annotation_decay(annotation, 0.5, &error));
	ck_assert_uint_eq(sort(0), 3);
	list("work");
	ck_assert_uint_eq(at(WORK_LOOP)->samples, 2);
	ck_assert_uint_eq(at(WORK_SKIP)->taken, 2);
	ck_assert_uint_eq(at(WORK_SKIP)->cycles, 12);
	ck_assert_double_eq(at(WORK_SKIP)->ipc, 0.5);
	ck_assert_uint_eq(listing->event_samples, 3);
	assert_ok(pfa_annotation_decay(annotation, 0, &error));
	ck_assert_uint_eq(sort(0), 0);
	finish();
}

START_TEST(bad_arguments_are_refused)
{
	pfa_annotation_options options = {.size = sizeof options, .flags = 1 << 20};
	pfa_annotation *other;
	size_t symbol_count;

	start_recording();
	hit(WORK, 1);
	count();
	ck_assert_uint_eq(sort(0), 1);

	pfa_symbol *symbol = pfa_annotation_symbol(annotation, 0)->symbol;
	pfa_session *other_session = open_bytes(&recorder.output, NULL);

	assert_status(pfa_annotation_new(NULL, NULL, &other, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_annotation_new(session, &options, &other, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_annotation_add(annotation, NULL, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_annotation_add(annotation, next_sample(other_session), &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_annotation_decay(annotation, 1.5, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_annotation_decay(NULL, 1, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_annotation_sort(NULL, 0, &symbol_count, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_annotation_list(annotation, NULL, 0, 0, &listing, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_annotation_list(annotation, symbol, 0, 1 << 20, &listing, &error), PFA_ERROR_ARGUMENT);
	assert_ok(pfa_annotation_new(other_session, NULL, &other, &error));
	assert_status(pfa_annotation_list(other, symbol, 0, 0, &listing, &error), PFA_ERROR_ARGUMENT);
	ck_assert_ptr_null(listing);
	ck_assert_ptr_null(pfa_annotation_instruction(NULL, 0));
	ck_assert_ptr_null(pfa_annotation_symbol(NULL, 0));
	pfa_annotation_put(other);
	pfa_session_put(other_session);
	finish();
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, samples_land_on_instructions_with_text_and_lines);
	tcase_add_test(tests, a_listing_can_be_followed_after_the_session_is_gone);
	tcase_add_test(tests, events_and_filters_keep_counts_apart);
	tcase_add_test(tests, unknown_instructions_and_data_do_not_derail_the_listing);
	tcase_add_test(tests, mistake_histogram_sized_before_the_symbol_end);
	tcase_add_test(tests, a_symbol_that_claims_gigabytes_is_listed_around_its_hits);
	tcase_add_test(tests, mistake_address_translated_with_a_map_from_before_exec);
	tcase_add_test(tests, hits_are_listed_where_there_is_no_code);
	tcase_add_loop_test(tests, code_of_other_machines_is_listed_as_far_as_it_can_be, 0, LENGTH_OF(other_machines));
	tcase_add_test(tests, branches_give_cycles_counters_and_ipc);
	tcase_add_test(tests, blocks_with_one_end_and_several_starts_all_count);
	tcase_add_test(tests, filtered_branches_give_no_ipc);
	tcase_add_loop_test(tests, call_stacks_and_unwanted_branches_are_not_counted, 0, 2);
	tcase_add_loop_test(tests, mistake_counters_decoded_without_capabilities, 0, 4);
	tcase_add_test(tests, decay_scales_counts_and_keeps_ratios);
	tcase_add_test(tests, bad_arguments_are_refused);
}
