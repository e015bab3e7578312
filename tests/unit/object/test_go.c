/* SPDX-License-Identifier: MIT */
/* Go programs without symbols or DWARF. */
#include "cfi/frame_file.h"
#include "object/call_frames.h"
#include "support/go_program.h"
#include "support/objects.h"

#include <elf.h>
#include <stdio.h>

static pfa_dso *open_variant(const struct go_variant *variant)
{
	struct bytes program = {0};

	put_go_program(&program, variant);
	write_file("program", program.items, program.count);
	free(program.items);
	return open_object("program", DEFAULTS);
}

/* "name file:line" for each frame. The text lasts until the next call. */
static const char *frames_at(pfa_dso *dso, uint64_t address)
{
	static char text[4096];
	size_t count, length = 0;

	assert_ok(pfa_dso_resolve(dso, &address, 1, PFA_RESOLVE_ELF_ADDRESSES | PFA_RESOLVE_INLINES | PFA_RESOLVE_LINES,
				  &count, &error));
	for (size_t i = 0; i < count && length < sizeof text; i++) {
		const pfa_frame *frame = pfa_dso_frame(dso, i);

		length += (size_t)snprintf(text + length, sizeof text - length, "%s%s %s:%u", i > 0 ? ", " : "",
					   frame->symbol ? pfa_symbol_name(frame->symbol) : "?",
					   frame->file ? frame->file : "?", frame->line);
	}
	return text;
}

static const struct unwind_rule *rule_at(pfa_dso *dso, uint64_t address)
{
	return place_unwind_rule(place_intern(dso, dso_file_offset(dso, address), 0));
}

START_TEST(each_release_gives_names_lines_and_inlined_calls)
{
	pfa_dso *dso = open_variant(&go_variants[_i]);
	const bool has_start_lines = go_variants[_i].release >= 20;

	ck_assert_str_eq(frames_at(dso, GO_TEXT - 1), "? ?:0");
	ck_assert_str_eq(frames_at(dso, GO_TEXT + 3), "main.spin main.go:10");
	ck_assert_str_eq(frames_at(dso, GO_TEXT + 8), "main.outer util.go:20, main.spin main.go:11");
	ck_assert_str_eq(frames_at(dso, GO_TEXT + 12),
			 "main.inner util.go:30, main.outer util.go:20, main.spin main.go:11");
	for (size_t i = 0; i < 3; i++)
		ck_assert_uint_eq(pfa_dso_frame(dso, i)->start_line, has_start_lines ? 29 - 10 * i : 0);
	ck_assert_str_eq(frames_at(dso, GO_TEXT + 24), "? ?:0");
	ck_assert_str_eq(frames_at(dso, GO_TEXT + GO_TEXT_SIZE - 1), "runtime.mcall ?:0");
	ck_assert_str_eq(frames_at(dso, GO_TEXT + GO_TEXT_SIZE), "? ?:0");
	ck_assert_uint_eq(pfa_context_warning_count(dso_context(dso)), 0);
	pfa_dso_put(dso);
}
END_TEST

START_TEST(frame_sizes_are_unwind_rules)
{
	const struct go_variant *variant = &go_variants[_i];
	const int32_t pushed = variant->machine == EM_AARCH64 ? 0 : variant->word_size;
	pfa_dso *dso = open_variant(variant);
	const struct unwind_rule *rule = rule_at(dso, GO_TEXT + 4);

	ck_assert_int_eq(rule->kind, variant->machine == EM_PPC ? RULE_NONE : RULE_EXACT);
	if (rule->kind == RULE_EXACT) {
		ck_assert_int_eq(rule->cfa.offset, 32 + pushed);
		ck_assert_int_eq(rule->changed[0].target, rule->return_register);
		ck_assert_int_eq(rule->changed[0].offset, pushed ? -pushed : -32);
		ck_assert_int_eq(rule_at(dso, GO_TEXT)->cfa.offset, pushed);
	}
	ck_assert_int_eq(rule_at(dso, GO_TEXT + 36)->kind, RULE_OUTERMOST);
	ck_assert_int_eq(rule_at(dso, GO_TEXT + 52)->kind, RULE_NONE);
	pfa_dso_put(dso);
}
END_TEST

