/* SPDX-License-Identifier: MIT */
#include "object/dso.h"
#include "support/lbr_machine.h"

enum { FUNCTIONS = 400, FUNCTION_BYTES = 32, TEXT_OFFSET = 0x1000, BASE = 0x400000, RING = 8 };

static pfa_context *context;
static pfa_dso *dso;
static pfa_maps *maps;
static pfa_stitcher *stitcher;
static pfa_stack *last_stack;
static struct lbr_machine machine;

static uint64_t function(size_t number)
{
	return BASE + TEXT_OFFSET + number * FUNCTION_BYTES;
}

static pfa_dso *build_functions(const char *name, const char *flags)
{
	pfa_dso *built;

	write_text("functions.s", format(".macro function\nf\\@: .cfi_startproc\n.skip %d\n.cfi_endproc\n"
					 ".type f\\@, %%function\n.size f\\@, %d\n.endm\n"
					 ".text\n.rept %d\nfunction\n.endr\n",
					 FUNCTION_BYTES, FUNCTION_BYTES, FUNCTIONS));
	shell("cc -shared -nostdlib -Wl,-Ttext=%#x %s functions.s -o %s", TEXT_OFFSET, flags, name);
	assert_ok(pfa_dso_open(context, scratch_path(name), NULL, 0, &built, &error));
	return built;
}

static void start_with(uint64_t max_tail, const char *link_flags)
{
	pfa_stitcher_options options = {sizeof options, max_tail};

	assert_ok(pfa_context_new(NULL, &context, &error));
	dso = build_functions("functions.so", link_flags);
	assert_ok(pfa_maps_new(context, &maps, &error));
	assert_ok(pfa_maps_add(maps, BASE, BASE + MIB, 0, dso, &error));
	assert_ok(pfa_stitcher_new(context, &options, &stitcher, &error));
	machine = (struct lbr_machine){.ring_depth = RING, .thread = 1};
}

static void start(void)
{
	start_with(0, "");
}

static void finish(void)
{
	pfa_context_put(context);
	pfa_dso_put(dso);
	pfa_maps_put(maps);
	pfa_stitcher_put(stitcher);
}

static uint64_t current_function(const struct lbr_machine *thread)
{
	return thread->depth ? thread->calls[thread->depth - 1].to : function(0);
}

/* Calls a function from one of the current function's call sites. */
static void call(struct lbr_machine *thread, unsigned site, size_t callee)
{
	machine_call(thread, current_function(thread) + 4 + 4 * site, function(callee));
}

static size_t feed(const struct lbr_machine *thread, const pfa_ring_sample *ring)
{
	assert_ok(pfa_stitcher_stitch(stitcher, maps, ring, &last_stack, &error));
	return machine_check(thread, ring->ip, last_stack);
}

/* Returns the number of recovered frames, all of which are checked to be true. */
static size_t sample(struct lbr_machine *thread)
{
	pfa_ring_sample ring = machine_sample(thread, current_function(thread) + 1);

	return feed(thread, &ring);
}

/* Goes down through the functions from `first` on, with a sample every `stride` calls and at the bottom. */
static size_t descend(struct lbr_machine *thread, size_t first, size_t count, size_t stride)
{
	for (size_t i = 0; i < count; i++) {
		if (i % stride == 0)
			sample(thread);
		call(thread, 0, first + i);
	}
	return sample(thread);
}

START_TEST(every_overlap_of_two_rings_connects)
{
	start();
	for (uint32_t depth = 2; depth <= MACHINE_RING; depth++)
		for (size_t stride = 1; stride < depth; stride += 1 + depth / 8) {
			machine = (struct lbr_machine){.ring_depth = depth, .thread = depth * 100 + stride};
			ck_assert_uint_eq(descend(&machine, 1, 100, stride), 100 - depth);
			ck_assert_uint_eq(pfa_stack_end(last_stack), PFA_STACK_RING_ENDED);
		}
	ck_assert_uint_eq(pfa_context_warning_count(context), 0);
	finish();
}

START_TEST(a_gap_wider_than_the_ring_gives_the_plain_ring)
{
	start();
	ck_assert_uint_eq(descend(&machine, 1, 30, 3), 30 - RING);
	ck_assert_uint_eq(descend(&machine, 31, RING + 1, RING + 1), 0);
	ck_assert_uint_eq(descend(&machine, 50, 3, 1), 3);
	finish();
}

