/* SPDX-License-Identifier: MIT */
#include "process/maps.h"

#include "process/map_index.h"
#include "process/map_tree.h"

static void start_generation(pfa_maps *maps)
{
	maps->generation = context_new_id(maps->context);
	maps->salt = hash_number(maps->generation);
	maps->hole_was_hit = false;
}

static pfa_maps *maps_new(pfa_context *context, bool from_session)
{
	pfa_maps *maps = allocate(context, sizeof *maps);

	if (!maps)
		return NULL;
	refcount_init(&maps->refs, "maps");
	maps->context = pfa_context_get(context);
	start_generation(maps);
	maps->from_session = from_session;
	return maps;
}

pfa_maps *maps_new_for_session(pfa_context *context)
{
	return maps_new(context, true);
}

pfa_status pfa_maps_new(pfa_context *context, pfa_maps **maps, pfa_error *error)
{
	if (maps)
		*maps = NULL;
	if (!context || !maps)
		return fail_null(error);
	*maps = maps_new(context, false);
	return *maps ? PFA_OK : fail_memory(error);
}

pfa_maps *pfa_maps_get(pfa_maps *maps)
{
	if (maps)
		refcount_take(&maps->refs);
	return maps;
}

void pfa_maps_put(pfa_maps *maps)
{
	if (!maps || !refcount_drop(&maps->refs))
		return;
	map_index_drop(maps);
	map_tree_release(maps->root);
	pfa_dso_put(maps->jit);
	pfa_context_put(maps->context);
	free(maps);
}

static bool make_own(pfa_maps **maps)
{
	pfa_maps *shared = *maps;

	if (shared->refs.count == 1)
		return true;

	pfa_maps *own = maps_new_for_session(shared->context);

	if (!own)
		return false;
	own->root = map_tree_share(shared->root);
	own->jit = pfa_dso_get(shared->jit);
	*maps = own;
	pfa_maps_put(shared);
	return true;
}

static pfa_map *part_of(const pfa_map *map, uint64_t start, uint64_t end)
{
	pfa_map *part = map_new(start, end, map->offset + (start - map->start), map->dso);

	if (part)
		part->can_hold_generated_code = map->can_hold_generated_code;
	return part;
}

/* Whether a place cache can have an address of the range. */
static bool was_hit(const pfa_maps *maps, uint64_t start, uint64_t end)
{
	for (const pfa_map *map = maps_next(maps, start); map && map->start < end; map = maps_next(maps, map->end)) {
		if (map->was_hit)
			return true;
	}
	return maps->hole_was_hit;
}

static void place(pfa_maps *maps, uint64_t start, uint64_t end, uint64_t offset, pfa_dso *dso)
{
	const pfa_map *first = maps_find(maps, start), *last = maps_find(maps, end - 1);

	/* A JIT announces its whole heap again at each change of protection, which changes nothing here. */
	if (first && first == last && first->dso == dso && first->offset + (start - first->start) == offset)
		return;

	pfa_map *pieces[MOST_REPLACEMENTS] = {
		first && first->start < start ? part_of(first, first->start, start) : NULL,
		dso ? map_new(start, end, offset, dso) : NULL,
		last && last->end > end ? part_of(last, end, last->end) : NULL,
	};

	maps->recent = maps->recent_holes = (struct recent_maps){0};
	map_index_drop(maps);
	if (was_hit(maps, start, end))
		start_generation(maps);
	else
		maps->generation = context_new_id(maps->context);
	if (!maps->context->exhausted)
		map_tree_replace(maps->context, &maps->root, first ? first->start : start, end, pieces);
	for (size_t i = 0; i < LENGTH_OF(pieces); i++)
		pfa_map_put(pieces[i]);
}

void maps_place(pfa_maps **maps, uint64_t start, uint64_t end, uint64_t offset, pfa_dso *dso)
{
	if (start < end && make_own(maps))
		place(*maps, start, end, offset, dso);
}

void maps_place_moved_text(pfa_maps **maps, uint64_t start, uint64_t end, uint64_t offset, pfa_dso *dso)
{
	/* Unmapping first makes the map a new one, which nothing else holds. */
	maps_place(maps, start, end, 0, NULL);
	maps_place(maps, start, end, offset, dso);
	if (start < end && !(*maps)->context->exhausted)
		maps_find(*maps, start)->can_hold_generated_code = true;
}

void maps_set_jit(pfa_maps **maps, pfa_dso *jit)
{
	if (!make_own(maps))
		return;
	pfa_dso_get(jit);
	pfa_dso_put((*maps)->jit);
	(*maps)->jit = jit;
	start_generation(*maps);
}

pfa_status pfa_maps_add(pfa_maps *maps, uint64_t start, uint64_t end, uint64_t offset, pfa_dso *dso, pfa_error *error)
{
	if (!maps || !dso)
		return fail_null(error);
	if (maps->from_session)
		return fail(error, PFA_ERROR_ARGUMENT, "the maps of a session cannot be changed");
	if (dso_context(dso) != maps->context)
		return fail(error, PFA_ERROR_ARGUMENT, "the object and the maps belong to different contexts");
	if (start >= end)
		return fail(error, PFA_ERROR_ARGUMENT, "a map must end after it starts");
	place(maps, start, end, offset, dso);
	return context_status(maps->context, error);
}

size_t pfa_maps_count(const pfa_maps *maps)
{
	return maps && maps->root ? maps->root->count : 0;
}

pfa_map *pfa_maps_map(const pfa_maps *maps, size_t index)
{
	return maps ? map_tree_at(maps->root, index) : NULL;
}

pfa_map *maps_next(const pfa_maps *maps, uint64_t address)
{
	return map_tree_next(maps->root, address);
}

pfa_map *pfa_maps_find(const pfa_maps *maps, uint64_t address)
{
	pfa_map *map = maps ? maps_next(maps, address) : NULL;

	return map && map->start <= address ? map : NULL;
}

static pfa_map *remember(pfa_maps *maps, uint64_t start, uint64_t end, pfa_map *map)
{
	struct recent_maps *recent = map ? &maps->recent : &maps->recent_holes;
	const uint32_t slot = recent->next++ % RECENT_MAPS;

	recent->starts[slot] = start;
	recent->sizes[slot] = end - start;
	return recent->maps[slot] = map;
}

pfa_map *maps_search(pfa_maps *maps, uint64_t address)
{
	const bool is_indexed = pfa_maps_count(maps) >= FEWEST_MAPS_TO_INDEX;

	if (recent_maps_holding(&maps->recent_holes, address) != 0)
		return NULL;

	pfa_map *map = UNLIKELY(is_indexed) ? map_index_find(maps, address) : maps_next(maps, address);

	if (map && map->start <= address)
		return remember(maps, map->start, map->end, map);
	if (is_indexed)
		return NULL;

	const pfa_map *below = map_tree_previous(maps->root, address);

	return remember(maps, below ? below->end : 0, map ? map->start : UINT64_MAX, NULL);
}