START_TEST(without_its_tree_an_inlined_call_has_no_line)
{
	pfa_dso *dso = open_variant(&(struct go_variant){EM_X86_64, 8, 99, 30, false, false});

	ck_assert_str_eq(frames_at(dso, GO_TEXT), "main.spin main.go:10");
	ck_assert_str_eq(frames_at(dso, GO_TEXT + 8), "main.spin ?:0");
	assert_contains(pfa_dso_candidate(dso, 0)->detail, "inlined Go calls");
	pfa_dso_put(dso);
}
END_TEST

START_TEST(any_damaged_byte_is_survived)
{
	pfa_context *context = new_context((pfa_context_options){.flags = PFA_CONTEXT_NO_SYSTEM_PATHS});
	struct bytes program = {0};
	size_t named = 0, refused = 0;
	uint64_t seed = 7;

	put_go_program(&program, &go_variants[2]);
	for (size_t i = GO_TEXT; i < program.count; i++) {
		const uint8_t original = program.items[i];
		pfa_dso *dso;

		if (original == 0)
			continue;
		program.items[i] = (uint8_t)next_random(&seed);
		write_file("program", program.items, program.count);
		program.items[i] = original;
		assert_ok(pfa_dso_open(context, "program", NULL, 0, &dso, &error));
		named += strstr(frames_at(dso, GO_TEXT + 12), "main.spin") != NULL;
		refused += pfa_dso_candidate(dso, 0)->reason == PFA_REASON_DAMAGED;
		ck_assert_ptr_nonnull(rule_at(dso, GO_TEXT + 12));
		pfa_dso_put(dso);
	}
	ck_assert(named > 0 && refused > 0);
	free(program.items);
	pfa_context_put(context);
}
END_TEST

static const char real_source[] = "package main\n"
				  "var sink int\n"
				  "func inner(i int) int { return i * i % 7 }\n"
				  "func outer(i int) int { return inner(i) + sink/3 }\n"
				  "//go:noinline\n"
				  "func spin(n int) { for i := 0; i < n; i++ { sink += outer(i); println(i) } }\n"
				  "func main() { spin(9) }\n";

static void compare_function(pfa_dso *full, const struct frame_table *frames, pfa_dso *stripped, const char *name)
{
	const uint64_t start = address_in_file("full", name);

	name_at_address(full, start);

	const uint64_t size = pfa_symbol_size(pfa_dso_frame(full, 0)->symbol);

	ck_assert_uint_gt(size, 0);
	for (uint64_t address = start; address < start + size; address += 2) {
		const char *expected = format("%s", frames_at(full, address));
		struct unwind_row row = {0};

		frame_table_find(frames, address, &row);
		ck_assert_str_eq(frames_at(stripped, address), expected);
		ck_assert_int_eq(rule_at(stripped, address)->cfa.offset, row.cfa.offset);
	}
	ck_assert_uint_eq(pfa_symbol_size(pfa_dso_frame(stripped, 0)->symbol), size);
}

START_TEST(a_stripped_program_reads_as_its_dwarf_does)
{
	static const char *const strippers[] = {"strip", "llvm-strip", "llvm-strip --strip-sections",
						"strip --strip-debug"};

	skip_without_program("go");
	skip_without_program("llvm-strip");
	write_text("main.go", real_source);
	shell("GOFLAGS= go build -o full main.go");

	pfa_dso *full = open_object("full", DEFAULTS);
	struct frame_file frames = {0};

	ck_assert(dso_open_for(full, NEED_DEBUG_FRAME, &frames.file));
	frame_file_load(&frames, false);
	ck_assert_int_eq(rule_at(full, address_in_file("full", "runtime.mcall") + 8)->kind, RULE_NONE);
	for (size_t i = 0; i < LENGTH_OF(strippers); i++) {
		shell("rm -f stripped && %s full -o stripped", strippers[i]);

		pfa_dso *stripped = open_object("stripped", DEFAULTS);

		compare_function(full, &frames.table, stripped, "main.spin");
		compare_function(full, &frames.table, stripped, "runtime.printlock");
		pfa_dso_put(stripped);
	}
	frame_file_exit(&frames);
	pfa_dso_put(full);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, each_release_gives_names_lines_and_inlined_calls, 0, GO_VARIANTS);
	tcase_add_loop_test(tests, frame_sizes_are_unwind_rules, 0, GO_VARIANTS);
	tcase_add_test(tests, without_its_tree_an_inlined_call_has_no_line);
	tcase_add_test(tests, any_damaged_byte_is_survived);
	tcase_add_test(tests, a_stripped_program_reads_as_its_dwarf_does);
}
