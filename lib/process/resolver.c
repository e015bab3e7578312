/* SPDX-License-Identifier: MIT */
#include "process/resolver.h"

/* The place of an address in `map`, which may be NULL, as if that held no generated code. */
ALWAYS_INLINE void place_in_map(const pfa_map *map, uint64_t address, struct place *place)
{
	*place = (struct place){.is_copy = true};
	if (LIKELY(map)) {
		place->dso = map->dso;
		place->offset = address - map->start + map->offset;
	}
}

void resolve(pfa_maps *maps, uint64_t address, uint64_t time, struct place *place)
{
	const pfa_map *map = maps_find(maps, address);

	place_in_map(map, address, place);
	if (LIKELY(!map || !map->can_hold_generated_code))
		return;
	/* A process's own list of generated code also covers what it inherited, and what it keeps in a memory file. */
	if (maps->jit && maps->jit != map->dso && dso_find_symbol(maps->jit, address, time)) {
		place->dso = maps->jit;
		place->offset = address;
	}
	place_fix_name(place, time);
}

/* False if it has to wait its turn: generated code is looked up in its process's list, which may have yet to be read. */
static NEVER_INLINE bool resolve_generated_early(struct lookup *lookup)
{
	pfa_maps *maps = lookup->maps;

	if (maps->jit && (name_can_change(maps, lookup->address) || !dso_is_loaded(maps->jit)))
		return false;
	resolve(maps, lookup->address, 0, &lookup->place);
	return !lookup->place.fixed;
}

void resolve_batch(struct lookup *lookups, size_t count)
{
	struct place *unnamed[LARGEST_BATCH];
	size_t unnamed_count = 0;

	for (struct lookup *lookup = lookups; lookup < lookups + count; lookup++) {
		lookup->generation = 0;
		if (UNLIKELY(!lookup->maps))
			continue;

		const pfa_map *map = maps_find(lookup->maps, lookup->address);

		place_in_map(map, lookup->address, &lookup->place);
		if (UNLIKELY(map && map->can_hold_generated_code) && !resolve_generated_early(lookup))
			continue;
		lookup->generation = lookup->maps->generation;
		if (LIKELY(map && dso_is_loaded(lookup->place.dso)))
			unnamed[unnamed_count++] = &lookup->place;
	}
	places_find_symbols(unnamed, unnamed_count);
}

struct place *place_cache_fill(struct place_cache_entry *entry, pfa_maps *maps, uint64_t address, uint64_t time,
			       bool by_function)
{
	struct place resolved;

	resolve(maps, address, time, &resolved);

	struct place *place = resolved_place(&resolved, by_function ? BY_FUNCTION : BY_ADDRESS);

	/* Addresses in no map are mostly the noise at the end of a broken chain, and must not crowd the others out. */
	if ((place || (!resolved.dso && !entry->place)) && !name_can_change(maps, address))
		*entry = (struct place_cache_entry){place_cache_salt(maps, by_function) + address, place};
	return place;
}
