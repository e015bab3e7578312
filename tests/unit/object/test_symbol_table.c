/* SPDX-License-Identifier: MIT */
#include "jit/code_index.h"
#include "support/harness.h"
#include "symtab/demangle.h"
#include "symtab/symbol_table.h"

enum { ROUNDS = 60, MOST_ITEMS = 80 };

static const struct symbol_entry *innermost_by_search(const struct symbol_entry *entries, size_t count,
						      uint64_t address)
{
	const struct symbol_entry *best = NULL;

	for (const struct symbol_entry *entry = entries; entry < entries + count; entry++) {
		if (address - entry->address < entry->size &&
		    (!best || entry->address > best->address ||
		     (entry->address == best->address && entry->size < best->size)))
			best = entry;
	}
	return best;
}

START_TEST(the_innermost_symbol_wins_however_they_overlap)
{
	uint64_t seed = 1;

	for (int round = 0; round < ROUNDS; round++) {
		struct symbol_entry entries[MOST_ITEMS];
		struct symbol_table table = {0};
		size_t count = 1 + random_below(&seed, MOST_ITEMS);
		const uint64_t bases[] = {0, next_random(&seed) >> 1};

		for (size_t i = 0; i < count; i++) {
			entries[i] = (struct symbol_entry){.address = bases[i % 2] + next_random(&seed) % 200,
							   .name = "f",
							   .size = (uint32_t)(1 + next_random(&seed) % 40)};
			ck_assert(symbol_table_add(NULL, &table, entries[i]));
		}
		symbol_table_finish(NULL, &table);
		for (uint64_t i = 0; i < 520; i++) {
			uint64_t address = bases[i % 2] + i / 2 - 5;
			const struct symbol_entry *found = symbol_table_find(&table, address);
			const struct symbol_entry *expected = innermost_by_search(entries, count, address);

			if (!found != !expected ||
			    (found && (found->address != expected->address || found->size != expected->size)))
				ck_abort_msg("round %d differs at %#jx", round, (uintmax_t)address);
		}
		symbol_table_exit(&table);
	}
}
END_TEST

START_TEST(a_symbol_ends_at_the_top_of_the_address_space)
{
	struct symbol_table table = {0};

	symbol_table_add(NULL, &table, (struct symbol_entry){.address = 0, .name = "bottom", .size = 8});
	symbol_table_add(NULL, &table, (struct symbol_entry){.address = UINT64_MAX - 8, .name = "top", .size = 100});
	symbol_table_finish(NULL, &table);
	ck_assert_str_eq(symbol_table_find(&table, UINT64_MAX - 1)->name, "top");
	ck_assert_ptr_null(symbol_table_find(&table, 20));
	symbol_table_exit(&table);
}
END_TEST

START_TEST(generated_code_is_found_as_it_was_at_each_time)
{
	uint64_t seed = 2;

	for (int round = 0; round < ROUNDS; round++) {
		const struct code *added[MOST_ITEMS];
		struct code_index index = {0};

		for (uint64_t i = 0; i < MOST_ITEMS; i++) {
			struct code code = {.start = next_random(&seed) % 5000, .time = i / 2};

			code.size = 1 + next_random(&seed) % (i % 16 == 0 ? 40000 : 600);
			added[i] = code_index_add(NULL, &index, &code);
		}
		for (int i = 0; i < 500; i++) {
			uint64_t address = next_random(&seed) % 7000, time = next_random(&seed) % MOST_ITEMS;
			const struct code *expected = NULL;

			for (size_t j = 0; j < MOST_ITEMS; j++) {
				if (added[j]->time <= time && address - added[j]->start < added[j]->size)
					expected = added[j];
			}
			if (code_index_find(&index, address, time) != expected)
				ck_abort_msg("round %d differs at %#jx", round, (uintmax_t)address);
		}
		code_index_exit(&index);
	}
}
END_TEST

static const char *shown(const char *name)
{
	char *demangled = demangle(NULL, name);
	const char *text = format("%s", demangled ? demangled : name);

	free(demangled);
	return text;
}

START_TEST(names_are_demangled_without_parameters)
{
	static const char *const pairs[][2] = {
		{"_ZN4shop4cart4spinEm", "shop::cart::spin"},
		{"_ZNSt6vectorIiSaIiEE9push_backERKi", "std::vector<int, std::allocator<int> >::push_back"},
		{"_ZNSo3putEc@@GLIBCXX_3.4", "std::ostream::put@@GLIBCXX_3.4"},
		{"_Znwm@plt", "operator new@plt"},
		{"_Z4spinv.cold", "spin"},
		{"_RNvNtCs1234_4shop4cart4spin", "shop::cart::spin"},
		{"_RNvNtCs1234_4shop4cart4spin.llvm.123", "shop::cart::spin"},
		{"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
		{"_ZN4shop13Cart$LT$T$GT$4spin17h0123456789abcdefE.llvm.99", "shop::Cart<T>::spin"},
		{"_Z", "_Z"},
		{"_Rubbish", "_Rubbish"},
		{"main", "main"},
	};

	skip_without_feature(PFA_FEATURE_DEMANGLE);
	for (size_t i = 0; i < LENGTH_OF(pairs); i++)
		ck_assert_str_eq(shown(pairs[i][0]), pairs[i][1]);

	const char *long_name = "_Z4spin";

	for (int i = 0; i < 200; i++)
		long_name = format("%s9Parameter", long_name);
	ck_assert_str_eq(shown(long_name), "spin");
}
END_TEST

START_TEST(names_that_expand_without_end_stay_mangled)
{
	const char *doubling = "_Z1fI1AIiE", *countless = "_RNvC1a1bINvC1a1cFGzzzzzzzzzz_EuE";

	/* Each argument names the one before it twice. */
	for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
		doubling = format("%sS0_IS%c_S%c_E", doubling, *digit, *digit);
	doubling = format("%sEvv", doubling);
	ck_assert_str_eq(shown(doubling), doubling);
	ck_assert_str_eq(shown(countless), countless);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, the_innermost_symbol_wins_however_they_overlap);
	tcase_add_test(tests, a_symbol_ends_at_the_top_of_the_address_space);
	tcase_add_test(tests, generated_code_is_found_as_it_was_at_each_time);
	tcase_add_test(tests, names_are_demangled_without_parameters);
	tcase_add_test(tests, names_that_expand_without_end_stay_mangled);
}
