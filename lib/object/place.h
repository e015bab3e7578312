/* SPDX-License-Identifier: MIT */
#ifndef PFA_OBJECT_PLACE_H
#define PFA_OBJECT_PLACE_H

#include "base/text.h"
#include "object/dso.h"
#include "object/symbol.h"

/* One level of the source position of an instruction. The object holds `file`. */
struct source_level {
	pfa_symbol *inlined; /* NULL in the last level, which is that of the place's own symbol. */
	struct text *file;   /* NULL if unknown. */
	uint32_t line, column, discriminator;
	uint32_t start_line; /* Of this level's function. */
};

/*
 * An interned (object, offset), which is what every address becomes, once, with the map of its time. It lives as
 * long as its object and caches what was worked out for it. NULL stands for an address outside every map.
 * Where names change over time, the symbol is part of the identity.
 */
struct place {
	pfa_dso *dso;
	uint64_t offset;
	pfa_symbol *symbol;
	struct place *function; /* See place_of_function(). */
	const struct source_level *levels;
	const struct unwind_rule *unwind_rule;
	bool symbol_known;
	bool fixed;	 /* Its symbol was given, not looked up, and tells it from others at this offset. */
	bool by_address; /* `offset` is an ELF address for which no file offset is known. */
	bool is_copy;	 /* It is not interned. It lives where its maker put it, and serves only for a name. */
};

/* Gives a new place the name that it has at `time`, if its object's names change. */
static inline void place_fix_name(struct place *place, uint64_t time)
{
	if (!dso_names_change(place->dso))
		return;
	place->symbol = dso_find_symbol(place->dso, place->offset, time);
	place->fixed = place->symbol_known = true;
}

/* NULL if memory ran out. */
struct place *place_intern(pfa_dso *dso, uint64_t offset, uint64_t time);

/* The place that equals `key`, of which only the object, offset and flags count, and the symbol if it is fixed. */
struct place *place_intern_like(const struct place *key);

/* Hints that place_intern_like() will follow. */
static inline void place_intern_soon(const struct place *key)
{
	table_prefetch(&key->dso->places, hash_number(key->offset));
}

/* Lends a file name for a level, which the object then holds. NULL if memory ran out. */
struct text *place_file_name(pfa_dso *dso, const char *name);

static inline pfa_symbol *place_symbol(struct place *place)
{
	if (UNLIKELY(!place->symbol_known)) {
		place->symbol = dso_find_symbol(place->dso, place->offset, 0);
		place->symbol_known = true;
	}
	return place->symbol;
}

/* place_symbol() for several places of loaded objects whose names never change, so that cache misses overlap. */
enum { MOST_SYMBOL_LOOKUPS = 64 };
void places_find_symbols(struct place *const *places, size_t count);

/* Where the result of place_of_function() is kept. `symbol` may be NULL. */
ALWAYS_INLINE struct place **representative_of(pfa_dso *dso, pfa_symbol *symbol)
{
	return UNPREDICTABLE(symbol) ? &symbol->representative : &dso->unnamed_representative;
}

struct place *place_find_function(struct place *place);

/* The one place that stands for all of its function, or for all that has no name in its object. */
ALWAYS_INLINE struct place *place_of_function(struct place *place)
{
	return LIKELY(place->function) ? place->function : place_find_function(place);
}

/* The same for a copy, which is interned only if it is the first in its function. NULL if memory ran out. */
static inline struct place *place_of_function_of_copy(struct place *copy)
{
	struct place *place = *representative_of(copy->dso, place_symbol(copy));

	return LIKELY(place) || !(place = place_intern_like(copy)) ? place : place_of_function(place);
}

/* The levels, innermost first, up to the one whose `inlined` is NULL. Never NULL. Opens the debug information. */
const struct source_level *place_levels(struct place *place);

#endif
