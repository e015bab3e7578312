/* SPDX-License-Identifier: MIT */
/* Unwinds made-up states through assembly whose call frame information is unusual, absent or wrong. */
#include "format/kernel_abi.h"
#include "support/assembly.h"
#include "unwind/unwind.h"
#include "unwind/unwind_state.h"

#include <elf.h>
#include <endian.h>
#include <stdlib.h>
#include <string.h>

enum { STACK = 0x7000, STACK_WORDS = 64, REGISTERS = 33 };
enum { X86_AX = 0, X86_BX = 1, X86_BP = 6, X86_SP = 7, X86_IP = 8, ARM_FP = 29, ARM_LR = 30, ARM_SP = 31, ARM_PC = 32 };

static struct {
	pfa_context *context;
	pfa_unwinder *unwinder;
	pfa_maps *maps;
	pfa_unwind_input input;
	uint64_t registers[REGISTERS], words[STACK_WORDS], little_endian_words[STACK_WORDS];
	pfa_stack *stack;
} thread;

static void load(const char *path)
{
	pfa_dso *dso;

	assert_ok(pfa_context_new(NULL, &thread.context, &error));
	assert_ok(pfa_unwinder_new(thread.context, &thread.unwinder, &error));
	assert_ok(pfa_maps_new(thread.context, &thread.maps, &error));
	assert_ok(pfa_dso_open(thread.context, scratch_path(path), NULL, 0, &dso, &error));
	assert_ok(pfa_maps_add(thread.maps, CODE_ADDRESS, CODE_ADDRESS + 0x10000, 0, dso, &error));
	pfa_dso_put(dso);
}

static void unload(void)
{
	pfa_maps_put(thread.maps);
	pfa_unwinder_put(thread.unwinder);
	pfa_context_put(thread.context);
}

static void prepare(uint32_t machine, const char *code)
{
	assemble(machine, code);
	thread.input = (pfa_unwind_input){.size = sizeof thread.input,
					  .register_mask = (UINT64_C(1) << REGISTERS) - 1,
					  .registers = thread.registers,
					  .stack = (const uint8_t *)thread.little_endian_words,
					  .stack_size = sizeof thread.words,
					  .machine = machine};
	thread.registers[machine == EM_AARCH64 ? ARM_SP : X86_SP] = STACK;
}

static void begin(uint32_t machine, const char *code)
{
	prepare(machine, code);
	load("code.so");
}

static void unwind_thread(void)
{
	for (size_t i = 0; i < STACK_WORDS; i++)
		thread.little_endian_words[i] = htole64(thread.words[i]);
	assert_ok(pfa_unwinder_unwind(thread.unwinder, thread.maps, &thread.input, &thread.stack, &error));
}

/* The names of the frames from `pc` on, and checks why they end. */
static const char *unwind(uint64_t pc, enum pfa_stack_end_code end)
{
	const char *names = "";
	size_t count;

	thread.registers[thread.input.machine == EM_AARCH64 ? ARM_PC : X86_IP] = pc;
	unwind_thread();
	assert_ok(pfa_stack_resolve(thread.stack, 0, &count, &error));
	for (size_t i = 0; i < MIN(count, 8); i++) {
		const pfa_symbol *symbol = pfa_stack_frame(thread.stack, i)->symbol;

		names = format("%s%s%s", names, i ? " " : "", symbol ? pfa_symbol_name(symbol) : "?");
	}
	ck_assert_msg(pfa_stack_end(thread.stack) == end, "%s: %s", names,
		      pfa_stack_end_text(pfa_stack_end(thread.stack)));
	return names;
}

