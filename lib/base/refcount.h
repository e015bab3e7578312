/* SPDX-License-Identifier: MIT */
#ifndef PFA_BASE_REFCOUNT_H
#define PFA_BASE_REFCOUNT_H

#include "base/compiler.h"
#include "config.h"

#include <stdbool.h>

enum { REMEMBERED_TAKERS = 6 };

struct refcount {
	size_t count;
#if PFA_LEAK_CHECK
	struct refcount *next, *previous;
	const char *type;
	/* The maker, then a ring of the latest callers that took a reference. */
	const void *takers[REMEMBERED_TAKERS];
	size_t takes;
#endif
};

#if PFA_LEAK_CHECK
void leak_check_add(struct refcount *refs, const char *type, const void *maker);
void leak_check_remove(struct refcount *refs);
#endif

/* Starts at one reference. `type` is a static name for the leak report. */
ALWAYS_INLINE void refcount_init(struct refcount *refs, const char *type)
{
	refs->count = 1;
#if PFA_LEAK_CHECK
	leak_check_add(refs, type, __builtin_return_address(0));
#else
	(void)type;
#endif
}

ALWAYS_INLINE void refcount_take(struct refcount *refs)
{
	refs->count++;
#if PFA_LEAK_CHECK
	refs->takers[1 + refs->takes++ % (REMEMBERED_TAKERS - 1)] = __builtin_return_address(0);
#endif
}

/* True if that was the last reference. */
ALWAYS_INLINE bool refcount_drop(struct refcount *refs)
{
	if (--refs->count > 0)
		return false;
#if PFA_LEAK_CHECK
	leak_check_remove(refs);
#endif
	return true;
}

#endif
