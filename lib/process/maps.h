/* SPDX-License-Identifier: MIT */
#ifndef PFA_PROCESS_MAPS_H
#define PFA_PROCESS_MAPS_H

#include "object/place.h"

#include <perfanalysis/maps.h>

struct pfa_map {
	struct refcount refs;
	uint64_t start, end, offset;
	pfa_dso *dso;
	bool can_hold_generated_code;
	bool was_hit; /* An address in it was resolved for a cache. */
};

enum { RECENT_MAPS = 4 };

/* The ranges that the last searches found. An unused one has size 0. */
struct recent_maps {
	uint64_t starts[RECENT_MAPS], sizes[RECENT_MAPS];
	pfa_map *maps[RECENT_MAPS];
	uint32_t next;
};

struct pfa_maps {
	struct refcount refs;
	pfa_context *context;
	/* Never reused, and changed with the contents, so it can key a cache that holds no reference. */
	uint64_t generation;
	/*
	 * A seeded hash of a generation, which keys place caches. It stays through a change that touches no address
	 * that was resolved for one, since recordings with stack bytes also report each allocation of memory as a map.
	 */
	uint64_t salt;
	bool hole_was_hit; /* Such an address was outside every map. */
	struct map_node *root;
	struct recent_maps recent;
	struct recent_maps
		recent_holes;	 /* Without frame pointers, many chains end in a word that is no code address. */
	struct map_index *index; /* See process/map_index.h. */
	size_t searches_without_index;
	/* Where this process's own generated code gets its names, once it has any. */
	pfa_dso *jit;
	bool from_session;
};

/* These two are NULL if memory ran out. */
pfa_map *map_new(uint64_t start, uint64_t end, uint64_t offset, pfa_dso *dso);
pfa_maps *maps_new_for_session(pfa_context *context);

/*
 * These change `*maps`, first replacing it with a copy if anyone else holds it. A NULL `dso` unmaps the range.
 * If memory runs out the contents stay as they were.
 */
void maps_place(pfa_maps **maps, uint64_t start, uint64_t end, uint64_t offset, pfa_dso *dso);
/* The same for a copy of a file's code in memory, where the process's generated code takes precedence. */
void maps_place_moved_text(pfa_maps **maps, uint64_t start, uint64_t end, uint64_t offset, pfa_dso *dso);
void maps_set_jit(pfa_maps **maps, pfa_dso *jit);

/* The first map that ends after `address`, or NULL. */
pfa_map *maps_next(const pfa_maps *maps, uint64_t address);
pfa_map *maps_search(pfa_maps *maps, uint64_t address);

/* A bit for each range that holds the address. Samples move between objects at random, so this has no branch. */
ALWAYS_INLINE uint32_t recent_maps_holding(const struct recent_maps *recent, uint64_t address)
{
	uint32_t hits = 0;

#pragma GCC unroll 4
	for (uint32_t i = RECENT_MAPS; i > 0; i--)
		hits = 2 * hits + (address - recent->starts[i - 1] < recent->sizes[i - 1]);
	return hits;
}

ALWAYS_INLINE pfa_map *maps_find(pfa_maps *maps, uint64_t address)
{
	const uint32_t hits = recent_maps_holding(&maps->recent, address);

	return LIKELY(hits != 0) ? maps->recent.maps[__builtin_ctz(hits)] : maps_search(maps, address);
}

#endif
