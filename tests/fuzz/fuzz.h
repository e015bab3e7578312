/* SPDX-License-Identifier: MIT */
#ifndef PFA_TESTS_FUZZ_FUZZ_H
#define PFA_TESTS_FUZZ_FUZZ_H

#include "base/cursor.h"
#include "support/analysis.h"
#include "support/specimen.h"

/* Each harness defines this. It must return with nothing held. */
void fuzz_one(struct specimen *specimen, const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* Analyses the specimen's own recording, for harnesses that change one of its files. */
void analyse_specimen(const struct specimen *specimen);

/* Maps with the specimen's object at SPECIMEN_BASE, or without if it cannot be opened. */
pfa_maps *map_specimen(const struct specimen *specimen, pfa_context **context);

enum { FUZZ_REGISTERS = 33, FUZZ_STACK_SIZE = 256, FUZZ_RING_DEPTH = 8 };

#endif
