/* SPDX-License-Identifier: MIT */
#include "annotate/disassembler.h"
#include "annotate/x86_length.h"
#include "support/harness.h"

#include <elf.h>
#include <endian.h>
#include <inttypes.h>

struct encoding {
	const char *bytes;
	size_t size;
};

#define ENCODING(literal)                                                                                              \
	{                                                                                                              \
		literal, sizeof(literal) - 1                                                                           \
	}

static const struct encoding escaped[] = {
	ENCODING("\x0f\x05"),					  /* syscall */
	ENCODING("\xf3\x48\x0f\x1e\xc8"),			  /* rdsspq %rax */
	ENCODING("\x0f\xba\x25\x01\x02\x03\x04\x07"),		  /* btl $7, x(%rip) */
	ENCODING("\x66\x0f\x38\xcf\x04\x25\x01\x02\x03\x04"),	  /* gf2p8mulb x, %xmm0 */
	ENCODING("\x66\x0f\x3a\xce\x44\x24\x08\x01"),		  /* gf2p8affineqb $1, 8(%rsp), %xmm0 */
	ENCODING("\xc5\xf8\x77"),				  /* vzeroupper */
	ENCODING("\xc5\xfb\x93\xc0"),				  /* kmovd %k0, %eax */
	ENCODING("\xc4\xe2\x73\x5e\xc2"),			  /* tdpbssd %tmm1, %tmm2, %tmm0 */
	ENCODING("\x62\xf3\x7d\x20\x3f\x87\x01\x02\x03\x04\x00"), /* vpcmpeqb x(%rdi), %ymm16, %k0 */
	ENCODING("\x62\xf1\x7c\x48\x78\xc1"),			  /* vcvttps2udq %zmm1, %zmm0 */
	ENCODING("\x62\xf5\x74\x48\x58\xc2"),			  /* vaddph %zmm2, %zmm1, %zmm0 */
	ENCODING("\x8f\xe8\x78\xc2\xc1\x05"),			  /* vprotd $5, %xmm1, %xmm0 */
	ENCODING("\x8f\xea\x78\x10\xc1\x01\x02\x03\x04"),	  /* bextr $x, %ecx, %eax */
};

START_TEST(escaped_x86_instructions_have_a_length_without_being_known)
{
	uint8_t code[32] = {0};
	size_t size = escaped[_i].size;

	memcpy(code, escaped[_i].bytes, size);
	ck_assert_uint_eq(x86_escaped_length(code, sizeof code, true), size);
	ck_assert_uint_eq(x86_escaped_length(code, size, true), size);
	ck_assert_uint_eq(x86_escaped_length(code, size - 1, true), 0);
}

START_TEST(other_x86_instructions_are_left_to_the_disassembler)
{
	ck_assert_uint_eq(x86_escaped_length((const uint8_t *)"\x48\x89\xe5", 3, true), 0);
	ck_assert_uint_eq(x86_escaped_length((const uint8_t *)"\x8f\xc0\x90\x90\x90", 5, true), 0);
	/* In 32-bit code this is lds, and the next has a 16-bit address. */
	ck_assert_uint_eq(x86_escaped_length((const uint8_t *)"\xc5\x00\x90\x90\x90", 5, false), 0);
	ck_assert_uint_eq(x86_escaped_length((const uint8_t *)"\x67\x0f\x10\x06\x01\x02\x90", 7, false), 6);
}

static const struct {
	struct encoding code;
	const char *text;
	uint64_t target;
	uint16_t machine, flags;
} known[] = {
	{ENCODING("\x48\x89\xe5"), "movq %rsp, %rbp", 0, EM_X86_64, 0},
	{ENCODING("\x75\xfb"), "jne 0xffd", 0xffd, EM_X86_64, PFA_INSTRUCTION_JUMP},
	{ENCODING("\xe2\xfe"), "loop 0x1000", 0x1000, EM_X86_64, PFA_INSTRUCTION_JUMP},
	{ENCODING("\xe8\x10\x00\x00\x00"), "callq 0x1015", 0x1015, EM_X86_64, PFA_INSTRUCTION_CALL},
	{ENCODING("\xff\xd0"), "callq *%rax", 0, EM_X86_64, PFA_INSTRUCTION_CALL},
	{ENCODING("\xc2\x08\x00"), "retq $8", 0, EM_X86_64, PFA_INSTRUCTION_RETURN},
	{ENCODING("\x40"), "incl %eax", 0, EM_386, 0},
	{ENCODING("\x00\x04\x00\x91"), "add x0, x0, #1", 0, EM_AARCH64, 0},
	{ENCODING("\x04\x00\x00\x94"), "bl #0x1010", 0x1010, EM_AARCH64, PFA_INSTRUCTION_CALL},
	{ENCODING("\x40\x00\x18\x36"), "tbz w0, #3, #0x1008", 0x1008, EM_AARCH64, PFA_INSTRUCTION_JUMP},
	{ENCODING("\xc0\x03\x5f\xd6"), "ret", 0, EM_AARCH64, PFA_INSTRUCTION_RETURN},
	{ENCODING("\xff\xff\xff\xff"), NULL, 0, EM_AARCH64, PFA_INSTRUCTION_UNDECODED},
	{ENCODING("\x06"), NULL, 0, EM_X86_64, PFA_INSTRUCTION_UNDECODED},
};

