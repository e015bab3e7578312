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

ALWAYS_INLINE struct place *place_cache_find(struct place_cache *cache, pfa_maps *maps, uint64_t address, uint64_t time)
{
	uint64_t mixed = (address + (maps->generation << 40)) * UINT64_C(0x9e3779b97f4a7c15);
	struct place_cache_entry *entry = &cache->entries[mixed >> (64 - PLACE_CACHE_BITS)];

	if (LIKELY(entry->address == address && entry->generation == maps->generation))
		return entry->place;

	struct place *place = maps_place_of(maps, address, time);

	/* Generated code can get another name, or its first, while the maps stay the same. */
	if (!place || !maps->jit || !maps_find(maps, address)->can_hold_generated_code ||
	    !(maps->jit->names_change || place->dso->names_change))
		*entry = (struct place_cache_entry){maps->generation, address, place};
	return place;
}

#endif
