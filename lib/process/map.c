/* SPDX-License-Identifier: MIT */
#include "process/maps.h"

pfa_map *map_new(uint64_t start, uint64_t end, uint64_t offset, pfa_dso *dso)
{
	pfa_map *map = allocate_uninitialised(dso_context(dso), sizeof *map);

	if (!map)
		return NULL;
	refcount_init(&map->refs, "map");
	map->start = start;
	map->end = end;
	map->offset = offset;
	map->dso = pfa_dso_get(dso);
	map->can_hold_generated_code = dso_kind(dso) == PFA_DSO_JIT || starts_with(dso_path(dso), "/memfd:");
	map->was_hit = false;
	return map;
}

pfa_map *pfa_map_get(pfa_map *map)
{
	if (map)
		refcount_take(&map->refs);
	return map;
}

void pfa_map_put(pfa_map *map)
{
	if (!map || !refcount_drop(&map->refs))
		return;
	pfa_dso_put(map->dso);
	free(map);
}

uint64_t pfa_map_start(const pfa_map *map)
{
	return map ? map->start : 0;
}

uint64_t pfa_map_end(const pfa_map *map)
{
	return map ? map->end : 0;
}

uint64_t pfa_map_offset(const pfa_map *map)
{
	return map ? map->offset : 0;
}

pfa_dso *pfa_map_dso(const pfa_map *map)
{
	return map ? map->dso : NULL;
}