/* In each of these the return address is in the third word of the stack, and %rbx holds the stack pointer. */
static const struct {
	const char *directives;
	enum pfa_stack_end_code end;
} rule_cases[] = {
	{".cfi_def_cfa %rbx, 24", PFA_STACK_COMPLETE},
	{".cfi_def_cfa_offset 24\n.cfi_remember_state\n.cfi_def_cfa %rax, 8\n.cfi_restore_state", PFA_STACK_COMPLETE},
	{".cfi_def_cfa_offset 24\n.cfi_offset %rip, -16\n.cfi_restore %rip", PFA_STACK_COMPLETE},
	{".cfi_def_cfa_offset 24\n.cfi_undefined %rip\n.cfi_escape 6, 16", PFA_STACK_COMPLETE},
	{".cfi_offset %rip, 8", PFA_STACK_COMPLETE},
	{".cfi_escape 0x2f, 16, 1, 0x2e, 8", PFA_STACK_COMPLETE},
	{".cfi_escape 0x13, 0x7d, 0x11, 16, 1", PFA_STACK_COMPLETE},
	{".cfi_escape 0x12, 3, 0x7d, 0x14, 6, 1, 0x15, 12, 0x7f, 8, 13", PFA_STACK_COMPLETE},
	{".cfi_escape 0x10, 16, 2, 0x23, 8", PFA_STACK_COMPLETE},
	{".cfi_escape 0x16, 16, 3, 0x23, 8, 6", PFA_STACK_COMPLETE},
	/* Hand-written code returns to a register after an expression, and expects its old offset. */
	{".cfi_def_cfa_offset 24\n.cfi_escape 0x0f, 1, 0x30\n.cfi_def_cfa_register %rsp", PFA_STACK_COMPLETE},
	/* Register two thousand million costs nothing. */
	{".cfi_def_cfa_offset 24\n.cfi_escape 5, 0xff, 0xff, 0xff, 0xff, 7, 1", PFA_STACK_COMPLETE},
	{".cfi_def_cfa_offset 4096", PFA_STACK_BYTES_ENDED},
	{".cfi_def_cfa 60, 8", PFA_STACK_NO_REGISTER},
	{".cfi_def_cfa_offset 16", PFA_STACK_NO_MAP},
	{".cfi_same_value %rip", PFA_STACK_BAD_UNWIND_INFO},
	{".cfi_def_cfa_offset -8\n.cfi_offset %rip, 24", PFA_STACK_BAD_UNWIND_INFO},
	{".cfi_escape 0x0b", PFA_STACK_BAD_UNWIND_INFO},
	{".rept 9\n.cfi_remember_state\n.endr", PFA_STACK_BAD_UNWIND_INFO},
	{".cfi_escape 0x3f, 0", PFA_STACK_BAD_UNWIND_INFO},
	{".cfi_escape 0x0e, 0x80, 0x80, 0x80, 0x80, 0x10", PFA_STACK_BAD_UNWIND_INFO},
	{".cfi_escape 0x0f, 0x7f", PFA_STACK_BAD_UNWIND_INFO},
	{".cfi_escape 0x0f, 3, 0x2f, 0xfd, 0xff", PFA_STACK_BAD_UNWIND_INFO},
};

START_TEST(a_rule_gives_the_caller_or_the_reason)
{
	begin(EM_X86_64, with_rules(rule_cases[_i].directives));
	thread.registers[X86_BX] = STACK;
	thread.words[1] = 0x1234;
	thread.words[2] = at("in_root");
	ck_assert_str_eq(unwind(at("f"), rule_cases[_i].end),
			 rule_cases[_i].end == PFA_STACK_COMPLETE ? "f root" : "f");
	unload();
}
END_TEST

START_TEST(rules_that_go_in_circles_end)
{
	begin(EM_X86_64, "function f\n.cfi_startproc\n.cfi_def_cfa_offset 0\n.cfi_offset %rip, 0\nnop\nin_f: nop\n"
			 ".cfi_endproc\nfunction g\n.cfi_startproc\n.cfi_signal_frame\n.cfi_def_cfa_offset 0\n"
			 ".cfi_offset %rip, 0\nnop\n.cfi_endproc\n"
			 "function h\n.cfi_startproc\n.cfi_register %rip, %rbx\nnop\nin_h: nop\n.cfi_endproc");
	thread.words[0] = at("in_f");
	ck_assert_str_eq(unwind(at("f"), PFA_STACK_BAD_UNWIND_INFO), "f f");
	thread.words[0] = at("g");
	assert_contains(unwind(at("g"), PFA_STACK_BAD_UNWIND_INFO), "g g g");
	thread.registers[X86_BX] = at("in_h");
	thread.input.max_stack = 3;
	ck_assert_str_eq(unwind(at("h"), PFA_STACK_DEPTH_LIMIT), "h h h");
	unload();
}
END_TEST