static void return_into_the_tail(void)
{
	descend(&machine, 1, 40, 3);
	machine_return_to(&machine, 25);
	call(&machine, 1, 100);
	call(&machine, 0, 101);
	ck_assert_uint_eq(sample(&machine), 25);
	machine_return_to(&machine, 12);
	ck_assert_uint_eq(sample(&machine), 12);
	call(&machine, 2, 102);
	ck_assert_uint_eq(sample(&machine), 12);
}

START_TEST(the_tail_survives_a_return_into_it)
{
	start();
	return_into_the_tail();
	finish();
}

START_TEST(it_does_so_in_stripped_code_too)
{
	start_with(0, "-s");
	return_into_the_tail();
	ck_assert_ptr_null(pfa_stack_frame(last_stack, 1)->symbol);
	finish();
}

START_TEST(a_new_call_from_a_known_function_connects_a_full_ring)
{
	start();
	descend(&machine, 1, 30, 3);
	machine_return_to(&machine, 26);
	for (size_t i = 0; i < RING; i++)
		call(&machine, 1, 100 + i);
	ck_assert_uint_eq(sample(&machine), 26);
	finish();
}

START_TEST(an_unrelated_stack_inherits_nothing)
{
	start();
	for (size_t depth = 1; depth < 40; depth++) {
		/* One thread would learn the second stack from its older rings. */
		machine = (struct lbr_machine){.ring_depth = RING, .thread = depth};
		descend(&machine, 1, 40, 3);
		machine_return_to(&machine, 0);
		for (size_t i = 0; i < depth; i++)
			call(&machine, 1, 200 + i);
		ck_assert_uint_eq(sample(&machine), 0);
	}
	finish();
}

START_TEST(recursion_grows_and_shrinks_the_tail)
{
	start();
	machine.ring_depth = MACHINE_RING;
	call(&machine, 0, 1);
	while (machine.depth < 200) {
		call(&machine, 1, 1);
		ck_assert_uint_eq(sample(&machine), machine.lost);
	}
	while (machine.depth > 3) {
		machine_return_to(&machine, machine.depth - 3);
		ck_assert_uint_eq(sample(&machine), machine.lost);
	}
	finish();
}

START_TEST(an_ambiguous_depth_gives_only_what_is_true_either_way)
{
	start();
	call(&machine, 0, 1);
	while (machine.depth < 42) {
		call(&machine, 1, 1);
		sample(&machine);
	}
	/* One whole turn of the ring shallower than the nearest depth that fits. */
	machine_return_to(&machine, 28);
	for (int i = 0; i < 3; i++)
		call(&machine, 1, 1);
	ck_assert_uint_gt(sample(&machine), RING);
	finish();
}

/* Function 20 is reached through either of two callers at the same depth. */
static void reach_shared_function(unsigned way, size_t further)
{
	machine_return_to(&machine, 2);
	call(&machine, way, 10 + way);
	for (size_t i = 0; i <= further; i++)
		call(&machine, 0, 20 + i);
}

START_TEST(a_call_site_whose_callers_change_is_not_trusted)
{
	start();
	descend(&machine, 1, 2, 1);
	for (unsigned i = 0; i < 6; i++) {
		reach_shared_function(i % 2, 3);
		sample(&machine);
	}
	for (size_t further = RING; further < RING + 3; further++) {
		reach_shared_function(0, 3);
		sample(&machine);
		reach_shared_function(1, further);
		ck_assert_uint_eq(sample(&machine), 0);
	}
	finish();
}

START_TEST(a_site_that_loses_trust_cuts_a_tail_that_was_whole)
{
	enum { FURTHER = 3 * RING };
	static struct lbr_machine deep;

	start();
	descend(&machine, 1, 2, 1);
	call(&machine, 0, 10);
	ck_assert_uint_eq(descend(&machine, 20, FURTHER, 1), 3 + FURTHER - RING);
	deep = machine;
	machine.thread++;
	for (unsigned i = 0; i < 6; i++) {
		reach_shared_function(i % 2, 3);
		sample(&machine);
	}
	/* The call in function 20 is now the outermost. */
	ck_assert_uint_eq(sample(&deep), FURTHER - 1 - RING);
	finish();
}

/* Starts again from the root, and goes `depth` calls into a recursion through `period` functions. */
static size_t sample_recursion(size_t period, size_t depth)
{
	machine_return_to(&machine, 0);
	for (size_t i = 0; i < depth; i++)
		call(&machine, 0, i < 2 ? 100 + i : 1 + i % period);
	return sample(&machine);
}

