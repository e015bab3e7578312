/* SPDX-License-Identifier: MIT */
#include "annotate/annotation_listing.h"
#include "base/io.h"
#include "object/call_frames.h"
#include "support/objects.h"

#include <elf.h>
#include <stdio.h>
#include <unistd.h>

enum { PID = 77, CODE_LOAD = 0, CODE_MOVE = 1, CODE_DEBUG_INFO = 2, CODE_UNWINDING_INFO = 4, CYCLES = 1 };

static const char map_path[] = "root/tmp/perf-77.map", dump_path[] = "root/jit-77.dump";

static struct recorded recorded_under_root(void)
{
	shell("mkdir -p root/tmp");

	struct recorded recorded = recorded_here((pfa_context_options){.symfs = "root"});

	recorded.origin->clock_is_monotonic = true;
	return recorded;
}

START_TEST(untidy_maps_read_as_clean_ones)
{
	static const char *const forms[] = {
		"1000 20 JS:*hot /a b.js:1\n1020 10 next\n",
		"1000 20 JS:*hot /a b.js:1\r\n1020 10 next\r\n",
		"0x1000\t0X20\tJS:*hot /a b.js:1 \n\n\n  0x0000000000001020   10 next",
		"\357\273\2771000 20 JS:*hot /a b.js:1\nrubbish\n1030 10\n1030 0 empty\n1020 10 next\n1030 1",
		"1000 30 older\n1020 10 next\n1000 20 JS:*hot /a b.js:1\n1000 20 JS:*ho",
		"1000 20 JS:*hot /a b.js:1\n1030 ffffffffffffffff wraps\n10000000000001030 10 too long\n1020 10 next\n",
	};

	for (size_t i = 0; i < LENGTH_OF(forms); i++) {
		struct recorded recorded = recorded_under_root();
		pfa_dso *jit = dso_table_jit(recorded.table, PID);

		write_text(map_path, forms[i]);
		ck_assert_str_eq(name_at_offset(jit, 0x101f, 0), "JS:*hot /a b.js:1");
		ck_assert_str_eq(name_at_offset(jit, 0x1020, 0), "next");
		ck_assert_str_eq(name_at_offset(jit, 0x1030, 0), "");
		ck_assert_uint_eq(pfa_dso_reason(jit), PFA_REASON_NO_SYMBOL);
		ck_assert_int_eq(find_warning(recorded.context, PFA_WARNING_UNVERIFIED) != NULL,
				 strstr(forms[i], "older") != NULL);
		recorded_exit(&recorded);
	}
}
END_TEST

START_TEST(a_map_that_an_earlier_process_left_is_refused)
{
	struct recorded recorded = recorded_here(DEFAULTS);
	pfa_dso *jit = dso_table_jit(recorded.table, getpid());

	recorded.origin->started = wall_clock();
	dso_set_first_map_time(jit, monotonic_nanoseconds());
	write_text(jit->path, "1000 20 hot\n");
	shell("touch -d '%d seconds ago' %s", _i ? 10 : 1, jit->path);

	const char *name = name_at_offset(jit, 0x1000, 0);

	unlink(jit->path);
	ck_assert_str_eq(name, _i ? "" : "hot");
	ck_assert_int_eq(find_warning(recorded.context, PFA_WARNING_OTHER_BUILD) != NULL, _i);
	recorded_exit(&recorded);
}
END_TEST

START_TEST(a_map_without_a_usable_line_is_reported)
{
	struct recorded recorded = recorded_under_root();

	write_text(map_path, "1000 10 first\r2000 10 second\r");
	ck_assert_str_eq(name_at_offset(dso_table_jit(recorded.table, PID), 0x1000, 0), "");
	assert_contains(find_warning(recorded.context, PFA_WARNING_FILE)->message, "perf-77.map has no line");
	recorded_exit(&recorded);
}
END_TEST

