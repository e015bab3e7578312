/* SPDX-License-Identifier: MIT */
/* The library runs call frame instructions itself. This compares the result with libdw's at every row of real files. */
#include "cfi/frame_file.h"
#include "support/harness.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

static const struct {
	const char *compiler, *library;
} libraries[] = {
	{"gcc", "libc.so.6"},
	{"g++", "libstdc++.so.6"},
	{"aarch64-linux-gnu-gcc", "libc.so.6"},
	{"i686-linux-gnu-gcc", "libc.so.6"},
};

/* libdw decodes an expression and we keep its bytes, so each operation must be found at its offset in those. */
static bool is_same_expression(const struct recovery *ours, const Dwarf_Op *operations, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (operations[i].offset >= ours->expression_size ||
		    ours->expression[operations[i].offset] != operations[i].atom)
			return false;
	}
	return count > 0;
}

static bool is_same_cfa(const struct recovery *ours, Dwarf_Frame *frame)
{
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_frame_cfa(frame, &operations, &count) != 0)
		return false;
	if (ours->kind == RECOVER_EXPRESSION)
		return is_same_expression(ours, operations, count);
	return ours->kind == RECOVER_REGISTER && count == 1 && operations->atom == DW_OP_bregx &&
	       operations->number == ours->source && (int64_t)operations->number2 == ours->offset;
}

/* libdw says "the CFA", then "plus a number" unless that is 0, then "as a value" unless it means the memory there. */
static bool is_same_offset(const struct recovery *ours, const Dwarf_Op *operations, size_t count)
{
	const bool is_value = ours->kind == RECOVER_CFA;

	if (count != 1U + (ours->offset != 0) + is_value || operations[0].atom != DW_OP_call_frame_cfa ||
	    (is_value && operations[count - 1].atom != DW_OP_stack_value))
		return false;
	return ours->offset == 0 ||
	       (operations[1].atom == DW_OP_plus_uconst && (int64_t)operations[1].number == ours->offset);
}

static bool is_same_register(const struct recovery *ours, Dwarf_Frame *frame, int number, int stack_pointer)
{
	Dwarf_Op room[3], *operations;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &operations, &count) != 0)
		return false;
	switch ((enum recovery_kind)ours->kind) {
	case RECOVER_UNCHANGED:
		/* For a register without a rule libdw has the ABI's: kept, lost, or the CFA for the stack pointer. */
		return count == 0 || (number == stack_pointer &&
				      is_same_offset(&(struct recovery){.kind = RECOVER_CFA}, operations, count));
	case RECOVER_UNDEFINED:
		return count == 0 && operations;
	case RECOVER_AT_CFA:
	case RECOVER_CFA:
		return is_same_offset(ours, operations, count);
	case RECOVER_REGISTER:
		return count == 1 && operations->atom == DW_OP_regx &&
		       MIN(operations->number, UNWIND_REGISTERS) == ours->source;
	case RECOVER_AT_EXPRESSION:
	case RECOVER_EXPRESSION:
		break;
	}

	const bool is_value = ours->kind == RECOVER_EXPRESSION;

	return count > 1U + is_value && (operations[count - 1].atom == DW_OP_stack_value) == is_value &&
	       is_same_expression(ours, operations + 1, count - 1 - is_value);
}

static void compare_row(const struct frame_table *table, Dwarf_Frame *frame, uint64_t address, uint16_t machine)
{
	const int stack_pointer = machine == EM_AARCH64 ? DWARF_AARCH64_SP
				  : machine == EM_386	? DWARF_I386_SP
							: DWARF_X86_64_SP;
	struct unwind_row row = {0};
	bool is_signal_frame;
	const int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);

	frame_table_find(table, address, &row);
	if (row.return_register != return_register || !is_same_cfa(&row.cfa, frame) ||
	    (row.kind != RULE_OUTERMOST && row.kind != (is_signal_frame ? RULE_SIGNAL_FRAME : RULE_EXACT)))
		ck_abort_msg("the frame differs at %#jx", (uintmax_t)address);
	for (int number = 0; number < UNWIND_REGISTERS; number++) {
		if (!is_same_register(&row.registers[number], frame, number, stack_pointer))
			ck_abort_msg("register %d differs at %#jx", number, (uintmax_t)address);
	}
}

START_TEST(every_row_is_libdws)
{
	skip_without_program(libraries[_i].compiler);

	const char *path = shell("%s -print-file-name=%s | tr -d '\\n'", libraries[_i].compiler, libraries[_i].library);
	size_t size, rows = 0;
	const uint8_t *bytes = read_file(path, &size);
	struct frame_file frames = {0};
	struct elf_file reference;
	GElf_Ehdr header;

	ck_assert_ptr_null(
		elf_file_begin(&frames.file, (struct input){.descriptor = -1, .bytes = bytes, .size = size}));
	ck_assert_ptr_null(elf_file_begin(&reference, frames.file.input));
	ck_assert_ptr_nonnull(gelf_getehdr(frames.file.elf, &header));
	frame_file_load(&frames, true);

	Dwarf_CFI *cfi = dwarf_getcfi_elf(reference.elf);
	const struct span code = code_span(&reference);

	for (Dwarf_Addr address = code.start, end; address < code.end; address = end) {
		struct unwind_row row = {0};
		Dwarf_Frame *frame;

		end = address + 1;
		if (dwarf_cfi_addrframe(cfi, address, &frame) != 0) {
			frame_table_find(&frames.table, address, &row);
			if (row.kind != RULE_NONE)
				ck_abort_msg("only we have a rule at %#jx", (uintmax_t)address);
			continue;
		}
		dwarf_frame_info(frame, NULL, &end, NULL);
		compare_row(&frames.table, frame, address, header.e_machine);
		compare_row(&frames.table, frame, end - 1, header.e_machine);
		free(frame);
		rows++;
	}
	ck_assert_uint_gt(rows, 10000);
	dwarf_cfi_end(cfi);
	frame_file_exit(&frames);
	elf_file_close(&reference);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, every_row_is_libdws, 0, LENGTH_OF(libraries));
}