/* The stack is at a random depth each time, so most rings have nothing in common with the one before. */
static void learn_recursion(size_t period, size_t deepest)
{
	uint64_t seed = 1;

	for (int i = 0; i < 400; i++)
		sample_recursion(period, 4 + random_below(&seed, deepest - 3));
	machine_return_to(&machine, 0);
	sample(&machine);
}

START_TEST(a_regular_recursion_is_stitched_from_older_rings)
{
	start();
	learn_recursion(5, 40);
	ck_assert_uint_eq(sample_recursion(5, 36), 36 - RING);
	ck_assert_uint_eq(pfa_stack_end(last_stack), PFA_STACK_RING_ENDED);

	/* Another thread has learnt nothing. */
	machine.thread++;
	ck_assert_uint_eq(sample_recursion(5, 36), 0);
	finish();
}

START_TEST(older_rings_heed_the_cap_and_the_maps)
{
	start_with(10, "");
	learn_recursion(5, 40);
	ck_assert_uint_eq(sample_recursion(5, 36), 10);
	ck_assert_uint_eq(pfa_stack_end(last_stack), PFA_STACK_DEPTH_LIMIT);
	sample_recursion(5, 0);
	assert_ok(pfa_maps_add(maps, BASE + MIB, BASE + 2 * MIB, 0, dso, &error));
	ck_assert_uint_eq(sample_recursion(5, 36), 0);
	finish();
}

START_TEST(calls_that_recur_in_their_slots_leave_the_depth_open)
{
	start();
	/* Three functions in eight slots repeat every 24 calls, and no ring reaches the root. */
	for (size_t i = 0; i < 400; i++) {
		ck_assert_uint_eq(sample_recursion(3, 20 + i * 7 % 48), 0);
		sample_recursion(3, 0);
	}
	finish();
}

START_TEST(an_irregular_thread_gets_nothing_from_older_rings)
{
	uint64_t seed = 1;

	start();
	for (int i = 0; i < 400; i++) {
		machine_return_to(&machine, 0);
		sample(&machine);
		for (size_t depth = 0; depth < 20; depth++)
			call(&machine, 0, 1 + next_random(&seed) % 2);
		ck_assert_uint_eq(sample(&machine), 0);
	}
	finish();
}

START_TEST(threads_and_events_have_their_own_tails)
{
	static struct lbr_machine threads[6];

	start();
	for (size_t i = 0; i < LENGTH_OF(threads); i++)
		threads[i] = (struct lbr_machine){.ring_depth = RING, .thread = i / 3, .event = i % 3};
	for (size_t depth = 0; depth < 40; depth++)
		for (size_t i = 0; i < LENGTH_OF(threads); i++) {
			call(&threads[i], 0, depth < 3 ? 100 + i : depth);
			ck_assert_uint_eq(sample(&threads[i]), threads[i].lost);
		}
	pfa_stitcher_forget(stitcher, 0);
	pfa_stitcher_forget(stitcher, 77);
	for (size_t i = 0; i < LENGTH_OF(threads); i++)
		ck_assert_uint_eq(sample(&threads[i]), threads[i].thread ? 40 - RING : 0);
	pfa_stitcher_reset(stitcher);
	ck_assert_uint_eq(sample(&threads[5]), 0);
	finish();
}

START_TEST(the_tail_is_capped)
{
	start_with(10, "");
	ck_assert_uint_eq(descend(&machine, 1, RING + 10, 3), 10);
	ck_assert_uint_eq(pfa_stack_end(last_stack), PFA_STACK_RING_ENDED);
	ck_assert_uint_eq(descend(&machine, 30, 300, 3), 10);
	ck_assert_uint_eq(sample(&machine), 10);
	ck_assert_uint_eq(pfa_stack_end(last_stack), PFA_STACK_DEPTH_LIMIT);
	machine_return_to(&machine, 0);
	sample(&machine);
	ck_assert_uint_eq(pfa_stack_end(last_stack), PFA_STACK_RING_ENDED);
	finish();
}

static const struct {
	uint64_t index;
	uint32_t depth;
	const char *warning;
} without_slots[] = {
	{3, 0, "depth of the ring is unknown"},
	{UINT64_MAX, RING, "no ring index"},
	{RING, RING, "do not fit"},
	{1, 2, "do not fit"},
	{0, RING, "never changes"},
};