START_TEST(an_endless_line_costs_only_itself)
{
	struct recorded recorded = recorded_under_root();
	pfa_dso *jit = dso_table_jit(recorded.table, PID);

	write_text(map_path, format("1000 10 %0300000d 2000 10 tail\n3000 10 after\n", 0));
	ck_assert_str_eq(name_at_offset(jit, 0x1000, 0), "");
	ck_assert_str_eq(name_at_offset(jit, 0x3000, 0), "after");
	recorded_exit(&recorded);
}
END_TEST

START_TEST(a_live_map_is_reread_as_it_grows)
{
	struct recorded recorded = recorded_under_root();

	recorded.origin->live = true;

	pfa_dso *jit = dso_table_jit(recorded.table, PID);

	ck_assert_str_eq(name_at_offset(jit, 0x1000, 0), "");
	ck_assert_uint_eq(pfa_dso_reason(jit), PFA_REASON_FILE_NOT_FOUND);
	write_text(map_path, "1000 10 first\n2000 10 sec");

	struct place *early = place_intern(jit, 0x1000, 0);

	ck_assert_str_eq(name_at_offset(jit, 0x2000, 0), "");
	shell("printf 'ond\\n1000 10 third\\n' >>%s && rm %s", map_path, map_path);
	ck_assert_str_eq(name_at_offset(jit, 0x2000, 0), "second");
	ck_assert_str_eq(name_at_offset(jit, 0x1000, 0), "third");
	ck_assert_str_eq(pfa_symbol_name(place_symbol(early)), "first");
	recorded_exit(&recorded);
}
END_TEST

START_TEST(a_map_is_found_under_a_containers_inner_pid)
{
	int status;

	shell_status(&status, "unshare -rmpf sh -c 'mount -t tmpfs none /tmp' 2>&1");
	skip_unless(status == 0, "namespaces are not allowed");

	const char *outer =
		shell("unshare -rmpf --kill-child sh -c 'mount -t tmpfs none /tmp && "
		      "echo 1000 10 inside >/tmp/perf-$$.map && exec sleep 20' >/dev/null 2>&1 & "
		      "for i in $(seq 500); do for child in $(cat /proc/$!/task/*/children); do "
		      "test -s /proc/$child/root/tmp/perf-1.map && echo $child && exit; done; sleep 0.01; done");
	int32_t pid = (int32_t)strtol(outer, NULL, 10);

	skip_unless(pid > 0, "the kernel does not list a process's children");

	struct recorded recorded = recorded_here(DEFAULTS);
	const char *name = name_at_offset(dso_table_jit(recorded.table, pid), 0x1000, 0);

	shell("kill -9 %d", pid);
	ck_assert_str_eq(name, "inside");
	recorded_exit(&recorded);
}
END_TEST

struct dump {
	uint8_t bytes[2048];
	size_t size;
	bool big_endian;
};

static void put(struct dump *dump, uint64_t value, size_t width)
{
	for (size_t i = 0; i < width; i++)
		dump->bytes[dump->size++] = (uint8_t)(value >> 8 * (dump->big_endian ? width - 1 - i : i));
}

static void put_text(struct dump *dump, const char *text)
{
	memcpy(dump->bytes + dump->size, text, strlen(text) + 1);
	dump->size += strlen(text) + 1;
}

static void put_header(struct dump *dump, uint64_t time, uint32_t padding, uint64_t flags)
{
	const uint32_t words[] = {0x4a695444, 1, 40, 62, padding, PID};

	for (size_t i = 0; i < LENGTH_OF(words); i++)
		put(dump, words[i], 4);
	put(dump, time, 8);
	put(dump, flags, 8);
}

static void put_record(struct dump *dump, uint32_t type, uint64_t time, const uint64_t *words, size_t count,
		       size_t more)
{
	put(dump, type, 4);
	put(dump, 16 + 8 * count + more, 4);
	put(dump, time, 8);
	for (size_t i = 0; i < count; i++)
		put(dump, words[i], 8);
}

