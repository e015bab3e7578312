/* SPDX-License-Identifier: MIT */
#include "stack/stack_table.h"
#include "support/harness.h"

START_TEST(stacks_that_never_repeat_do_not_pile_up)
{
	enum { STACKS = 2000000, MOST_KEPT = 786432, HELD = 5, RECURRING = 6 };
	pfa_context *context;
	uint64_t last_id = 0;
	size_t most = 0, wrong = 0;

	assert_ok(pfa_context_new(NULL, &context, &error));

	struct stack_table *table = stack_table_new(context);
	const uint64_t recurring_id = stack_table_identify(table, fingerprint_start(RECURRING));
	const uint64_t held_id = stack_table_identify(table, fingerprint_start(HELD));

	stack_table_count_holder(table, fingerprint_start(HELD), 1);
	for (uint64_t stack = 100; stack < STACKS; stack++) {
		const uint64_t id = stack_table_identify(table, fingerprint_start(stack));

		wrong += id <= last_id;
		last_id = id;
		if (stack % 100000 == 0)
			wrong += stack_table_identify(table, fingerprint_start(RECURRING)) != recurring_id;
		most = MAX(most, stack_table_count(table));
		stack_table_trim(table);
	}
	ck_assert(wrong == 0 && most == MOST_KEPT);
	ck_assert_uint_eq(stack_table_identify(table, fingerprint_start(HELD)), held_id);
	ck_assert_uint_gt(stack_table_identify(table, fingerprint_start(100)), last_id);
	stack_table_put(table);
	pfa_context_put(context);
}
END_TEST

START_TEST(sweeps_keep_held_ids_and_never_give_one_twice)
{
	enum { STACKS = 500, ROUNDS = 40 };
	uint64_t held_ids[STACKS] = {0}, newest = 0;
	pfa_context *context;
	size_t wrong = 0;

	assert_ok(pfa_context_new(NULL, &context, &error));

	struct stack_table *table = stack_table_new(context);

	for (uint64_t round = 0; round < ROUNDS; round++) {
		size_t held = 0;

		for (uint64_t stack = 0; stack < STACKS; stack++) {
			const struct fingerprint print = fingerprint_start(stack);
			const uint64_t id = stack_table_identify(table, print);
			const bool holds = mix_bits(round * STACKS + stack) % ROUNDS < round;

			wrong += held_ids[stack] != 0 ? id != held_ids[stack] : id <= newest;
			newest = MAX(newest, id);
			stack_table_count_holder(table, print, holds - (held_ids[stack] != 0));
			held_ids[stack] = holds ? id : 0;
			held += holds;
		}
		stack_table_sweep(table);
		ck_assert_uint_eq(stack_table_count(table), held);
	}
	ck_assert_uint_eq(wrong, 0);
	stack_table_put(table);
	pfa_context_put(context);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, stacks_that_never_repeat_do_not_pile_up);
	tcase_add_test(tests, sweeps_keep_held_ids_and_never_give_one_twice);
}
