/* SPDX-License-Identifier: MIT */
#include "analysis/decay.h"

/* Unlike the hashes of tables, it is the same in every run. */
static uint64_t scramble(uint64_t number)
{
	number = (number ^ (number >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
	number = (number ^ (number >> 32)) * UINT64_C(0xd6e8feb86659fd93);
	return number ^ (number >> 32);
}

static uint64_t at_most(double value, uint64_t limit)
{
	return value < (double)limit ? (uint64_t)value : limit;
}

uint64_t scale_sum(uint64_t sum, double factor)
{
	return at_most((double)sum * factor + 0.5, sum);
}

double decay_count(const struct decay *decay, uint64_t identity, uint64_t *count)
{
	const double lot = (double)(scramble(scramble(identity) + decay->round) >> 32) * 0x1p-32;
	const uint64_t before = *count;

	*count = at_most((double)before * decay->factor + lot, before);
	return before > 0 ? (double)*count / (double)before : 0;
}
