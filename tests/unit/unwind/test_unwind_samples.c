/* SPDX-License-Identifier: MIT */
/* How a session joins what a sample has of its stack: a chain, registers and stack bytes. */
#include "format/kernel_abi.h"
#include "support/assembly.h"

#include <elf.h>
#include <endian.h>
#include <stdio.h>

#define KERNEL_ADDRESS UINT64_C(0xffffffff81000010)
#define WORDS(...) (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__})

enum { HEADER_ATTR = 64, STACK = 0x7000, X86_SP_AND_IP = 3 << 7, AARCH64_LR = 1 << 30 };

static FILE *output;

static void put(const void *bytes, size_t size)
{
	ck_assert_uint_eq(fwrite(bytes, 1, size, output), size);
}

static void put_header(uint32_t type, uint16_t misc, size_t body_size)
{
	struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + body_size)};

	put(&header, sizeof header);
}

/* A pipe's recording of a process that maps code.so. It has no features, so the registers tell the machine. */
static void begin_recording(uint64_t extra_fields, uint64_t register_mask)
{
	struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
				       .size = sizeof attr,
				       .sample_period = 1,
				       .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_CALLCHAIN |
						      PERF_SAMPLE_REGS_USER | extra_fields,
				       .sample_regs_user = register_mask};
	char path[1024] = "";

	output = fopen("perf.data", "we");
	put(WORDS(UINT64_C(0x32454c4946524550), 16));
	put_header(HEADER_ATTR, 0, sizeof attr);
	put(&attr, sizeof attr);
	snprintf(path, sizeof path, "%s", scratch_path("code.so"));
	put_header(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, 4 * sizeof(uint64_t) + sizeof path);
	put(WORDS(UINT64_C(0x100000001), CODE_ADDRESS, 0x10000, 0));
	put(path, sizeof path);
}

/* `fields` are those from the chain on. */
static void put_sample(uint64_t ip, const uint64_t *fields, size_t size)
{
	put_header(PERF_RECORD_SAMPLE, ip == KERNEL_ADDRESS ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
		   2 * sizeof(uint64_t) + size);
	put(WORDS(ip, UINT64_C(0x100000001)));
	put(fields, size);
}

/* A line for each sample: its frames, and why they end. */
static const char *read_stacks(uint32_t max_stack)
{
	const char *text = "";
	const pfa_sample *sample;
	pfa_source *source;
	pfa_session *session;
	pfa_stack *stack;
	size_t count;

	if (output)
		ck_assert_int_eq(fclose(output), 0);
	output = NULL;
	assert_ok(pfa_source_open_file("perf.data", NULL, &source, &error));
	assert_ok(pfa_session_new(source,
				  &(pfa_session_options){.size = sizeof(pfa_session_options), .max_stack = max_stack},
				  &session, &error));
	while (pfa_session_next_sample(session, &sample, &error) == PFA_OK) {
		assert_ok(pfa_sample_stack(sample, &stack, &error));
		assert_ok(pfa_stack_resolve(stack, 0, &count, &error));
		for (size_t i = 0; i < count; i++) {
			const pfa_frame *frame = pfa_stack_frame(stack, i);

			text = format("%s%s ", text,
				      frame->flags & PFA_FRAME_KERNEL ? "kernel"
				      : frame->symbol		      ? pfa_symbol_name(frame->symbol)
								      : "?");
		}
		text = format("%s%s\n", text, pfa_stack_end_text(pfa_stack_end(stack)));
	}
	pfa_session_put(session);
	pfa_source_put(source);
	return text;
}

static void assert_line(const char **text, const char *frames, enum pfa_stack_end_code end)
{
	const char *line = format("%s %s\n", frames, pfa_stack_end_text(end));

	ck_assert_msg(strncmp(*text, line, strlen(line)) == 0, "expected %s at %s", line, *text);
	*text += strlen(line);
}

static void put_data_map(uint64_t start, const char *name)
{
	char path[1024] = "";

	snprintf(path, sizeof path, "%s", name);
	put_header(PERF_RECORD_MMAP, PERF_RECORD_MISC_USER | PERF_RECORD_MISC_MMAP_DATA,
		   4 * sizeof(uint64_t) + sizeof path);
	put(WORDS(UINT64_C(0x100000001), start, 0x10000, 0));
	put(path, sizeof path);
}