/* Sixteen bytes of code, each the first letter of the name. */
static void put_load(struct dump *dump, uint64_t time, uint64_t address, const char *name)
{
	put_record(dump, CODE_LOAD, time, (uint64_t[]){0, address, address, 16, time}, 5, strlen(name) + 1 + 16);
	put_text(dump, name);
	memset(dump->bytes + dump->size, name[0], 16);
	dump->size += 16;
}

static void put_lines(struct dump *dump, uint64_t time, uint64_t address, uint64_t bias)
{
	put_record(dump, CODE_DEBUG_INFO, time, (uint64_t[]){address, 2}, 2, 16 + sizeof "a.js" + 16 + sizeof "\xff");
	for (uint64_t i = 0; i < 2; i++) {
		put(dump, address + bias + 8 * i, 8);
		put(dump, 10 + i, 4);
		put(dump, 0, 4);
		put_text(dump, i == 0 ? "a.js" : "\xff");
	}
}

static pfa_dso *jit_with(const struct recorded *recorded, const struct dump *dump, uint64_t mapped_at)
{
	pfa_dso *jit = dso_table_jit(recorded->table, PID);

	write_file(dump_path, dump->bytes, dump->size);
	dso_add_jit_dump(jit, "/jit-77.dump", mapped_at);
	return jit;
}

static void put_history(struct dump *dump, bool as_v8)
{
	put_header(dump, 50, as_v8 ? 0xdeadbeef : 0, 0);
	put_lines(dump, 100, 0x1000, as_v8 ? 64 : 0);
	put_record(dump, CODE_UNWINDING_INFO, 100, (uint64_t[]){0, 0, 0}, 3, 0);
	put_load(dump, 100, 0x1000, "first");
	put_record(dump, CODE_MOVE, 200, (uint64_t[]){0, 0x2000, 0x1000, 0x2000, 16, 100}, 6, 0);
	put_load(dump, 300, 0x1000, "second");
}

START_TEST(reused_addresses_get_the_name_of_their_time)
{
	struct recorded recorded = recorded_under_root();
	struct dump dump = {.big_endian = _i == 1};
	uint8_t code[32];

	put_history(&dump, _i == 2);
	put_load(&dump, 400, 0x1000, "cut short");
	dump.size -= 3;

	pfa_dso *jit = jit_with(&recorded, &dump, 50);

	ck_assert_str_eq(name_at_offset(jit, 0x1004, 99), "");
	ck_assert_str_eq(name_at_offset(jit, 0x1004, 100), "first");
	ck_assert_str_eq(name_at_offset(jit, 0x1004, 250), "");
	ck_assert_str_eq(name_at_offset(jit, 0x2004, 250), "first");
	ck_assert_str_eq(name_at_offset(jit, 0x1004, 500), "second");
	ck_assert_str_eq(name_at_offset(jit, 0x1004, 0), "second");
	ck_assert_uint_eq(place_levels(place_intern(jit, 0x1007, 150))->line, 10);
	ck_assert_uint_eq(place_levels(place_intern(jit, 0x2008, 250))->line, 11);
	ck_assert_str_eq(text_chars(place_levels(place_intern(jit, 0x2008, 250))->file), "a.js");
	ck_assert_uint_eq(place_levels(place_intern(jit, 0x1007, 350))->line, 0);
	ck_assert_uint_eq(dso_read_symbol_code(dso_find_symbol(jit, 0x1000, 150), 0x1000, code, sizeof code), 16);
	ck_assert_mem_eq(code, "ffffffffffffffff", 16);
	ck_assert_uint_eq(dso_machine(jit), 62);
	ck_assert_uint_eq(pfa_context_warning_count(recorded.context), 0);
	recorded_exit(&recorded);
}
END_TEST

