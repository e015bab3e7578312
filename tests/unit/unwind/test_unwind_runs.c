/* SPDX-License-Identifier: MIT */
/* Unwinds states that real programs were in, and compares with the calls that they were seen to make. */
#include "programs/snapshot.h"
#include "support/harness.h"

#include <elf.h>
#include <endian.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* With this setting, which has had two names, a signal can arrive at any instruction. */
#define AARCH64_RUNNER "QEMU_SINGLESTEP=1 QEMU_ONE_INSN_PER_TB=1 qemu-aarch64 -L /usr/aarch64-linux-gnu"
#define I386_RUNNER "qemu-i386 -L /usr/i686-linux-gnu"
#define NO_EH_FRAME "-g -fno-asynchronous-unwind-tables -fno-unwind-tables"

static const struct run {
	uint32_t machine;
	const char *compiler, *flags, *mode;
	const char *also_needs, *afterwards;
} runs[] = {
	{EM_X86_64, "gcc", "-O2", "clock", NULL, NULL},
	{EM_X86_64, "gcc", "-O0 -no-pie", "plain", NULL, NULL},
	{EM_X86_64, "gcc", "-O2 -static", "plain", NULL, NULL},
	{EM_X86_64, "gcc", "-O2 -fuse-ld=gold", "plain", "ld.gold", NULL},
	{EM_X86_64, "gcc", "-O2 -fuse-ld=lld", "plain", "ld.lld", NULL},
	{EM_X86_64, "gcc", "-O2 -fuse-ld=lld -fcf-protection -Wl,-z,force-ibt", "plain", "ld.lld", NULL},
	{EM_X86_64, "gcc", "-O2 -fuse-ld=mold", "plain", "ld.mold", NULL},
	{EM_X86_64, "gcc", "-O2 -Wl,--no-eh-frame-hdr", "plain", NULL, NULL},
	{EM_X86_64, "clang", "-O2", "plain", NULL, NULL},
	{EM_X86_64, "gcc", "-O2 -gz " NO_EH_FRAME, "plain", NULL, NULL},
	{EM_X86_64, "clang", "-O2 " NO_EH_FRAME, "plain", NULL,
	 "objcopy --only-keep-debug program program.debug && objcopy -S --add-gnu-debuglink=program.debug program"},
	{EM_X86_64, "gcc", "-O2", "signal", NULL, NULL},
	{EM_X86_64, "gcc", "-O2", "bare-signal", NULL, NULL},
	{EM_386, "i686-linux-gnu-gcc", "-O2", "plain", "qemu-i386", NULL},
	{EM_386, "i686-linux-gnu-gcc", "-O2 -static", "signal", "qemu-i386", NULL},
	{EM_386, "i686-linux-gnu-gcc", "-O2 -static", "info-signal", "qemu-i386", NULL},
	{EM_386, "clang", "--target=i686-linux-gnu -O2 -fuse-ld=lld -fno-pie -no-pie", "plain", "i686-linux-gnu-gcc",
	 NULL},
	{EM_AARCH64, "aarch64-linux-gnu-gcc", "-O2", "plain", "qemu-aarch64", NULL},
	{EM_AARCH64, "aarch64-linux-gnu-gcc", "-O2 -static -fomit-frame-pointer", "bare-signal", "qemu-aarch64", NULL},
	{EM_AARCH64, "aarch64-linux-gnu-gcc", "-O2 -mbranch-protection=pac-ret+leaf", "plain", "qemu-aarch64", NULL},
	{EM_AARCH64, "aarch64-linux-gnu-gcc", "-O2 -mbranch-protection=pac-ret+b-key " NO_EH_FRAME, "plain",
	 "qemu-aarch64", NULL},
};

static void record(const struct run *run)
{
	const char *runner = run->machine == EM_AARCH64 ? AARCH64_RUNNER : run->machine == EM_386 ? I386_RUNNER : "";
	/* On AArch64 the rules of glibc's resolver are wrong at its first and last instruction. */
	const char *binding = run->machine == EM_AARCH64 ? "now" : "lazy";

	if (run->machine == EM_X86_64)
		skip_unless_compiling_for_x86_64();
	skip_without_program(run->compiler);
	if (run->also_needs)
		skip_without_program(run->also_needs);
	if (run->machine == EM_386)
		skip_without_program("qemu-i386");
	shell("%s %s -w -Wl,-z,%s \"$SOURCE_ROOT/tests/programs/snapshots.c\" -o program 2>&1 && %s ./program %s && "
	      "%s",
	      run->compiler, run->flags, binding, runner, run->mode, run->afterwards ? run->afterwards : "true");
}

