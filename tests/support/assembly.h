/* SPDX-License-Identifier: MIT */
#ifndef PFA_TESTS_SUPPORT_ASSEMBLY_H
#define PFA_TESTS_SUPPORT_ASSEMBLY_H

#include "support/harness.h"

enum { CODE_ADDRESS = 0x400000 };

/*
 * Links EM_X86_64 or EM_AARCH64 code into "code.so", whose file offsets equal its addresses, or skips the test.
 * `function NAME` starts a function. One is always there: `root`, which has no caller and a label `in_root`.
 */
void assemble(uint32_t machine, const char *code);

/* The address of a function or label, with the file mapped at CODE_ADDRESS. */
uint64_t at(const char *label);

/* Code for a function `f` with these CFI directives. */
const char *with_rules(const char *directives);

#endif
