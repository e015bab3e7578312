/* SPDX-License-Identifier: MIT */
/* A choice of machine, registers and stack bytes, then the ELF file whose call frame information unwinds them. */
#include "fuzz/fuzz.h"

#include <elf.h>

void fuzz_one(struct specimen *specimen, const uint8_t *bytes, size_t size)
{
	static const struct {
		uint32_t machine;
		uint64_t mask;
		size_t instruction_pointer;
	} machines[] = {{EM_X86_64, 0xffffff, 8}, {EM_AARCH64, 0x1ffffffff, 32}, {EM_386, 0xffff, 8}};
	struct cursor input = cursor_over(bytes, size, false);
	const size_t choice = (size_t)(cursor_u64(&input) % LENGTH_OF(machines));
	uint64_t registers[FUZZ_REGISTERS];
	struct findings findings = {0};
	pfa_unwinder *unwinder;
	pfa_context *context;
	pfa_stack *stack;

	for (size_t i = 0; i < LENGTH_OF(registers); i++)
		registers[i] = cursor_u64(&input);

	const pfa_unwind_input thread = {
		sizeof thread,	 machines[choice].mask,	   0, registers, cursor_bytes(&input, FUZZ_STACK_SIZE),
		FUZZ_STACK_SIZE, machines[choice].machine, 0};

	if (input.overrun)
		return;
	specimen_replace_file(specimen, PFA_FILE_OBJECT, input.next, cursor_left(&input));

	pfa_maps *maps = map_specimen(specimen, &context);

	if (pfa_unwinder_new(context, &unwinder, NULL) != PFA_OK)
		abort();
	for (int i = 0; i < 64; i++, registers[machines[choice].instruction_pointer] += 0x14) {
		if (pfa_unwinder_unwind(unwinder, maps, &thread, &stack, NULL) != PFA_OK)
			abort();
		note_stack(&findings, stack, NULL);
	}
	pfa_unwinder_put(unwinder);
	pfa_maps_put(maps);
	pfa_context_put(context);
}