START_TEST(namesakes_at_one_address_keep_their_own_lines)
{
	struct recorded recorded = recorded_under_root();
	struct dump dump = {0};

	put_header(&dump, 50, 0, 0);
	for (uint64_t time = 100; time <= 200; time += 100) {
		put_lines(&dump, time, 0x1000, time / 50);
		put_load(&dump, time, 0x1000, "anonymous");
	}

	pfa_dso *jit = jit_with(&recorded, &dump, 50);

	ck_assert_uint_eq(place_levels(place_intern(jit, 0x100b, 150))->line, 11);
	ck_assert_uint_eq(place_levels(place_intern(jit, 0x100b, 250))->line, 10);
	recorded_exit(&recorded);
}
END_TEST

START_TEST(lines_are_placed_whatever_their_writer_added)
{
	static const struct {
		const char *path;
		uint32_t padding;
		uint8_t machine, bias, first_offsets[2];
	} writers[] = {
		{"/jit-77.dump", 0, EM_X86_64, 0, {0, 0}},
		{"/jit-77.dump", 0xdeadbeef, EM_X86_64, 64, {2, 0}},
		{"/jit-77.dump", 0xdeadbeef, EM_386, 52, {2, 0}},
		{"/llvm-IR-jit-1/jit-77.dump", 0, EM_X86_64, 64, {2, 0}},
		{"/jit-77.dump", 0, EM_X86_64, 64, {0, 0}},
		{"/jit-77.dump", 0, EM_X86_64, 0, {2, 64}},
	};
	struct recorded recorded = recorded_under_root();
	pfa_dso *jit = dso_table_jit(recorded.table, PID);
	struct dump dump = {0};

	put_header(&dump, 50, writers[_i].padding, 0);
	dump.bytes[12] = writers[_i].machine;
	for (uint64_t i = 0; i < 2; i++)
		put_lines(&dump, 100, 0x1000 * (i + 1), writers[_i].bias + writers[_i].first_offsets[i]);
	put_load(&dump, 100, 0x1000, "first");
	put_load(&dump, 100, 0x2000, "second");
	shell("mkdir root/llvm-IR-jit-1");
	write_file(format("root%s", writers[_i].path), dump.bytes, dump.size);
	dso_add_jit_dump(jit, writers[_i].path, 50);
	for (uint64_t i = 0; i < 2; i++) {
		for (uint64_t offset = 0; offset < 16; offset++) {
			ck_assert_uint_eq(place_levels(place_intern(jit, 0x1000 * (i + 1) + offset, 150))->line,
					  offset < writers[_i].first_offsets[i] + 8U ? 10 : 11);
		}
	}
	recorded_exit(&recorded);
}
END_TEST

enum frames_layout { AS_CPYTHON, AT_WRONG_DISTANCE, TWO_ENTRIES, AS_LLVM };

/* Each entry is for eight bytes, of which the last four have 8 more on the stack, and 16 in the second entry. */
static void put_frames(struct dump *dump, enum frames_layout layout)
{
	static const char common[] = "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0";
	const uint64_t count = layout >= TWO_ENTRIES ? 2 : 1, size = sizeof common + 24 * count + 12;
	const uint64_t address = layout == AS_LLVM ? 0x9000 : layout == AT_WRONG_DISTANCE ? 0x1040 : 0x1010;

	put_record(dump, CODE_UNWINDING_INFO, 100, (uint64_t[]){size, 12, 0}, 3, (size_t)size);
	if (layout == AS_LLVM) {
		put(dump, 0xffff0c01, 4);
		put(dump, address, 8);
	}
	memcpy(dump->bytes + dump->size, common, sizeof common);
	dump->size += sizeof common;
	for (uint64_t i = 0; i < count; i++) {
		const uint64_t offset = sizeof common + 24 * i;

		put(dump, 20, 4);
		put(dump, offset + 4, 4);
		put(dump, 0x1000 + (layout == AS_LLVM ? 0x1000 : 8) * i - (address + offset + 8), 4);
		put(dump, 8, 4);
		put(dump, 0x000e4400 | (16 + 8 * i) << 24, 8);
	}
	if (layout != AS_LLVM) {
		put(dump, 0xffff1b01, 4);
		put(dump, 4 - size, 8);
	}
}