START_TEST(code_without_rules_is_left_by_its_frame_pointer)
{
	begin(EM_X86_64, "function f\npush %rbp\npushed: mov %rsp, %rbp\nbody: nop\nmov $0xc3000000, %eax\n"
			 "after_false_return: pop %rbp\nreturning: ret");
	thread.words[0] = at("in_root");
	ck_assert_str_eq(unwind(at("f"), PFA_STACK_COMPLETE), "f root");
	ck_assert_str_eq(unwind(at("returning"), PFA_STACK_COMPLETE), "f root");
	ck_assert_str_eq(unwind(at("body"), PFA_STACK_NO_UNWIND_INFO), "f");
	thread.words[0] = 0;
	thread.words[1] = at("in_root");
	ck_assert_str_eq(unwind(at("pushed"), PFA_STACK_COMPLETE), "f root");

	thread.registers[X86_BP] = STACK + 4 * 8;
	thread.words[4] = STACK + 10 * 8;
	thread.words[5] = at("after_false_return");
	thread.words[11] = at("in_root");
	ck_assert_str_eq(unwind(at("body"), PFA_STACK_COMPLETE), "f f root");
	thread.words[4] = STACK + 4 * 8;
	ck_assert_str_eq(unwind(at("body"), PFA_STACK_NO_UNWIND_INFO), "f f");
	thread.words[4] = STACK + 4096;
	ck_assert_str_eq(unwind(at("body"), PFA_STACK_BYTES_ENDED), "f f");
	thread.words[5] = 0x1234;
	ck_assert_str_eq(unwind(at("body"), PFA_STACK_NO_UNWIND_INFO), "f");
	unload();
}
END_TEST

START_TEST(a_pointer_to_data_is_no_return_address)
{
	begin(EM_X86_64, format("%s.data\n.quad 0\nvariable: .quad 0", with_rules("")));
	thread.words[0] = at("variable");
	ck_assert_str_eq(unwind(at("f"), PFA_STACK_NO_MAP), "f");
	unload();
}
END_TEST

START_TEST(both_threads_of_a_clone_are_unwound)
{
	begin(EM_X86_64, "function clone\nnop\nsyscall\nafter: test %rax, %rax\njl 1f\njz 1f\nret\n1: nop");
	thread.words[0] = at("in_root");
	ck_assert_str_eq(unwind(at("after"), PFA_STACK_COMPLETE), "clone");
	thread.registers[X86_AX] = 1234;
	ck_assert_str_eq(unwind(at("after"), PFA_STACK_COMPLETE), "clone root");
	unload();
}
END_TEST

START_TEST(a_file_without_section_headers_has_rules)
{
	size_t size;

	prepare(EM_X86_64, with_rules(".cfi_def_cfa_offset 24"));

	const uint8_t *bytes = read_file("code.so", &size);
	Elf64_Ehdr *header = memcpy(malloc(size), bytes, size);

	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	write_file("bare.so", header, size);
	free(header);
	load("bare.so");
	thread.words[2] = at("in_root");
	ck_assert_str_eq(unwind(at("f"), PFA_STACK_COMPLETE), "f root");
	unload();
}
END_TEST

static const char arm_code[] = "function leaf\n.cfi_startproc\nnop\nret\n.cfi_endproc\n"
			       "function bare\nnop\nin_bare: bl imported\nret\n"
			       "function framed\n.cfi_startproc\nnop\n.cfi_def_cfa_offset 32\n.cfi_offset x29, -32\n"
			       ".cfi_offset x30, -24\nnop\nin_framed: nop\n.cfi_endproc";

START_TEST(aarch64_frame_records_lead_back_to_rules)
{
	begin(EM_AARCH64, arm_code);
	/* The first record is at the bottom of a frame of unknown size. Its return address is signed from bit 39 up. */
	thread.registers[ARM_FP] = STACK;
	thread.words[0] = STACK + 20 * 8;
	thread.words[1] = at("in_framed") | UINT64_C(0x005aa58000000000);
	thread.words[21] = at("in_root");
	ck_assert_str_eq(unwind(at("in_bare"), PFA_STACK_COMPLETE), "bare framed root");
	ck_assert_uint_eq(pfa_stack_frame(thread.stack, 1)->address, at("in_framed"));
	unload();
}
END_TEST

START_TEST(aarch64_stubs_return_by_the_link_register)
{
	begin(EM_AARCH64, arm_code);

	uint64_t header =
		CODE_ADDRESS + strtoull(shell("readelf -SW code.so | sed -n 's/.* \\.plt *PROGBITS *//p'"), NULL, 16);

	thread.registers[ARM_LR] = at("in_framed");
	thread.words[1] = at("in_root");
	assert_contains(unwind(header, PFA_STACK_COMPLETE), " framed root");
	assert_contains(unwind(header + 36, PFA_STACK_COMPLETE), " framed root");
	thread.words[1] = 0;
	thread.words[3] = at("in_root");
	assert_contains(unwind(header + 4, PFA_STACK_COMPLETE), " framed root");
	unload();
}
END_TEST

START_TEST(glibcs_aarch64_resolver_drops_what_the_plt_pushed)
{
	begin(EM_AARCH64, format("%s\n%s", arm_code, with_rules(".cfi_def_cfa_offset 16\n.cfi_offset x30, 8")));
	thread.words[3] = at("in_framed");
	thread.words[5] = at("in_root");
	ck_assert_str_eq(unwind(at("f"), PFA_STACK_COMPLETE), "f framed root");
	unload();
}
END_TEST

