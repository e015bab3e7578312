/* SPDX-License-Identifier: MIT */
#ifndef PFA_BASE_COMPILER_H
#define PFA_BASE_COMPILER_H

#include <stddef.h>
#include <stdint.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define UNUSED __attribute__((unused))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* Asks for a conditional move in place of a branch that the processor would often guess wrongly. */
#define UNPREDICTABLE(condition) __builtin_expect_with_probability(!!(condition), 1, 0.5)
#define LENGTH_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define CACHE_LINE ((size_t)64)
#define KIB ((size_t)1024)
#define MIB (1024 * KIB)
#define NANOSECONDS_PER_SECOND UINT64_C(1000000000)
#define MILLISECOND (NANOSECONDS_PER_SECOND / 1000)

/* gcc takes a function that only prefetches to have no effect, and drops the calls. The empty `asm` prevents that. */
ALWAYS_INLINE void prefetch(const void *address)
{
	__builtin_prefetch(address);
	__asm__ volatile("");
}

/* The same for what will be read only once, so that it does not push tables out of the processor's cache. */
ALWAYS_INLINE void prefetch_passing(const void *address)
{
	__builtin_prefetch(address, 0, 0);
	__asm__ volatile("");
}

/* Sums of periods come from the input, so they stop at the top instead of wrapping. */
ALWAYS_INLINE uint64_t saturating_add(uint64_t a, uint64_t b)
{
	return a + b < a ? UINT64_MAX : a + b;
}

#endif
