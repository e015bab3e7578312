/* SPDX-License-Identifier: MIT */
/* The demangler's limits must not touch real names, so every name of real binaries is compared with c++filt's. */
#include "support/harness.h"
#include "symtab/demangle.h"

#include <string.h>

/* `list_symbols` prints one mangled name to a line. */
static void compare_with_binutils(const char *list_symbols, size_t fewest, bool as_signature)
{
	/* A function whose parameters libiberty cannot read still gets its name. */
	shell("%s | sort -u > mangled && %s < mangled | c++filt --no-params --no-verbose > expected", list_symbols,
	      as_signature ? "c++filt --no-verbose" : "cat");

	char *names = strdup((const char *)read_file("mangled", NULL)), *next_name = names;
	char *results = strdup((const char *)read_file("expected", NULL)), *next_result = results;
	size_t demangled_count = 0;

	for (const char *name; *(name = strsep(&next_name, "\n"));) {
		const char *expected = strsep(&next_result, "\n");
		char *demangled = as_signature ? demangle_signature(NULL, name) : demangle(NULL, name);

		if (strcmp(demangled ? demangled : name, expected) != 0)
			ck_abort_msg("%.1000s became %.1000s, not %.1000s", name, demangled ? demangled : name,
				     expected);
		demangled_count += demangled != NULL;
		free(demangled);
	}
	ck_assert_uint_ge(demangled_count, fewest);
	free(names);
	free(results);
}

START_TEST(every_name_of_the_cxx_library_is_demangled)
{
	skip_without_feature(PFA_FEATURE_DEMANGLE);
	skip_without_program("g++");
	compare_with_binutils("nm $(g++ -print-file-name=libstdc++.a) 2>/dev/null | grep -o '\\b_Z[A-Za-z0-9_]*$'",
			      3000, _i);
}
END_TEST

START_TEST(every_name_of_a_rust_program_is_demangled)
{
	skip_without_feature(PFA_FEATURE_DEMANGLE);
	skip_without_program("rustc");
	write_text("shop.rs", "use std::collections::BTreeMap;\n"
			      "struct PDFGen<T, const N: usize>([T; N]);\n"
			      "impl<T, const N: usize> PDFGen<T, N> { fn first(&self) -> &T { &self.0[0] } }\n"
			      "fn main() {\n"
			      "    let plain: for<'a> fn(&'a str) -> &'a str = |text| text;\n"
			      "    let boxed: Box<dyn for<'a> Fn(&'a str) -> usize> = Box::new(|text| text.len());\n"
			      "    let mut map = BTreeMap::new();\n"
			      "    map.insert(PDFGen([plain]).first()(\"a\"), PDFGen([boxed]).first()(\"b\"));\n"
			      "    println!(\"{:?}\", map);\n"
			      "}\n");
	/* rustup looks for its compilers in the real home folder. */
	shell("HOME=$(getent passwd $(id -u) | cut -d: -f6) rustc -C symbol-mangling-version=v0 shop.rs 2>&1");
	assert_contains(shell("nm shop"), "PDFGen");
	compare_with_binutils("nm shop | grep -o '\\b_R[A-Za-z0-9_]*$'", 100, true);
}
END_TEST

START_TEST(letters_in_a_rust_name_are_not_taken_for_a_binder)
{
	static const char *const pairs[][2] = {
		{"_RNvNtCs1xDGV85I1S7_4shop4cart4spin", "shop::cart::spin"},
		{"_RNvMCs1234_4shopNtB2_6PDFGen8make_all", "<shop::PDFGen>::make_all"},
	};

	skip_without_feature(PFA_FEATURE_DEMANGLE);
	for (size_t i = 0; i < LENGTH_OF(pairs); i++) {
		char *demangled = demangle(NULL, pairs[i][0]);

		ck_assert_pstr_eq(demangled, pairs[i][1]);
		free(demangled);
	}
}
END_TEST

START_TEST(parts_of_a_rust_name_can_be_empty)
{
	skip_without_feature(PFA_FEATURE_DEMANGLE);
	ck_assert_ptr_null(demangle(NULL, "_RC0"));

	char *demangled = demangle(NULL, "_RNvC04spin");

	ck_assert_pstr_eq(demangled, "::spin");
	free(demangled);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_name_of_the_cxx_library_is_demangled, 0, 2);
	tcase_add_test(tests, every_name_of_a_rust_program_is_demangled);
	tcase_add_test(tests, letters_in_a_rust_name_are_not_taken_for_a_binder);
	tcase_add_test(tests, parts_of_a_rust_name_can_be_empty);
}