START_TEST(without_slots_the_ring_is_plain_and_there_is_a_warning)
{
	start();
	for (size_t i = 0; i < 40; i++) {
		call(&machine, 0, 1 + i % 3);

		pfa_ring_sample ring = machine_sample(&machine, function(1));

		ring.ring_index = without_slots[_i].index;
		ring.ring_depth = without_slots[_i].depth;
		ck_assert_uint_eq(feed(&machine, &ring), 0);
	}
	ck_assert_uint_eq(pfa_context_warning_count(context), 1);
	assert_contains(find_warning(context, PFA_WARNING_NO_CAPABILITIES)->message, without_slots[_i].warning);
	finish();
}

START_TEST(another_object_at_the_same_addresses_does_not_connect)
{
	start();
	descend(&machine, 1, 20, 3);

	pfa_dso *other = build_functions("other.so", "-Wl,-soname,other");

	assert_ok(pfa_maps_add(maps, BASE, BASE + MIB, 0, other, &error));
	ck_assert_uint_eq(sample(&machine), 0);
	ck_assert_ptr_eq(pfa_stack_frame(last_stack, RING)->dso, other);
	pfa_dso_put(other);
	finish();
}

START_TEST(addresses_outside_every_map_are_stitched_too)
{
	start();
	for (uint64_t i = 1; i <= 30; i++) {
		machine_call(&machine, i * 16, i * 16 + 8);
		ck_assert_uint_eq(sample(&machine), machine.lost);
	}
	ck_assert_uint_eq(pfa_stack_frame(last_stack, 30)->reason, PFA_REASON_NO_MAP);
	finish();
}

/* In a tree of calls every call has one path to it, so no coincidence can excuse a false frame. */
START_TEST(random_walks_never_get_a_false_frame)
{
	uint64_t random = (uint64_t)_i, paths = 0, recovered = 0, lost = 0;

	start();
	machine.ring_depth = _i ? 16 : 5;
	for (int round = 0; round < 3000; round++) {
		for (uint64_t moves = next_random(&random) % 6; moves; moves--) {
			if (next_random(&random) % 100 >= machine.depth)
				machine_call(&machine, current_function(&machine) + 4, 16 * MIB + 16 * ++paths);
			else
				machine_return_to(&machine, machine.depth - 1);
		}

		pfa_ring_sample ring = machine_sample(&machine, current_function(&machine) + 4);

		recovered += feed(&machine, &ring);
		lost += machine.lost;
	}
	ck_assert_uint_ge(recovered, _i ? lost : 1);
	finish();
}

START_TEST(mistake_stitched_frames_without_references)
{
	start();
	for (int cycle = 0; cycle < 300; cycle++) {
		pfa_dso *plugin;

		/* After this only the stitcher holds the plugin, whose frames sink into the tail. */
		assert_ok(pfa_dso_open(context, scratch_path("functions.so"), NULL, 0, &plugin, &error));
		assert_ok(pfa_maps_add(maps, BASE, function(10), 0, plugin, &error));

		uint64_t plugin_id = pfa_dso_id(plugin);

		pfa_dso_put(plugin);
		machine_return_to(&machine, 0);
		descend(&machine, 1, 24, 1 + (size_t)cycle % (RING - 1));
		pfa_maps_put(maps);
		assert_ok(pfa_maps_new(context, &maps, &error));
		assert_ok(pfa_maps_add(maps, function(10), BASE + MIB, function(10) - BASE, dso, &error));
		ck_assert_uint_eq(descend(&machine, 25, 6, 2), 30 - RING);
		ck_assert_str_eq(pfa_symbol_name(pfa_stack_frame(last_stack, 29)->symbol), "f1");
		ck_assert_uint_eq(pfa_dso_id(pfa_stack_frame(last_stack, 29)->dso), plugin_id);
		ck_assert_uint_eq(descend(&machine, 40, 2 * RING, 2 * RING), 0);
		if (cycle % 3 == 0)
			pfa_stitcher_forget(stitcher, machine.thread);
	}
	finish();
}

START_TEST(recycled_frames_give_their_references_back)
{
	size_t held[2];

	start();
	for (int cycle = 0; cycle < 200; cycle++) {
		machine_return_to(&machine, 0);
		descend(&machine, 1, 30, 3);
		descend(&machine, 40, 2 * RING, 2 * RING);
		held[cycle > 0] = dso->refs.count;
	}
	ck_assert_uint_eq(held[1], held[0]);
	pfa_stitcher_forget(stitcher, machine.thread);
	ck_assert_uint_eq(dso->refs.count, held[0] - RING - 1);
	finish();
}

