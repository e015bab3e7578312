/* SPDX-License-Identifier: MIT */
#include "support/annotated_code.h"

const char *const counter_capabilities[] = {"branches", "32", "branch_counter_nr", "4", "branch_counter_width",
					    "2",	NULL};

static const char source[] =
	".text\n"
	".macro function name, at\n.org \\at - 0x1000, 0x90\n.globl \\name\n"
	".hidden \\name\n.type \\name, @function\n\\name:\n.endm\n"
	"function work, 0x1000\n"
	"\tmov $100, %ecx\n"
	"1:\tdec %ecx\n"
	"\ttest $1, %cl\n"
	"\tje 2f\n"
	"\tcall helper\n"
	"2:\ttest %ecx, %ecx\n"
	"\tjne 1b # \033[31m\n"
	"\tret\n"
	".size work, . - work\n"
	"function helper, 0x1100\nret\n.size helper, 1\n"
	"function odd, 0x1200\n.byte 0xc5, 0xfb, 0x93, 0xc0\njmp 1f\n.byte 0xb8\n1: nop\n"
	"lock incl (%rdi)\nret\n.size odd, . - odd\n"
	"function sizeless, 0x2000\n.org 0x41002, 0x90\n1: dec %rdi\njnz 1b\nret\n"
	"function huge, 0x43000\n.org 0x62000, 0x90\n1: dec %rdi\njnz 1b\nret\n.org 0x8f000, 0x90\n"
	".size huge, 0x100000000\n";

const char *build_annotated_code(void)
{
	skip_unless_compiling_for_x86_64();
	write_text("code.s", source);
	shell("cc -g -shared -nostdlib -Wl,-Ttext=0x1000 \"$PWD/code.s\" -o code.so");
	return scratch_path("code.so");
}

void map_annotated_code(struct recorder *recorder)
{
	add_map(recorder, ANNOTATED_PID, LIBRARY_BASE, LIBRARY_BYTES, 0, scratch_path("code.so"));
}

void add_branch_events(struct recorder *recorder, uint64_t filter, bool with_counters, const char *const *capabilities)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.sample_type = USUAL_FIELDS | PERF_SAMPLE_BRANCH_STACK,
		.branch_sample_type = filter,
		.sample_id_all = 1,
	};

	add_event(recorder, "cycles", attr);
	if (with_counters) {
		attr.branch_sample_type = BRANCH_SAMPLE_COUNTERS;
		add_event(recorder, "branches", attr);
		add_event(recorder, "branch-misses", attr);
		add_group(recorder, NULL, 0, 3);
	}
	if (capabilities)
		add_pmu(recorder, "cpu", PERF_TYPE_RAW, capabilities);
}

static struct test_branch branch(uint64_t from, uint64_t to, uint64_t cycles, uint64_t counters)
{
	return (struct test_branch){LIBRARY_BASE + from, LIBRARY_BASE + to, cycles << 4 | (from == WORK_SKIP ? 1 : 2),
				    counters};
}

void add_loop_branches(struct recorder *recorder)
{
	const struct test_branch newest_first[] = {
		branch(WORK_BACK, WORK_LOOP, 3, 1 | 2 << 2),
		branch(WORK_SKIP, WORK_NEXT, 6, 0),
		branch(WORK_BACK, WORK_LOOP, 1, 3),
		branch(HELPER, WORK_NEXT, 1, 0),
		branch(WORK_CALL, HELPER, 2, 0),
		branch(WORK_BACK, WORK_LOOP, 50, 1),
	};

	add_sample(recorder, (struct test_sample){.pid = ANNOTATED_PID,
						  .ip = LIBRARY_BASE + WORK_LOOP,
						  .branches = newest_first,
						  .branch_count = LENGTH_OF(newest_first)});
}