/* Stacks are unwound ahead of their samples, and past records that map data. */
START_TEST(each_stack_has_the_maps_of_its_own_time)
{
	enum { SAMPLES_PER_STAGE = 45, ELSEWHERE = 0x1000000 };

	assemble(EM_X86_64, with_rules(""));

	const uint64_t f = at("f"), caller = at("in_root") + ELSEWHERE, abi = PERF_SAMPLE_REGS_ABI_64;
	const struct {
		uint64_t start;
		const char *path, *frames;
		enum pfa_stack_end_code end;
	} stages[] = {
		{CODE_ADDRESS + 2 * ELSEWHERE, "//anon", "f", PFA_STACK_NO_MAP},
		{CODE_ADDRESS + ELSEWHERE, scratch_path("code.so"), "f root", PFA_STACK_COMPLETE},
		{CODE_ADDRESS + 3 * ELSEWHERE, "//anon", "f root", PFA_STACK_COMPLETE},
		{CODE_ADDRESS + ELSEWHERE, "//anon", "f", PFA_STACK_NO_MAP},
	};

	begin_recording(PERF_SAMPLE_STACK_USER, X86_SP_AND_IP);
	for (size_t i = 0; i < LENGTH_OF(stages) * SAMPLES_PER_STAGE; i++) {
		if (i % SAMPLES_PER_STAGE == 0)
			put_data_map(stages[i / SAMPLES_PER_STAGE].start, stages[i / SAMPLES_PER_STAGE].path);
		put_sample(f, WORDS(0, abi, STACK, f, 8, htole64(caller), 8));
	}

	const char *stacks = read_stacks(0);

	for (size_t i = 0; i < LENGTH_OF(stages) * SAMPLES_PER_STAGE; i++)
		assert_line(&stacks, stages[i / SAMPLES_PER_STAGE].frames, stages[i / SAMPLES_PER_STAGE].end);
}
END_TEST

START_TEST(user_frames_are_unwound_below_the_kernel_chain)
{
	assemble(EM_X86_64, with_rules(""));

	const uint64_t f = at("f"), root = at("in_root"), abi = PERF_SAMPLE_REGS_ABI_64;

	begin_recording(PERF_SAMPLE_STACK_USER, X86_SP_AND_IP);
	put_sample(f, WORDS(0, abi, STACK, f, 8, htole64(root), 8));
	put_sample(KERNEL_ADDRESS, WORDS(2, PERF_CONTEXT_KERNEL, KERNEL_ADDRESS, abi, STACK, f, 8, htole64(root), 8));
	put_sample(KERNEL_ADDRESS, WORDS(0, abi, STACK, f, 8, htole64(root), 0));
	put_sample(KERNEL_ADDRESS, WORDS(2, PERF_CONTEXT_KERNEL, KERNEL_ADDRESS, PERF_SAMPLE_REGS_ABI_NONE, 0));
	put_sample(f, WORDS(3, PERF_CONTEXT_USER, f, f + 1, abi, STACK, f, 8, htole64(root), 8));
	put_sample(f, WORDS(3, PERF_CONTEXT_USER, f, f + 1, abi, STACK, f, 8, htole64(root), 0));

	const char *stacks = read_stacks(0);

	assert_line(&stacks, "f root", PFA_STACK_COMPLETE);
	assert_line(&stacks, "kernel f root", PFA_STACK_COMPLETE);
	assert_line(&stacks, "kernel f", PFA_STACK_BYTES_ENDED);
	assert_line(&stacks, "kernel", PFA_STACK_CHAIN_ENDED);
	/* A recorded user chain is the second choice. */
	assert_line(&stacks, "f root", PFA_STACK_COMPLETE);
	assert_line(&stacks, "f f", PFA_STACK_CHAIN_ENDED);
	stacks = read_stacks(2);
	assert_line(&stacks, "f root", PFA_STACK_COMPLETE);
	assert_line(&stacks, "kernel f", PFA_STACK_DEPTH_LIMIT);
}
END_TEST

START_TEST(another_architecture_keeps_the_sampled_address)
{
	assemble(EM_X86_64, with_rules(""));
	begin_recording(PERF_SAMPLE_STACK_USER, 1);
	put_sample(at("f"), WORDS(0, PERF_SAMPLE_REGS_ABI_64, 0, 8, at("in_root"), 8));

	const char *stacks = read_stacks(0);

	assert_line(&stacks, "f", PFA_STACK_UNSUPPORTED);
}
END_TEST

