/* SPDX-License-Identifier: MIT */
#ifndef PFA_COUNTS_WEIGHT_H
#define PFA_COUNTS_WEIGHT_H

#include "base/compiler.h"

/* A number of samples, and the sum of their periods. */
struct weight {
	uint64_t samples, period;
};

ALWAYS_INLINE void weight_add(struct weight *sum, struct weight more)
{
	sum->samples = saturating_add(sum->samples, more.samples);
	sum->period = saturating_add(sum->period, more.period);
}

#endif
