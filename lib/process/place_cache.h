/* SPDX-License-Identifier: MIT */
#ifndef PFA_PROCESS_PLACE_CACHE_H
#define PFA_PROCESS_PLACE_CACHE_H

#include "process/maps.h"

enum { PLACE_CACHE_BITS = 14 };

/* Remembers maps_place_of(). It holds no references: an entry of a generation that is gone can never match. */
struct place_cache {
	struct place_cache_entry {
		uint64_t generation, address;
		struct place *place;
	} entries[1 << PLACE_CACHE_BITS];
};

ALWAYS_INLINE struct place_cache_entry *place_cache_entry(struct place_cache *cache, uint64_t generation,
							  uint64_t address)
{
	uint64_t mixed = (address + (generation << 40)) * UINT64_C(0x9e3779b97f4a7c15);

	return &cache->entries[mixed >> (64 - PLACE_CACHE_BITS)];
}

ALWAYS_INLINE void place_cache_prefetch(struct place_cache *cache, const pfa_maps *maps, uint64_t address,
					bool by_function)
{
	__builtin_prefetch(place_cache_entry(cache, 2 * maps->generation + by_function, address));
}

/* Generated code can get another name, or its first, while the maps stay the same. */
static inline bool place_is_lasting(pfa_maps *maps, uint64_t address, const struct place *place)
{
	return !maps->jit || !maps_find(maps, address)->can_hold_generated_code ||
	       !(maps->jit->names_change || place->dso->names_change);
}

struct place *place_cache_fill(struct place_cache_entry *entry, uint64_t generation, pfa_maps *maps, uint64_t address,
			       uint64_t time, bool by_function);

/* With `by_function` it is the place that stands for the address's function, as maps_function_of() gives it. */
ALWAYS_INLINE struct place *place_cache_find(struct place_cache *cache, pfa_maps *maps, uint64_t address, uint64_t time,
					     bool by_function)
{
	const uint64_t generation = 2 * maps->generation + by_function;
	struct place_cache_entry *entry = place_cache_entry(cache, generation, address);

	if (LIKELY(entry->address == address && entry->generation == generation))
		return entry->place;

	return place_cache_fill(entry, generation, maps, address, time, by_function);
}

#endif