/* 0 without a rule. */
static int32_t frame_size_at(pfa_dso *jit, uint64_t address, uint64_t time)
{
	const struct unwind_rule *rule = place_unwind_rule(place_intern(jit, address, time));

	return rule->kind == RULE_EXACT ? rule->cfa.offset : 0;
}

START_TEST(unwinding_records_give_rules_to_their_code_alone)
{
	struct recorded recorded = recorded_under_root();
	struct dump dump = {0};

	put_header(&dump, 50, 0, 0);
	put_frames(&dump, (enum frames_layout)_i);
	put_load(&dump, 100, 0x1000, "trampoline");
	put_load(&dump, 100, 0x2000, "next");
	put_record(&dump, CODE_MOVE, 200, (uint64_t[]){0, 0x3000, 0x1000, 0x3000, 16, 100}, 6, 0);
	put_record(&dump, CODE_UNWINDING_INFO, 300, (uint64_t[]){100, 20, 0}, 3, 0);
	put_load(&dump, 300, 0x1000, "trampoline");

	pfa_dso *jit = jit_with(&recorded, &dump, 50);

	ck_assert_int_eq(frame_size_at(jit, 0x1003, 150), 8);
	ck_assert_int_eq(frame_size_at(jit, 0x1004, 150), 16);
	ck_assert_int_eq(frame_size_at(jit, 0x100c, 150), _i == TWO_ENTRIES ? 24 : 0);
	ck_assert_int_eq(frame_size_at(jit, 0x2004, 150), _i == AS_LLVM ? 24 : 0);
	ck_assert_int_eq(frame_size_at(jit, 0x3004, 250), 16);
	ck_assert_int_eq(frame_size_at(jit, 0x1004, 350), 0);
	recorded_exit(&recorded);
}
END_TEST

START_TEST(other_clocks_are_converted_or_estimated)
{
	struct recorded recorded = recorded_under_root();
	struct origin *origin = recorded.origin;
	struct dump dump = {0};

	origin->clock_is_monotonic = false;
	origin->tsc_shift = 4;
	origin->tsc_multiplier = 16;
	origin->tsc_zero = 7000;
	put_header(&dump, 50, 0, _i == 0 ? CYCLES : 0);
	put_load(&dump, 100, 0x1000, "first");
	put_load(&dump, 300, 0x1000, "second");

	pfa_dso *jit = jit_with(&recorded, &dump, 7050);

	ck_assert_str_eq(name_at_offset(jit, 0x1000, 7299), "first");
	ck_assert_str_eq(name_at_offset(jit, 0x1000, 7300), "second");
	ck_assert_int_eq(find_warning(recorded.context, PFA_WARNING_UNVERIFIED) != NULL, _i == 1);
	recorded_exit(&recorded);
}
END_TEST

START_TEST(a_damaged_dump_keeps_what_came_before)
{
	struct recorded recorded = recorded_under_root();
	struct dump dump = {0};
	uint64_t seed = 4;

	put_history(&dump, false);
	put(&dump, CODE_LOAD, 4);
	put(&dump, 3, 4);
	put(&dump, 400, 8);
	ck_assert_str_eq(name_at_offset(jit_with(&recorded, &dump, 50), 0x1000, 500), "second");
	assert_contains(find_warning(recorded.context, PFA_WARNING_FILE)->message,
			format("offset %zu", dump.size - 16));
	for (int round = 0; round < 1000; round++) {
		struct dump damaged = dump;

		for (int i = 0; i < 3; i++)
			damaged.bytes[next_random(&seed) % dump.size] = (uint8_t)next_random(&seed);
		unlink(dump_path);
		ck_assert_ptr_nonnull(place_levels(place_intern(jit_with(&recorded, &damaged, 50), 0x1008, 150)));
		dso_table_sweep(recorded.table);
	}
	ck_assert(!recorded.context->exhausted);
	recorded_exit(&recorded);
}
END_TEST