static struct disassembler *open_disassembler(uint16_t machine)
{
	static pfa_context context;

	skip_without_feature(PFA_FEATURE_DISASSEMBLE);
	return disassembler_new(&context, machine);
}

START_TEST(instructions_get_text_kind_and_target)
{
	struct disassembler *disassembler = open_disassembler(known[_i].machine);
	struct decoded_instruction decoded =
		disassembler_decode(disassembler, (const uint8_t *)known[_i].code.bytes, known[_i].code.size, 0x1000);

	ck_assert_pstr_eq(decoded.text, known[_i].text);
	ck_assert_uint_eq(decoded.size, known[_i].code.size);
	ck_assert_uint_eq(decoded.flags, known[_i].flags);
	ck_assert_uint_eq(decoded.target, known[_i].target);
	disassembler_free(disassembler);
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (*prefixes && strncmp(text, *prefixes, strlen(*prefixes)) != 0)
		prefixes++;
	return *prefixes != NULL;
}

/* Where capstone decodes a word, the kind and the target must agree with its text. */
START_TEST(aarch64_branches_are_those_that_the_text_names)
{
	static const uint32_t by_register[] = {0xd61f0020, 0xd63f0020, 0xd65f03c0, 0xd69f03e0, 0xd6bf03e0,
					       0xd65f0bff, 0xd65f0fff, 0xd71f0822, 0xd73f0822, 0xd63f083f};
	struct disassembler *disassembler = open_disassembler(EM_AARCH64);
	uint64_t random = 1;
	size_t targets = 0;

	for (size_t round = 0; round < 20000; round++) {
		uint32_t word = round < LENGTH_OF(by_register) ? by_register[round] : (uint32_t)next_random(&random);
		uint32_t code = htole32(word);
		struct decoded_instruction decoded =
			disassembler_decode(disassembler, (const uint8_t *)&code, sizeof code, 0x10000000);

		if (!decoded.text)
			continue;

		bool is_direct = starts_with_any(decoded.text, (const char *[]){"b ", "b.", "bc.", "bl ", "cbz ",
										"cbnz ", "tbz ", "tbnz ", NULL});
		uint16_t flags = 0;

		if (starts_with_any(decoded.text, (const char *[]){"ret", "eret", NULL}))
			flags = PFA_INSTRUCTION_RETURN;
		else if (starts_with_any(decoded.text, (const char *[]){"bl ", "blr", NULL}))
			flags = PFA_INSTRUCTION_CALL;
		else if (is_direct || starts_with_any(decoded.text, (const char *[]){"br ", "bra", NULL}))
			flags = PFA_INSTRUCTION_JUMP;
		if (decoded.flags != flags ||
		    decoded.target != (is_direct ? strtoull(strrchr(decoded.text, 'x') + 1, NULL, 16) : 0))
			ck_abort_msg("%s has flags %u and target %" PRIx64, decoded.text, decoded.flags,
				     decoded.target);
		targets += is_direct;
	}
	ck_assert_uint_gt(targets, 500);
	disassembler_free(disassembler);
}

START_TEST(random_bytes_always_make_progress_within_bounds)
{
	static const uint16_t machines[] = {EM_X86_64, EM_386, EM_AARCH64};
	static const uint8_t escapes[] = {0x0f, 0x62, 0xc4, 0xc5, 0x8f, 0x66};
	struct disassembler *disassembler = open_disassembler(machines[_i]);
	uint64_t random = 1;

	for (int round = 0; round < 20000; round++) {
		size_t size = 1 + random_below(&random, 20);
		uint8_t *code = malloc(size);

		for (size_t i = 0; i < size; i++)
			code[i] = (uint8_t)next_random(&random);
		code[0] = round % 2 ? escapes[code[0] % sizeof escapes] : code[0];

		size_t length = disassembler_decode(disassembler, code, size, 0).size;

		if (length < 1 || length > size)
			ck_abort_msg("round %d: %zu bytes of %zu", round, length, size);
		free(code);
	}
	disassembler_free(disassembler);
}

START_TEST(other_architectures_have_no_disassembler)
{
	ck_assert_ptr_null(open_disassembler(EM_RISCV));
}

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, escaped_x86_instructions_have_a_length_without_being_known, 0, LENGTH_OF(escaped));
	tcase_add_test(tests, other_x86_instructions_are_left_to_the_disassembler);
	tcase_add_loop_test(tests, instructions_get_text_kind_and_target, 0, LENGTH_OF(known));
	tcase_add_test(tests, aarch64_branches_are_those_that_the_text_names);
	tcase_add_loop_test(tests, random_bytes_always_make_progress_within_bounds, 0, 3);
	tcase_add_test(tests, other_architectures_have_no_disassembler);
}
