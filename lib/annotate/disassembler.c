/* SPDX-License-Identifier: MIT */
#include "annotate/disassembler.h"

#if PFA_HAVE_DISASSEMBLE

#include "annotate/x86_length.h"

/* capstone 6 keeps the name CS_ARCH_ARM64 only on request. */
#define CAPSTONE_AARCH64_COMPAT_HEADER

#include <capstone.h>
#include <elf.h>
#include <stdio.h>

enum { AARCH64_INSTRUCTION_BYTES = 4, CAPSTONE_TABLES = 96 * 1024 };

struct disassembler {
	csh handle;
	cs_insn *instruction;
	uint16_t machine;
	char text[sizeof((cs_insn *)NULL)->mnemonic + sizeof((cs_insn *)NULL)->op_str];
};

static cs_err start_capstone(struct disassembler *disassembler)
{
	bool is_x86 = disassembler->machine != EM_AARCH64;
	cs_mode mode = !is_x86 ? CS_MODE_LITTLE_ENDIAN : disassembler->machine == EM_386 ? CS_MODE_32 : CS_MODE_64;
	cs_err status = cs_open(is_x86 ? CS_ARCH_X86 : CS_ARCH_ARM64, mode, &disassembler->handle);

	if (status == CS_ERR_OK)
		status = cs_option(disassembler->handle, CS_OPT_DETAIL, CS_OPT_ON);
	/* Not Intel's syntax: for that, capstone 4 sorts a global table without a lock. */
	if (status == CS_ERR_OK && is_x86)
		status = cs_option(disassembler->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	if (status != CS_ERR_OK)
		return status;
	disassembler->instruction = cs_malloc(disassembler->handle);
	return disassembler->instruction ? CS_ERR_OK : CS_ERR_MEM;
}

struct disassembler *disassembler_new(pfa_context *context, uint16_t machine)
{
	if (machine != EM_X86_64 && machine != EM_386 && machine != EM_AARCH64)
		return NULL;

	struct disassembler *disassembler = allocate(context, sizeof *disassembler);

	if (!disassembler)
		return NULL;
	disassembler->machine = machine;

	cs_err status = memory_has_room(context, CAPSTONE_TABLES) ? start_capstone(disassembler) : CS_ERR_MEM;

	if (status == CS_ERR_OK)
		return disassembler;
	context->exhausted |= status == CS_ERR_MEM;
	disassembler_free(disassembler);
	return NULL;
}

void disassembler_free(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	if (disassembler->instruction)
		cs_free(disassembler->instruction, 1);
	if (disassembler->handle)
		cs_close(&disassembler->handle);
	free(disassembler);
}

static void classify_x86(csh handle, const cs_insn *instruction, struct decoded_instruction *decoded)
{
	const cs_x86 *detail = &instruction->detail->x86;

	if (cs_insn_group(handle, instruction, CS_GRP_RET) || cs_insn_group(handle, instruction, CS_GRP_IRET))
		decoded->flags = PFA_INSTRUCTION_RETURN;
	else if (cs_insn_group(handle, instruction, CS_GRP_CALL))
		decoded->flags = PFA_INSTRUCTION_CALL;
	else if (cs_insn_group(handle, instruction, CS_GRP_JUMP) ||
		 cs_insn_group(handle, instruction, CS_GRP_BRANCH_RELATIVE))
		decoded->flags = PFA_INSTRUCTION_JUMP;
	if ((decoded->flags & (PFA_INSTRUCTION_CALL | PFA_INSTRUCTION_JUMP)) && detail->op_count == 1 &&
	    detail->operands[0].type == X86_OP_IMM)
		decoded->target = (uint64_t)detail->operands[0].imm;
}

/* The target of a branch whose distance, in instructions, is the signed field of `width` bits at bit `shift`. */
static uint64_t aarch64_target(const cs_insn *instruction, uint32_t word, unsigned shift, unsigned width)
{
	uint64_t sign = UINT64_C(1) << (width - 1), field = (word >> shift) & (2 * sign - 1);

	return instruction->address + AARCH64_INSTRUCTION_BYTES * ((field ^ sign) - sign);
}

/*
 * This reads the encoding, because each version of capstone groups the instructions and their aliases differently.
 * The branches to a register include those that authenticate it, such as retaa and blraa.
 */
static void classify_aarch64(const cs_insn *instruction, struct decoded_instruction *decoded)
{
	static const uint16_t by_operation[8] = {PFA_INSTRUCTION_JUMP, PFA_INSTRUCTION_CALL, PFA_INSTRUCTION_RETURN, 0,
						 PFA_INSTRUCTION_RETURN};
	const uint8_t *bytes = instruction->bytes;
	uint32_t word = bytes[0] | (uint32_t)bytes[1] << 8 | (uint32_t)bytes[2] << 16 | (uint32_t)bytes[3] << 24;

	if ((word & 0xfe000000) == 0xd6000000) { /* br, blr, ret, eret */
		decoded->flags = by_operation[(word >> 21) & 7];
	} else if ((word & 0x7c000000) == 0x14000000) { /* b, bl */
		decoded->flags = word >> 31 ? PFA_INSTRUCTION_CALL : PFA_INSTRUCTION_JUMP;
		decoded->target = aarch64_target(instruction, word, 0, 26);
	} else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) { /* b.cond, cbz, cbnz */
		decoded->flags = PFA_INSTRUCTION_JUMP;
		decoded->target = aarch64_target(instruction, word, 5, 19);
	} else if ((word & 0x7e000000) == 0x36000000) { /* tbz, tbnz */
		decoded->flags = PFA_INSTRUCTION_JUMP;
		decoded->target = aarch64_target(instruction, word, 5, 14);
	}
}

/* The size that the encoding alone gives, or 0. */
static size_t certain_size(uint16_t machine, const uint8_t *code, size_t size)
{
	if (machine == EM_AARCH64)
		return MIN(size, AARCH64_INSTRUCTION_BYTES);
	return x86_escaped_length(code, size, machine == EM_X86_64);
}

struct decoded_instruction disassembler_decode(struct disassembler *disassembler, const uint8_t *code, size_t size,
					       uint64_t address)
{
	cs_insn *instruction = disassembler->instruction;
	size_t certain = certain_size(disassembler->machine, code, size);

	/* capstone takes some newer vector instructions for others of another length. */
	if (!cs_disasm_iter(disassembler->handle, &code, &size, &address, instruction) ||
	    (certain && certain != instruction->size))
		return (struct decoded_instruction){.size = certain ? (uint16_t)certain : 1,
						    .flags = PFA_INSTRUCTION_UNDECODED};

	struct decoded_instruction decoded = {.text = disassembler->text, .size = instruction->size};

	snprintf(disassembler->text, sizeof disassembler->text, "%s%s%s", instruction->mnemonic,
		 instruction->op_str[0] ? " " : "", instruction->op_str);
	if (disassembler->machine == EM_AARCH64)
		classify_aarch64(instruction, &decoded);
	else
		classify_x86(disassembler->handle, instruction, &decoded);
	return decoded;
}

#else

struct disassembler *disassembler_new(pfa_context *context, uint16_t machine)
{
	(void)context, (void)machine;
	return NULL;
}

void disassembler_free(struct disassembler *disassembler)
{
	(void)disassembler;
}

struct decoded_instruction disassembler_decode(struct disassembler *disassembler, const uint8_t *code, size_t size,
					       uint64_t address)
{
	(void)disassembler, (void)code, (void)size, (void)address;
	return (struct decoded_instruction){.size = 1, .flags = PFA_INSTRUCTION_UNDECODED};
}

#endif
