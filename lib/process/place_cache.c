/* SPDX-License-Identifier: MIT */
#include "process/place_cache.h"

struct place *place_cache_fill(struct place_cache_entry *entry, uint64_t generation, pfa_maps *maps, uint64_t address,
			       uint64_t time, bool by_function)
{
	struct place *place = by_function ? maps_function_of(maps, address, time) : maps_place_of(maps, address, time);

	/* Addresses in no map are mostly the noise at the end of a broken chain, and would crowd the others out. */
	if (place && place_is_lasting(maps, address, place))
		*entry = (struct place_cache_entry){generation, address, place};
	return place;
}
