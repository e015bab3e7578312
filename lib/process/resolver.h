/* SPDX-License-Identifier: MIT */
#ifndef PFA_PROCESS_RESOLVER_H
#define PFA_PROCESS_RESOLVER_H

#include "process/maps.h"

/*
 * The one way from an address to a place. resolve_cached() remembers addresses, as those of calls and branches repeat.
 * Many sampled addresses do not, so they are resolved in batches, in which the misses in the processor's cache
 * overlap. `time` only matters for generated code.
 */

/* How finely addresses are told apart. Below BY_ADDRESS one place stands for many, so that few are interned. */
enum precision { BY_NOTHING, BY_OBJECT, BY_FUNCTION, BY_ADDRESS };

/* Whether an address can get another name, or its first, while its maps stay the same. Only generated code can. */
static inline bool name_can_change(pfa_maps *maps, uint64_t address)
{
	const pfa_map *map = UNLIKELY(maps->jit) ? maps_find(maps, address) : NULL;

	return map && map->can_hold_generated_code && (dso_names_change(maps->jit) || dso_names_change(map->dso));
}

/* Fills in a place that is not interned. Its object is NULL outside every map. It loads no symbol table. */
void resolve(pfa_maps *maps, uint64_t address, uint64_t time, struct place *place);

enum { LARGEST_BATCH = MOST_SYMBOL_LOOKUPS };

struct lookup {
	pfa_maps *maps; /* Neither this nor `map` is held, so both are good only until the next pull. */
	uint64_t address;
	pfa_map *map;
	uint64_t generation; /* Of the maps that `place` is good for, at any time. 0 if the lookup was passed over. */
	struct place place;
};

/*
 * resolve() for the `maps` and `address` of each lookup, with its symbol if the object is loaded. It reads no file
 * and passes over names that can change, so it may be run on addresses that nobody will ask for.
 */
void resolve_batch(struct lookup *lookups, size_t count);

/* The interned place that stands for a resolved one. NULL outside every map, with BY_NOTHING, or out of memory. */
ALWAYS_INLINE struct place *resolved_place(struct place *resolved, enum precision precision)
{
	if (!resolved->dso || precision == BY_NOTHING)
		return NULL;
	if (precision == BY_FUNCTION)
		return place_of_function_of_copy(resolved);
	return place_intern_like(precision == BY_ADDRESS ? resolved : &(struct place){.dso = resolved->dso});
}

enum { PLACE_CACHE_BITS = 13 };

/* It holds no references: an entry of a generation that is gone can never match. A zeroed one is empty. */
struct place_cache {
	struct place_cache_entry {
		uint64_t key;
		struct place *place;
	} entries[1 << PLACE_CACHE_BITS];
	struct lookup lookups[LARGEST_BATCH]; /* For resolve_cached_batch(). The demangler needs most of the stack. */
};

/* An address plus this is its key. It is seeded, so keys of different maps meet once in 2^64, whatever the input. */
ALWAYS_INLINE uint64_t place_cache_salt(const pfa_maps *maps, enum precision precision)
{
	return maps->salt * (2 * (uint64_t)precision + 1);
}

ALWAYS_INLINE struct place_cache_entry *place_cache_entry(struct place_cache *cache, uint64_t key)
{
	return &cache->entries[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - PLACE_CACHE_BITS)];
}

struct place *place_cache_fill(struct place_cache_entry *entry, pfa_maps *maps, uint64_t address, uint64_t time,
			       enum precision precision);

/* resolve_cached() for a loop that has worked out the salt once. */
ALWAYS_INLINE struct place *resolve_salted(struct place_cache *cache, uint64_t salt, pfa_maps *maps, uint64_t address,
					   uint64_t time, enum precision precision)
{
	struct place_cache_entry *entry = place_cache_entry(cache, salt + address);

	if (LIKELY(entry->key == salt + address))
		return entry->place;
	return place_cache_fill(entry, maps, address, time, precision);
}

/* Lends what resolved_place() would give. */
ALWAYS_INLINE struct place *resolve_cached(struct place_cache *cache, pfa_maps *maps, uint64_t address, uint64_t time,
					   enum precision precision)
{
	return resolve_salted(cache, place_cache_salt(maps, precision), maps, address, time, precision);
}

/* Two hints that resolve_cached() will follow. The second reads what the first has fetched, and fetches more. */
ALWAYS_INLINE void resolve_cached_soon(struct place_cache *cache, pfa_maps *maps, uint64_t address,
				       enum precision precision)
{
	prefetch(place_cache_entry(cache, place_cache_salt(maps, precision) + address));
}

ALWAYS_INLINE void resolve_cached_next(struct place_cache *cache, pfa_maps *maps, uint64_t address,
				       enum precision precision)
{
	const uint64_t key = place_cache_salt(maps, precision) + address;
	const struct place_cache_entry *entry = place_cache_entry(cache, key);
	const pfa_map *map;

	if (LIKELY(entry->key == key) && entry->place) {
		prefetch(&entry->place->function);
		prefetch(&entry->place->unwind_rule);
	} else if ((map = maps_find(maps, address))) {
		place_intern_soon(&(struct place){.dso = map->dso, .offset = address - map->start + map->offset});
	}
}

/* What the cache has for an address, or NULL. It changes nothing, and so serves for guesses. */
ALWAYS_INLINE const struct place *place_cache_peek(struct place_cache *cache, uint64_t salt, uint64_t address)
{
	const struct place_cache_entry *entry = place_cache_entry(cache, salt + address);

	return entry->key == salt + address ? entry->place : NULL;
}

struct timed_address {
	pfa_maps *maps;
	uint64_t address, time;
};

/* resolve_cached() for up to LARGEST_BATCH addresses. Those that the cache lacks are resolved together. */
void resolve_cached_batch(struct place_cache *cache, const struct timed_address *addresses, size_t count,
			  enum precision precision, struct place **places);

/* Fills a caller's location. `maps` is NULL where the address belongs to no known address space. */
pfa_status location_fill(pfa_location *location, pfa_maps *maps, uint64_t address, uint64_t time, pfa_error *error);

#endif