START_TEST(only_a_leaf_has_its_caller_in_the_link_register)
{
	begin(EM_AARCH64, arm_code);

	struct stack_table *table = stack_table_new(thread.context);
	uint64_t registers[] = {at("in_root") | UINT64_C(0x12) << 48, at("leaf")}, caller = 0;
	pfa_unwind_input input = {.register_mask = REGISTER_BIT(ARM_LR) | REGISTER_BIT(ARM_PC),
				  .registers = registers,
				  .machine = EM_AARCH64};

	ck_assert(unwind_leaf_caller(table, thread.maps, &input, 0, &caller));
	ck_assert_uint_eq(caller, at("in_root"));
	registers[1] = at("in_framed");
	ck_assert(!unwind_leaf_caller(table, thread.maps, &input, 0, &caller));
	registers[1] = at("in_bare");
	ck_assert(!unwind_leaf_caller(table, thread.maps, &input, 0, &caller));
	stack_table_put(table);
	unload();
}
END_TEST

static uint32_t unwind_machine(const char *kernel_name, uint64_t abi, uint64_t mask)
{
	const struct architecture *architecture = architecture_of_sample(kernel_name, abi, mask);

	return architecture ? architecture->machine : EM_NONE;
}

START_TEST(the_machine_follows_from_the_recording)
{
	ck_assert_uint_eq(unwind_machine("x86_64", PERF_SAMPLE_REGS_ABI_64, 0), EM_X86_64);
	ck_assert_uint_eq(unwind_machine("x86_64", PERF_SAMPLE_REGS_ABI_32, 0), EM_386);
	ck_assert_uint_eq(unwind_machine("i686", PERF_SAMPLE_REGS_ABI_32, 0), EM_386);
	ck_assert_uint_eq(unwind_machine("aarch64", PERF_SAMPLE_REGS_ABI_64, 0), EM_AARCH64);
	ck_assert_uint_eq(unwind_machine("aarch64", PERF_SAMPLE_REGS_ABI_32, 0), EM_NONE);
	ck_assert_uint_eq(unwind_machine("s390x", PERF_SAMPLE_REGS_ABI_64, 0xff0fff), EM_NONE);
	ck_assert_uint_eq(unwind_machine("x86_64", PERF_SAMPLE_REGS_ABI_NONE, 0xff0fff), EM_NONE);
	ck_assert_uint_eq(unwind_machine(NULL, PERF_SAMPLE_REGS_ABI_64, 0xff0fff), EM_X86_64);
	ck_assert_uint_eq(unwind_machine(NULL, PERF_SAMPLE_REGS_ABI_64, UINT64_C(0x1ffffffff)), EM_AARCH64);
	ck_assert_uint_eq(unwind_machine(NULL, PERF_SAMPLE_REGS_ABI_64, 3), EM_NONE);
}
END_TEST

START_TEST(incomplete_input_shortens_the_stack)
{
	begin(EM_X86_64, with_rules(""));
	ck_assert_str_eq(unwind(0x1234, PFA_STACK_NO_MAP), "?");
	thread.words[1] = at("in_root");
	thread.input.stack_address = STACK - 8;
	ck_assert_str_eq(unwind(at("f"), PFA_STACK_COMPLETE), "f root");
	thread.input.stack_size = 15;
	ck_assert_str_eq(unwind(at("f"), PFA_STACK_BYTES_ENDED), "f");
	thread.input.machine = EM_386;
	ck_assert_str_eq(unwind(at("f"), PFA_STACK_UNSUPPORTED), "f");
	thread.input.register_mask = 1;
	ck_assert_str_eq(unwind(at("f"), PFA_STACK_NO_REGISTER), "");
	unload();
}
END_TEST

