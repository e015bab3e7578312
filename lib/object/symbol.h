/* SPDX-License-Identifier: MIT */
#ifndef PFA_OBJECT_SYMBOL_H
#define PFA_OBJECT_SYMBOL_H

#include "base/refcount.h"

#include <perfanalysis/symbol.h>

/*
 * Made at its first hit, and final from then on. It lives in its object's arena, so a pointer to it is good for as
 * long as the object is held. `refs` counts only pfa_symbol_get(), and holds the object while it is above zero.
 */
struct pfa_symbol {
	/* What each sample reads comes first, so that it mostly shares a line of the processor's cache. */
	struct place *representative; /* See place_of_function(). */
	const char *name;
	uint64_t id;
	bool interrupt_entry; /* In a kernel chain, the frame after this one was interrupted, not calling. */
	bool inlined;
	struct refcount refs;
	pfa_dso *dso;
	uint64_t address, size;
	const char *linkage_name;
	const char *signature; /* NULL until it is asked for. */
	uint64_t variant;      /* Tells apart generated functions that differ only in their source. */
};

/* Lends the object's one symbol with this range and name, and demangles it if it is new. NULL if memory ran out. */
pfa_symbol *symbol_intern(pfa_dso *dso, uint64_t address, uint64_t size, const char *linkage_name);
/* The same for the range, linkage name, variant and `inlined` of `key`. */
pfa_symbol *symbol_intern_like(pfa_dso *dso, const pfa_symbol *key);
/* The same for a function that is inlined somewhere in the object. */
pfa_symbol *symbol_intern_inlined(pfa_dso *dso, const char *linkage_name);

#endif
