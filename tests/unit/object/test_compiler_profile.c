/* SPDX-License-Identifier: MIT */
/* Steps through a program to get its branches, and gives the same ones to the example and to llvm-profgen. */
#include "support/objects.h"
#include "support/recording.h"

#include <stdio.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PID = 77, RING = 16, BASE = 0x400000, SIZE = 0x10000 };

static const char source[] = "volatile int sink, limit = 40;\n"
			     "int numbers[64];\n"
			     "static inline int clamp(int n) { return n > sink ? sink-- : n; }\n"
			     "static inline int mix(int n) {\n"
			     "  if (n % 3 == 0) return clamp(n) + clamp(n / 2);\n"
			     "  return sink += n;\n"
			     "}\n"
			     "__attribute__((noinline)) int odd(int n) { return mix(n) + 1; }\n"
			     "__attribute__((noinline)) int even(int n) {\n"
			     "  for (int i = 0; i < n; i++)\n"
			     "    numbers[i] += n;\n"
			     "  if (n > 1000) sink = mix(n);\n"
			     "  return numbers[n];\n"
			     "}\n"
			     "int (*volatile steps[])(int) = {even, odd};\n"
			     "__attribute__((force_align_arg_pointer)) void _start(void) {\n"
			     "  for (int i = 0; i < 10 * limit; i++)\n"
			     "    sink = steps[i % 2](i % limit) + mix(i) + odd(i);\n"
			     "  __asm__ volatile(\"syscall\" : : \"a\"(60), \"D\"(0));\n"
			     "}\n";

static uint64_t instruction_pointer(pid_t pid)
{
#ifdef __x86_64__
	struct user_regs_struct registers;

	return ptrace(PTRACE_GETREGS, pid, NULL, &registers) == 0 ? registers.rip : 0;
#else
	(void)pid;
	return 0;
#endif
}

/* For each instruction, counting from BASE, the address of the one after it. */
static const uint64_t *read_successors(void)
{
	static uint64_t successors[SIZE];
	const char *listing = shell("objdump -d --no-show-raw-insn program | grep -oE '^ +[0-9a-f]+:' | tr -d :");
	char *rest;

	for (uint64_t address, previous = BASE; (address = strtoull(listing, &rest, 16));
	     previous = address, listing = rest)
		successors[previous - BASE] = address;
	return successors;
}

static void add_ring(struct recorder *recorder, FILE *script, const struct test_branch *ring)
{
	add_sample(recorder, (struct test_sample){.pid = PID, .ip = ring->to, .branches = ring, .branch_count = RING});
	fprintf(script, " %jx", (uintmax_t)ring->to);
	for (size_t i = 0; i < RING; i++)
		fprintf(script, " %#jx/%#jx/P/-/-/0 ", (uintmax_t)ring[i].from, (uintmax_t)ring[i].to);
	fputc('\n', script);
}

/* Writes perf.data, and the text that `perf script -F ip,brstack` would make of it. */
static void record_branches(void)
{
	const uint64_t *successors = read_successors();
	struct recorder recorder = {0};
	struct test_branch ring[RING];
	size_t filled = 0;
	int status;
	const pid_t child = fork();

	if (child == 0) {
		ptrace(PTRACE_TRACEME, 0, NULL, NULL);
		execl("./program", "program", NULL);
		_exit(1);
	}
	ck_assert(waitpid(child, &status, 0) == child && WIFSTOPPED(status));

	FILE *script = fopen("script", "w");

	add_usual_event(&recorder, PERF_SAMPLE_BRANCH_STACK);
	add_map(&recorder, PID, BASE, SIZE, 0, "/elsewhere/program");
	for (uint64_t from = instruction_pointer(child), to; ptrace(PTRACE_SINGLESTEP, child, NULL, NULL) == 0 &&
							     waitpid(child, &status, 0) == child && WIFSTOPPED(status);
	     from = to) {
		to = instruction_pointer(child);
		if (to != successors[from - BASE])
			ring[RING - ++filled] = (struct test_branch){.from = from, .to = to};
		if (filled == RING) {
			add_ring(&recorder, script, ring);
			filled = 0;
		}
	}
	fclose(script);

	const struct bytes *file = as_file(&recorder);

	write_file("perf.data", file->items, file->count);
	recorder_exit(&recorder);
}

/*
 * The profile in llvm-profdata's order. Later releases of llvm-profgen raise the count of a line to that of its calls,
 * so that is done here for both. Only outermost functions make calls in this program.
 */
static const char *normalised(const char *profile)
{
	return shell("llvm-profdata merge --sample --text %s | awk '"
		     "/^[^ ]/ { split($0, head, \":\"); total[head[1]] = head[2]; print head[1], head[3]; next } "
		     "{ calls = 0; for (i = 3; i <= NF; i++) calls += substr($i, index($i, \":\") + 1) } "
		     "NF > 2 && calls > $2 { total[head[1]] += calls - $2; sub(/: [0-9]+/, \": \" calls) } { print } "
		     "END { for (name in total) print name, total[name] | \"sort\" }'",
		     profile);
}

START_TEST(the_profile_is_llvm_profgens)
{
#ifndef __x86_64__
	skip_unless(false, "the host is not x86-64");
#endif
	skip_without_program("clang");
	skip_without_program("llvm-profdata");
	skip_without_feature(PFA_FEATURE_DISASSEMBLE);
	write_text("program.c", source);
	shell("clang -O2 -g -fdebug-info-for-profiling -nostdlib -static -no-pie -w program.c -o program");
	record_branches();
	shell("\"$BUILD_ROOT/examples/compiler_profile\" perf.data program > ours");
	shell("\"$(dirname \"$(readlink -f \"$(which llvm-profdata)\")\")/llvm-profgen\" --format=text "
	      "--binary=program "
	      "--update-total-samples --perfscript=script --output=theirs 2>&1");

	const char *ours = normalised("ours");

	ck_assert_str_eq(ours, normalised("theirs"));
	assert_contains(ours, " clamp:");
	assert_contains(ours, " even:");
	assert_contains(shell("clang -O2 -g -fprofile-sample-use=ours -w -S -emit-llvm program.c -o -"),
			"branch_weights");

	int status;

	assert_contains(
		shell_status(&status,
			     "cp program other && \"$BUILD_ROOT/examples/compiler_profile\" perf.data other 2>&1"),
		"no branch");
	ck_assert_int_ne(status, 0);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, the_profile_is_llvm_profgens);
}