START_TEST(merging_keeps_each_name_of_a_reused_address)
{
	struct recorded from = recorded_under_root(), to = recorded_here(DEFAULTS);
	struct dump dump = {0};

	put_history(&dump, false);

	pfa_dso *jit = jit_with(&from, &dump, 50);
	struct place *first = dso_table_adopt_place(to.table, place_intern(jit, 0x1000, 150), true);
	struct place *second = dso_table_adopt_place(to.table, place_intern(jit, 0x1000, 350), true);

	ck_assert_ptr_eq(dso_table_adopt_place(to.table, place_intern(jit, 0x1000, 360), true), second);
	recorded_exit(&from);
	ck_assert_str_eq(pfa_symbol_name(place_symbol(first)), "first");
	ck_assert_str_eq(pfa_symbol_name(place_symbol(second)), "second");
	ck_assert_uint_eq(place_levels(first)->line, 10);
	recorded_exit(&to);
}
END_TEST

START_TEST(generated_code_is_listed_as_it_was_with_its_lines)
{
	skip_without_feature(PFA_FEATURE_DISASSEMBLE);

	struct recorded recorded = recorded_under_root();
	struct listing listing = {0};
	struct dump dump = {0};

	put_header(&dump, 50, 0, 0);
	put_lines(&dump, 100, 0x1000, 0);
	put_load(&dump, 100, 0x1000, "Pushes");
	put_load(&dump, 300, 0x1000, "X pops");

	pfa_dso *jit = jit_with(&recorded, &dump, 50);

	for (uint64_t time = 150; time <= 350; time += 200) {
		listing_build(&listing, dso_find_symbol(jit, 0x1000, time), NULL, PFA_RESOLVE_LINES);
		ck_assert_uint_eq(listing.public.flags, 0);
		ck_assert_uint_eq(listing.instructions.count, 16);
		ck_assert_str_eq(listing.instructions.items[9].text, time == 150 ? "pushq %rax" : "popq %rax");
		ck_assert_uint_eq(listing.instructions.items[9].line, time == 150 ? 11 : 0);
		listing_exit(&listing);
	}
	recorded_exit(&recorded);
}
END_TEST

START_TEST(a_local_dump_is_found_outside_the_root)
{
	struct recorded recorded = recorded_under_root();
	pfa_dso *jit = dso_table_jit(recorded.table, PID);
	struct dump dump = {0};

	put_history(&dump, false);
	write_file("jit-77.dump", dump.bytes, dump.size);
	if (_i == 1)
		recorded_set_host(&recorded, "elsewhere");
	dso_add_jit_dump(jit, scratch_path("jit-77.dump"), 50);
	ck_assert_str_eq(name_at_offset(jit, 0x1000, 150), _i == 0 ? "first" : "");
	recorded_exit(&recorded);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, untidy_maps_read_as_clean_ones);
	tcase_add_loop_test(tests, a_map_that_an_earlier_process_left_is_refused, 0, 2);
	tcase_add_test(tests, a_map_without_a_usable_line_is_reported);
	tcase_add_test(tests, an_endless_line_costs_only_itself);
	tcase_add_test(tests, a_live_map_is_reread_as_it_grows);
	tcase_add_test(tests, a_map_is_found_under_a_containers_inner_pid);
	tcase_add_loop_test(tests, reused_addresses_get_the_name_of_their_time, 0, 3);
	tcase_add_test(tests, namesakes_at_one_address_keep_their_own_lines);
	tcase_add_loop_test(tests, lines_are_placed_whatever_their_writer_added, 0, 6);
	tcase_add_loop_test(tests, unwinding_records_give_rules_to_their_code_alone, 0, AS_LLVM + 1);
	tcase_add_loop_test(tests, other_clocks_are_converted_or_estimated, 0, 2);
	tcase_add_test(tests, a_damaged_dump_keeps_what_came_before);
	tcase_add_test(tests, merging_keeps_each_name_of_a_reused_address);
	tcase_add_test(tests, generated_code_is_listed_as_it_was_with_its_lines);
	tcase_add_loop_test(tests, a_local_dump_is_found_outside_the_root, 0, 2);
}