START_TEST(bad_arguments_are_refused)
{
	pfa_unwinder *other;
	pfa_context *context;
	pfa_stack *stack;

	begin(EM_X86_64, "");
	assert_status(pfa_unwinder_new(NULL, &other, &error), PFA_ERROR_ARGUMENT);
	assert_status(pfa_unwinder_unwind(thread.unwinder, thread.maps, NULL, &stack, &error), PFA_ERROR_ARGUMENT);
	assert_ok(pfa_context_new(NULL, &context, &error));
	assert_ok(pfa_unwinder_new(context, &other, &error));
	pfa_context_put(context);
	pfa_unwinder_put(pfa_unwinder_get(other));
	assert_status(pfa_unwinder_unwind(other, thread.maps, &thread.input, &stack, &error), PFA_ERROR_ARGUMENT);
	assert_contains(error.message, "different contexts");
	pfa_unwinder_put(other);

	pfa_unwind_input inputs[] = {thread.input, thread.input, thread.input, thread.input};

	inputs[0].machine = EM_RISCV;
	inputs[1].max_stack = 65536;
	inputs[2].registers = NULL;
	inputs[3].size = 0;
	for (size_t i = 0; i < LENGTH_OF(inputs); i++) {
		assert_status(pfa_unwinder_unwind(thread.unwinder, thread.maps, &inputs[i], &stack, &error),
			      i == 0 ? PFA_ERROR_UNSUPPORTED : PFA_ERROR_ARGUMENT);
		ck_assert_ptr_null(stack);
	}
	unload();
}
END_TEST

START_TEST(a_kept_stack_outlasts_sweeps_and_its_unwinder)
{
	begin(EM_X86_64, with_rules(""));

	uint64_t random = 1, pc = at("f"), return_address = pc + 1;
	size_t count;

	thread.words[0] = at("in_root");
	unwind(pc, PFA_STACK_COMPLETE);

	pfa_stack *kept = pfa_stack_get(thread.stack);

	/* Each of these is a new path of 64 frames through two return addresses. */
	for (int i = 0; i < 3000; i++) {
		for (size_t word = 0; word < STACK_WORDS; word++)
			thread.words[word] = return_address + (next_random(&random) >> 20) % 2;
		unwind_thread();
	}
	unload();
	assert_ok(pfa_stack_resolve(kept, PFA_RESOLVE_LINES, &count, &error));
	ck_assert_uint_eq(count, 2);
	ck_assert_str_eq(pfa_symbol_name(pfa_stack_frame(kept, 1)->symbol), "root");
	pfa_stack_put(kept);
}
END_TEST

START_TEST(damaged_rules_keep_the_sampled_frame)
{
	prepare(EM_X86_64, with_rules(".cfi_remember_state\n.cfi_escape 0x0f, 2, 0x77, 24, 0x10, 3, 2, 0x23, 8"));

	char *rest;
	size_t size, complete = 0, rounds = 400;
	size_t start =
		strtoul(shell("readelf -SW code.so | sed -n 's/.* \\.eh_frame  *[A-Z_0-9]* *[0-9a-f]*//p'"), &rest, 16);
	size_t length = strtoul(rest, NULL, 16);
	const uint8_t *original = read_file("code.so", &size);
	uint8_t *bytes = malloc(size);
	uint64_t random = 1;

	thread.registers[X86_IP] = at("f");
	thread.words[2] = at("in_root");
	for (size_t round = 0; round < rounds; round++) {
		size_t count;

		memcpy(bytes, original, size);
		for (size_t i = 0; i <= round % 3; i++)
			bytes[start + next_random(&random) % length] = (uint8_t)next_random(&random);
		write_file("damaged.so", bytes, size);
		load("damaged.so");
		unwind_thread();
		assert_ok(pfa_stack_resolve(thread.stack, 0, &count, &error));
		ck_assert_str_eq(pfa_symbol_name(pfa_stack_frame(thread.stack, 0)->symbol), "f");
		complete += count == 2 && pfa_stack_end(thread.stack) == PFA_STACK_COMPLETE;
		unload();
	}
	ck_assert(complete > 0 && complete < rounds);
	free(bytes);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, a_rule_gives_the_caller_or_the_reason, 0, LENGTH_OF(rule_cases));
	tcase_add_test(tests, rules_that_go_in_circles_end);
	tcase_add_test(tests, code_without_rules_is_left_by_its_frame_pointer);
	tcase_add_test(tests, a_pointer_to_data_is_no_return_address);
	tcase_add_test(tests, both_threads_of_a_clone_are_unwound);
	tcase_add_test(tests, a_file_without_section_headers_has_rules);
	tcase_add_test(tests, aarch64_frame_records_lead_back_to_rules);
	tcase_add_test(tests, aarch64_stubs_return_by_the_link_register);
	tcase_add_test(tests, glibcs_aarch64_resolver_drops_what_the_plt_pushed);
	tcase_add_test(tests, only_a_leaf_has_its_caller_in_the_link_register);
	tcase_add_test(tests, the_machine_follows_from_the_recording);
	tcase_add_test(tests, incomplete_input_shortens_the_stack);
	tcase_add_test(tests, bad_arguments_are_refused);
	tcase_add_test(tests, a_kept_stack_outlasts_sweeps_and_its_unwinder);
	tcase_add_test(tests, damaged_rules_keep_the_sampled_frame);
}