static pfa_maps *read_maps(pfa_context *context)
{
	char *text = strdup((const char *)read_file("maps", NULL));
	pfa_maps *maps;

	assert_ok(pfa_maps_new(context, &maps, &error));
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		const char *path = strstr(line, "[vdso]") ? scratch_path("vdso") : strchr(line, '/');
		char *field;
		pfa_dso *dso;

		if (!path)
			continue;

		uint64_t start = strtoull(line, &field, 16), end = strtoull(field + 1, &field, 16);

		assert_ok(pfa_dso_open(context, path, NULL, 0, &dso, &error));
		assert_ok(pfa_maps_add(maps, start, end, strtoull(field + strlen(" r-xp"), NULL, 16), dso, &error));
		pfa_dso_put(dso);
	}
	free(text);
	return maps;
}

/* The names, each after a space. */
static void name_frames(pfa_stack *stack, char *names, size_t capacity)
{
	size_t count, length = 0;

	assert_ok(pfa_stack_resolve(stack, 0, &count, &error));
	for (size_t i = 0; i < count && length < capacity; i++) {
		const pfa_symbol *symbol = pfa_stack_frame(stack, i)->symbol;

		length += (size_t)snprintf(names + length, capacity - length, " %s",
					   symbol ? pfa_symbol_name(symbol) : "?");
	}
}

static bool has_calls_seen(pfa_stack *stack, const struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->call_count; i++) {
		const pfa_frame *frame = pfa_stack_frame(stack, (size_t)snapshot->call_count - i);

		if (!frame || frame->address != snapshot->return_addresses[i])
			return false;
	}
	return true;
}

/* With no record of the calls, the source says which there can be. */
static bool has_possible_callers(const char *names)
{
	static const char *const chains[] = {
		" leaf with_variable_frame with_aligned_frame with_many_registers work watched",
		" leaf with_many_registers work watched",
	};
	const char *watched = strstr(names, " watched");
	size_t length = (size_t)(watched - names) + strlen(" watched");

	if (strncmp(names, " leaf", 5) != 0 && strncmp(names, " with_", 6) != 0)
		return watched == names || strstr(names, " work watched");
	for (size_t i = 0; i < LENGTH_OF(chains); i++) {
		if (length <= strlen(chains[i]) && strncmp(chains[i] + strlen(chains[i]) - length, names, length) == 0)
			return true;
	}
	return false;
}

static void check_stack(const struct run *run, pfa_stack *stack, const struct snapshot *snapshot)
{
	char names[1000] = "";

	name_frames(stack, names, sizeof names);

	bool has_outer_part = strstr(run->mode, "signal")
				      ? strstr(names, " watched handler ") && strstr(names, " interrupted main ")
				      : strstr(names, " watched main ") != NULL;

	ck_assert_msg(pfa_stack_end(stack) == PFA_STACK_COMPLETE && has_outer_part && strstr(names, " _start") &&
			      has_calls_seen(stack, snapshot) && has_possible_callers(names),
		      "%s %s: at %#llx:%s: %s", run->compiler, run->flags,
		      (unsigned long long)pfa_stack_frame(stack, 0)->elf_address, names,
		      pfa_stack_end_text(pfa_stack_end(stack)));
}

/* It is made of little-endian words, whatever reads it. */
static struct snapshot snapshot_at(const uint8_t *bytes)
{
	union {
		struct snapshot snapshot;
		uint64_t words[sizeof(struct snapshot) / sizeof(uint64_t)];
	} copy;

	memcpy(&copy, bytes, sizeof copy);
	for (size_t i = 0; i < LENGTH_OF(copy.words); i++)
		copy.words[i] = le64toh(copy.words[i]);
	return copy.snapshot;
}

START_TEST(every_state_of_a_real_run_unwinds_to_its_start)
{
	const struct run *run = &runs[_i];
	pfa_context *context;
	pfa_unwinder *unwinder;
	size_t size, count = 0;

	record(run);
	assert_ok(pfa_context_new(NULL, &context, &error));
	assert_ok(pfa_unwinder_new(context, &unwinder, &error));

	pfa_maps *maps = read_maps(context);
	const uint8_t *bytes = read_file("snapshots", &size);

	for (size_t offset = 0; offset < size; count++) {
		const struct snapshot snapshot = snapshot_at(bytes + offset);
		pfa_stack *stack;
		pfa_unwind_input input = {.size = sizeof input,
					  .register_mask = (UINT64_C(1) << SNAPSHOT_REGISTERS) - 1,
					  .registers = snapshot.registers,
					  .stack = bytes + offset + sizeof snapshot,
					  .stack_size = (size_t)snapshot.stack_size,
					  .machine = run->machine};

		assert_ok(pfa_unwinder_unwind(unwinder, maps, &input, &stack, &error));
		check_stack(run, stack, &snapshot);
		offset += sizeof snapshot + input.stack_size;
	}
	ck_assert_uint_ge(count, 100);
	pfa_maps_put(maps);
	pfa_unwinder_put(unwinder);
	pfa_context_put(context);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_state_of_a_real_run_unwinds_to_its_start, 0, LENGTH_OF(runs));
}
