/* SPDX-License-Identifier: MIT */
/*
 * Uses the unwinder and the stitcher without a session, on x86-64 code. It takes a program and the file offsets of two
 * functions in it, and makes up the moment at which the first has just been called by the second.
 */
#include <elf.h>
#include <endian.h>
#include <perfanalysis/perfanalysis.h>
#include <stdio.h>
#include <stdlib.h>

enum { LOAD_ADDRESS = 0x10000000, MAPPED_BYTES = 0x40000000, STACK_POINTER = 0x7000, SP_AND_IP = 0x180 };

static pfa_status print_stack(pfa_stack *stack, pfa_error *error)
{
	size_t count;
	pfa_status status = pfa_stack_resolve(stack, 0, &count, error);

	for (size_t i = 0; i < count; i++) {
		char name[200];

		pfa_text_escape(pfa_symbol_name(pfa_stack_frame(stack, i)->symbol), 0, name, sizeof name);
		printf("%s%s", *name ? name : "[unknown]", i + 1 < count ? " < " : "\n");
	}
	return status;
}

/** [unwind] */
static int unwind(pfa_context *context, pfa_maps *maps, uint64_t ip, uint64_t return_address, pfa_error *error)
{
	const uint64_t registers[] = {STACK_POINTER, ip};
	const uint64_t top_of_stack = htole64(return_address); /* In the byte order of x86-64. */
	const pfa_unwind_input input = {.size = sizeof input,
					.machine = EM_X86_64,
					.register_mask = SP_AND_IP,
					.registers = registers,
					.stack = (const uint8_t *)&top_of_stack,
					.stack_size = sizeof top_of_stack};
	pfa_unwinder *unwinder = NULL;
	pfa_stack *stack;
	int failed = pfa_unwinder_new(context, &unwinder, error) ||
		     pfa_unwinder_unwind(unwinder, maps, &input, &stack, error) || print_stack(stack, error);

	pfa_unwinder_put(unwinder);
	return failed;
}
/** [unwind] */

/** [stitch] */
static int stitch(pfa_context *context, pfa_maps *maps, uint64_t ip, uint64_t call, pfa_error *error)
{
	const uint64_t entry[] = {call, ip, 0};
	const pfa_ring_sample ring = {.size = sizeof ring,
				      .thread = 1,
				      .ip = ip,
				      .ring_index = 5,
				      .entries = entry,
				      .entry_count = 1,
				      .ring_depth = 32};
	pfa_stitcher *stitcher = NULL;
	pfa_stack *stack;
	int failed = pfa_stitcher_new(context, NULL, &stitcher, error) ||
		     pfa_stitcher_stitch(stitcher, maps, &ring, &stack, error) || print_stack(stack, error);

	pfa_stitcher_put(stitcher);
	return failed;
}
/** [stitch] */

int main(int argc, char **argv)
{
	if (argc != 4) {
		fputs("usage: own_stacks PROGRAM CALLEE-OFFSET CALLER-OFFSET\n", stderr);
		return 2;
	}

	const uint64_t ip = LOAD_ADDRESS + strtoull(argv[2], NULL, 16),
		       call = LOAD_ADDRESS + strtoull(argv[3], NULL, 16);
	pfa_error error = {.size = sizeof error};
	pfa_context *context = NULL;
	pfa_dso *dso = NULL;
	pfa_maps *maps = NULL;
	/** [maps] */
	int failed = pfa_context_new(NULL, &context, &error) || pfa_dso_open(context, argv[1], NULL, 0, &dso, &error) ||
		     pfa_maps_new(context, &maps, &error) ||
		     pfa_maps_add(maps, LOAD_ADDRESS, LOAD_ADDRESS + MAPPED_BYTES, 0, dso, &error);
	/** [maps] */

	failed = failed || unwind(context, maps, ip, call + 1, &error) || stitch(context, maps, ip, call, &error);
	if (failed)
		fprintf(stderr, "%s\n", error.message);
	pfa_maps_put(maps);
	pfa_dso_put(dso);
	pfa_context_put(context);
	return failed;
}