START_TEST(a_kept_stack_outlives_its_stitcher)
{
	start();
	descend(&machine, 1, 20, 3);

	pfa_stack *kept = pfa_stack_get(last_stack);
	struct lbr_machine then = machine;

	descend(&machine, 30, 20, 3);
	pfa_stitcher_put(pfa_stitcher_get(stitcher));
	finish();
	ck_assert_uint_eq(machine_check(&then, function(20) + 1, kept), 20 - RING);
	ck_assert_str_eq(pfa_symbol_name(pfa_stack_frame(kept, 20)->symbol), "f0");
	pfa_stack_put(kept);
}

START_TEST(bad_arguments_are_refused)
{
	pfa_ring_sample ring = {.size = sizeof ring, .entry_count = 1};
	pfa_stitcher_options options = {sizeof options, UINT64_MAX};
	pfa_context *other_context;
	pfa_stitcher *other;

	start();
	assert_status(pfa_stitcher_new(NULL, NULL, &other, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_stitcher_new(context, &options, &other, &error), PFA_ERROR_ARGUMENT);
	ck_assert_ptr_null(other);
	assert_status(pfa_stitcher_stitch(stitcher, maps, NULL, &last_stack, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_stitcher_stitch(stitcher, maps, &ring, &last_stack, &error), PFA_ERROR_ARGUMENT);
	ring = machine_sample(&machine, 0);
	ring.entry_count = UINT32_MAX;
	assert_status(pfa_stitcher_stitch(stitcher, maps, &ring, &last_stack, &error), PFA_ERROR_ARGUMENT);
	ring.entry_count = 0;
	assert_ok(pfa_context_new(NULL, &other_context, &error));
	assert_ok(pfa_stitcher_new(other_context, NULL, &other, &error));
	assert_status(pfa_stitcher_stitch(other, maps, &ring, &last_stack, &error), PFA_ERROR_ARGUMENT);
	assert_contains(error.message, "another context");
	pfa_stitcher_put(other);
	pfa_context_put(other_context);
	pfa_stitcher_forget(NULL, 0);
	pfa_stitcher_reset(NULL);
	pfa_stitcher_put(pfa_stitcher_get(NULL));
	finish();
}

void add_tests(TCase *tests)
{
	tcase_add_test(tests, every_overlap_of_two_rings_connects);
	tcase_add_test(tests, a_gap_wider_than_the_ring_gives_the_plain_ring);
	tcase_add_test(tests, the_tail_survives_a_return_into_it);
	tcase_add_test(tests, it_does_so_in_stripped_code_too);
	tcase_add_test(tests, a_new_call_from_a_known_function_connects_a_full_ring);
	tcase_add_test(tests, an_unrelated_stack_inherits_nothing);
	tcase_add_test(tests, recursion_grows_and_shrinks_the_tail);
	tcase_add_test(tests, an_ambiguous_depth_gives_only_what_is_true_either_way);
	tcase_add_test(tests, a_call_site_whose_callers_change_is_not_trusted);
	tcase_add_test(tests, a_site_that_loses_trust_cuts_a_tail_that_was_whole);
	tcase_add_test(tests, a_regular_recursion_is_stitched_from_older_rings);
	tcase_add_test(tests, older_rings_heed_the_cap_and_the_maps);
	tcase_add_test(tests, calls_that_recur_in_their_slots_leave_the_depth_open);
	tcase_add_test(tests, an_irregular_thread_gets_nothing_from_older_rings);
	tcase_add_test(tests, threads_and_events_have_their_own_tails);
	tcase_add_test(tests, the_tail_is_capped);
	tcase_add_loop_test(tests, without_slots_the_ring_is_plain_and_there_is_a_warning, 0, LENGTH_OF(without_slots));
	tcase_add_test(tests, another_object_at_the_same_addresses_does_not_connect);
	tcase_add_test(tests, addresses_outside_every_map_are_stitched_too);
	tcase_add_loop_test(tests, random_walks_never_get_a_false_frame, 0, 3);
	tcase_add_test(tests, mistake_stitched_frames_without_references);
	tcase_add_test(tests, recycled_frames_give_their_references_back);
	tcase_add_test(tests, a_kept_stack_outlives_its_stitcher);
	tcase_add_test(tests, bad_arguments_are_refused);
}
