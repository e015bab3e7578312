/* SPDX-License-Identifier: MIT */
/* Runs a harness over its seeds and over the inputs that once broke it, without libFuzzer. */
#include "fuzz/fuzz.h"
#include "support/harness.h"

#include <glob.h>

START_TEST(seeds_and_kept_inputs_pass)
{
	glob_t found;

	shell("\"$BUILD_ROOT/tests/fuzz/seeds\" .");
	ck_assert_int_eq(glob(HARNESS "/*", 0, NULL, &found), 0);
	glob(format("%s/tests/fuzz/inputs/" HARNESS "/*", getenv("SOURCE_ROOT")), GLOB_APPEND, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		size_t size;
		const uint8_t *bytes = read_file(found.gl_pathv[i], &size);

		ck_assert_int_eq(LLVMFuzzerTestOneInput(bytes, size), 0);
	}
	globfree(&found);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, seeds_and_kept_inputs_pass);
}
