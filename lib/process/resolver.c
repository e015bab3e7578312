/* SPDX-License-Identifier: MIT */
#include "process/resolver.h"

#include <string.h>

/* The place of an address in `map`, which may be NULL, as if that held no generated code. */
ALWAYS_INLINE void place_in_map(const pfa_map *map, uint64_t address, struct place *place)
{
	*place = (struct place){.is_copy = true};
	if (LIKELY(map)) {
		place->dso = map->dso;
		place->offset = address - map->start + map->offset;
	}
}

ALWAYS_INLINE void resolve_in_map(pfa_maps *maps, const pfa_map *map, uint64_t address, uint64_t time,
				  struct place *place)
{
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

void resolve(pfa_maps *maps, uint64_t address, uint64_t time, struct place *place)
{
	resolve_in_map(maps, maps_find(maps, address), address, time, place);
}

/* False if it has to wait its turn, because its name can change or its process's list has yet to be read. */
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

		const pfa_map *map = lookup->map = maps_find(lookup->maps, lookup->address);

		place_in_map(map, lookup->address, &lookup->place);
		if (UNLIKELY(map && map->can_hold_generated_code) && !resolve_generated_early(lookup))
			continue;
		lookup->generation = lookup->maps->generation;
		if (LIKELY(lookup->place.dso && dso_is_loaded(lookup->place.dso)))
			unnamed[unnamed_count++] = &lookup->place;
	}
	places_find_symbols(unnamed, unnamed_count);
}

/* `map` is that of the address, or NULL. */
ALWAYS_INLINE struct place *remember(struct place_cache_entry *entry, pfa_maps *maps, pfa_map *map, uint64_t address,
				     struct place *resolved, enum precision precision)
{
	const uint64_t key = place_cache_salt(maps, precision) + address;

	/* Addresses in no map are mostly the noise at the end of a broken chain, and must not crowd the others out. */
	if (!map) {
		maps->hole_was_hit = true;
		if (!entry->place)
			entry->key = key;
		return NULL;
	}

	struct place *place = resolved_place(resolved, precision);

	map->was_hit = true;
	if (place && !(UNLIKELY(map->can_hold_generated_code) && name_can_change(maps, address)))
		*entry = (struct place_cache_entry){key, place};
	return place;
}

struct place *place_cache_fill(struct place_cache_entry *entry, pfa_maps *maps, uint64_t address, uint64_t time,
			       enum precision precision)
{
	pfa_map *map = maps_find(maps, address);
	struct place resolved;

	if (map)
		resolve_in_map(maps, map, address, time, &resolved);
	return remember(entry, maps, map, address, &resolved, precision);
}

/* Sets the places that the cache has. Lists the positions of the others, and returns their number. */
ALWAYS_INLINE size_t find_cached(struct place_cache *cache, const struct timed_address *addresses, size_t count,
				 enum precision precision, struct place **places, uint8_t missed[LARGEST_BATCH])
{
	uint64_t keys[LARGEST_BATCH];
	size_t missed_count = 0;

	for (size_t i = 0; i < count; i++) {
		keys[i] = place_cache_salt(addresses[i].maps, precision) + addresses[i].address;
		prefetch(place_cache_entry(cache, keys[i]));
	}
	for (size_t i = 0; i < count; i++) {
		const struct place_cache_entry *entry = place_cache_entry(cache, keys[i]);

		places[i] = entry->place;
		missed[missed_count] = (uint8_t)i;
		missed_count += entry->key != keys[i];
	}
	return missed_count;
}

void resolve_cached_batch(struct place_cache *cache, const struct timed_address *addresses, size_t count,
			  enum precision precision, struct place **places)
{
	struct lookup *const lookups = cache->lookups;
	uint8_t missed[LARGEST_BATCH];

	if (precision == BY_NOTHING) {
		memset(places, 0, count * sizeof(struct place *));
		return;
	}

	const size_t missed_count = find_cached(cache, addresses, count, precision, places, missed);

	for (size_t i = 0; i < missed_count; i++) {
		lookups[i].maps = addresses[missed[i]].maps;
		lookups[i].address = addresses[missed[i]].address;
	}
	resolve_batch(lookups, missed_count);
	for (size_t i = 0; precision == BY_ADDRESS && i < missed_count; i++) {
		if (lookups[i].generation != 0 && lookups[i].place.dso)
			place_intern_soon(&lookups[i].place);
	}
	for (size_t i = 0; i < missed_count; i++) {
		struct lookup *lookup = &lookups[i];
		const uint64_t key = place_cache_salt(lookup->maps, precision) + lookup->address;

		if (UNLIKELY(lookup->generation == 0))
			resolve(lookup->maps, lookup->address, addresses[missed[i]].time, &lookup->place);
		places[missed[i]] = remember(place_cache_entry(cache, key), lookup->maps, lookup->map, lookup->address,
					     &lookup->place, precision);
	}
}
