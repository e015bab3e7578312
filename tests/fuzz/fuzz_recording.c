/* SPDX-License-Identifier: MIT */
/* A whole recording in memory, through to histograms and exports. */
#include "fuzz/fuzz.h"

void fuzz_one(struct specimen *specimen, const uint8_t *bytes, size_t size)
{
	struct findings findings;

	analyse_memory(bytes, size, &specimen->session, &findings, NULL);
}
