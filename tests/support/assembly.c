/* SPDX-License-Identifier: MIT */
#include "support/assembly.h"

#include <elf.h>
#include <stdlib.h>

void assemble(uint32_t machine, const char *code)
{
	bool is_arm = machine == EM_AARCH64;

	skip_without_program("clang");
	skip_without_program("ld.lld");
	skip_without_program("llvm-objcopy");
	write_text("code.s", format(".macro function name\n.globl \\name\n.type \\name, %%function\n\\name:\n.endm\n"
				    "function root\n.cfi_startproc\n.cfi_undefined %s\nnop\nnop\nin_root: nop\n"
				    ".cfi_endproc\n%s\n",
				    is_arm ? "x30" : "%rip", code));
	shell("clang --target=%s-linux-gnu -nostdlib -shared -fuse-ld=lld "
	      "-Wl,-z,separate-loadable-segments,-z,max-page-size=4096 code.s -o labels.so && "
	      "llvm-objcopy --discard-all labels.so code.so",
	      is_arm ? "aarch64" : "x86_64");
}

uint64_t at(const char *label)
{
	return CODE_ADDRESS + strtoull(shell("nm labels.so | grep ' %s$'", label), NULL, 16);
}

const char *with_rules(const char *directives)
{
	return format("function f\n.cfi_startproc\n%s\nnop\nnop\n.cfi_endproc\n", directives);
}