START_TEST(an_aarch64_chain_gains_the_caller_of_its_leaf)
{
	assemble(EM_AARCH64, format("%sfunction g\n.cfi_startproc\n.cfi_offset x30, -8\nnop\nin_g: nop\n.cfi_endproc",
				    with_rules("")));

	const uint64_t f = at("f"), g = at("in_g"), root = at("in_root"), abi = PERF_SAMPLE_REGS_ABI_64;

	begin_recording(0, AARCH64_LR);
	put_sample(f, WORDS(3, PERF_CONTEXT_USER, f, root, abi, g));
	put_sample(KERNEL_ADDRESS, WORDS(5, PERF_CONTEXT_KERNEL, KERNEL_ADDRESS, PERF_CONTEXT_USER, f, root, abi, g));
	put_sample(f, WORDS(4, PERF_CONTEXT_USER, f, g, root, abi, g));
	put_sample(g, WORDS(3, PERF_CONTEXT_USER, g, root, abi, g));

	const char *stacks = read_stacks(0);

	assert_line(&stacks, "f g root", PFA_STACK_CHAIN_ENDED);
	assert_line(&stacks, "kernel f g root", PFA_STACK_CHAIN_ENDED);
	assert_line(&stacks, "f g root", PFA_STACK_CHAIN_ENDED);
	assert_line(&stacks, "g root", PFA_STACK_CHAIN_ENDED);
	stacks = read_stacks(2);
	assert_line(&stacks, "f g", PFA_STACK_DEPTH_LIMIT);
	assert_line(&stacks, "kernel f", PFA_STACK_DEPTH_LIMIT);
}
END_TEST

START_TEST(sve_frames_are_as_large_as_the_sampled_vector_length_makes_them)
{
	/* DW_CFA_def_cfa_expression: sp + 8 + 8 * VG, as compilers describe a frame that holds one vector. */
	static const char vector_frame[] = "function g\n.cfi_startproc\n"
					   ".cfi_escape 0x0f, 8, 0x8f, 8, 0x92, 46, 0, 0x38, 0x1e, 0x22\n"
					   ".cfi_offset x30, -8\nnop\nin_g: nop\n.cfi_endproc";
	const uint64_t sp_and_pc = UINT64_C(3) << 31, vg = UINT64_C(1) << 46, abi = PERF_SAMPLE_REGS_ABI_64;

	assemble(EM_AARCH64, format("%s%s", with_rules(""), vector_frame));

	const uint64_t f = at("f"), g = at("in_g"), root = at("in_root");

	begin_recording(PERF_SAMPLE_STACK_USER, AARCH64_LR | sp_and_pc | vg);
	put_sample(f, WORDS(0, abi, root, STACK, f, 2, 8, 0, 8));
	put_sample(f, WORDS(0, abi, g, STACK, f, 2, 24, 1, 1, htole64(root), 24));
	put_sample(f, WORDS(0, abi, g, STACK, f, 4, 40, 1, 1, 1, 1, htole64(root), 40));

	const char *stacks = read_stacks(0);

	assert_line(&stacks, "f root", PFA_STACK_COMPLETE);
	assert_line(&stacks, "f g root", PFA_STACK_COMPLETE);
	assert_line(&stacks, "f g root", PFA_STACK_COMPLETE);

	begin_recording(PERF_SAMPLE_STACK_USER, AARCH64_LR | sp_and_pc);
	put_sample(f, WORDS(0, abi, g, STACK, f, 24, 1, 1, htole64(root), 24));
	stacks = read_stacks(0);
	assert_line(&stacks, "f g", PFA_STACK_NO_REGISTER);

	begin_recording(0, AARCH64_LR | vg);
	put_sample(f, WORDS(3, PERF_CONTEXT_USER, f, root, abi, g, 2));
	stacks = read_stacks(0);
	assert_line(&stacks, "f g root", PFA_STACK_CHAIN_ENDED);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, each_stack_has_the_maps_of_its_own_time);
	tcase_add_test(tests, user_frames_are_unwound_below_the_kernel_chain);
	tcase_add_test(tests, another_architecture_keeps_the_sampled_address);
	tcase_add_test(tests, an_aarch64_chain_gains_the_caller_of_its_leaf);
	tcase_add_test(tests, sve_frames_are_as_large_as_the_sampled_vector_length_makes_them);
}
