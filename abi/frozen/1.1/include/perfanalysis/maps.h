/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_MAPS_H
#define PERFANALYSIS_MAPS_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup maps Maps and locations
 * An address space is a set of maps, each of which places a range of an object. Held maps are a snapshot: what the
 * process maps later does not change them.
 * @{
 */

/**
 * Makes an empty address space for the caller to fill. Release it with pfa_maps_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_maps_new(pfa_context *context, pfa_maps **maps, pfa_error *error);

/** Takes a reference and returns `maps`. */
PFA_API pfa_maps *pfa_maps_get(pfa_maps *maps);

/** Drops a reference. */
PFA_API void pfa_maps_put(pfa_maps *maps);

/**
 * Places `dso`, from file offset `offset` on, at the addresses from `start` up to `end`, over whatever was there.
 * The maps take their own reference to it.
 * @return ::PFA_OK, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_ARGUMENT for an empty range, a dso of another context, or
 * maps that came from a session.
 */
PFA_API pfa_status pfa_maps_add(pfa_maps *maps, uint64_t start, uint64_t end, uint64_t offset, pfa_dso *dso,
				pfa_error *error);

/** The number of maps. */
PFA_API size_t pfa_maps_count(const pfa_maps *maps);

/** Lends a map, in address order, until the maps change or go. NULL past the last. */
PFA_API pfa_map *pfa_maps_map(const pfa_maps *maps, size_t index);

/** Lends the map that holds an address, until the maps change or go. NULL if none does. */
PFA_API pfa_map *pfa_maps_find(const pfa_maps *maps, uint64_t address);

/**
 * Fills an initialised location with references to what is at `address`, dropping those that it held.
 * Release them with pfa_location_exit(). A missing name is no failure: the location says why.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_maps_locate(pfa_maps *maps, uint64_t address, pfa_location *location, pfa_error *error);

/** Takes a reference and returns `map`. A map never changes. */
PFA_API pfa_map *pfa_map_get(pfa_map *map);

/** Drops a reference. */
PFA_API void pfa_map_put(pfa_map *map);

/** Its first address. */
PFA_API uint64_t pfa_map_start(const pfa_map *map);

/** The address after its last. */
PFA_API uint64_t pfa_map_end(const pfa_map *map);

/** The offset in the object of its first address. */
PFA_API uint64_t pfa_map_offset(const pfa_map *map);

/** Lends its object for the life of the map. */
PFA_API pfa_dso *pfa_map_dso(const pfa_map *map);

/** An address with a reference to each thing that explains it. The caller keeps it by value. */
struct pfa_location {
	uint64_t size;	    /**< Set by pfa_location_init(). */
	uint64_t address;   /**< The address at run time. */
	uint64_t offset;    /**< Its offset in the object. */
	pfa_maps *maps;	    /**< The address space at that time, or NULL. */
	pfa_map *map;	    /**< The map, or NULL. */
	pfa_dso *dso;	    /**< The object, or NULL. */
	pfa_symbol *symbol; /**< The symbol, or NULL. */
	uint32_t reason;    /**< A ::pfa_reason. */
	uint32_t reserved;  /**< Zero. */
};

/** Makes a location empty, without reading it. `size` is `sizeof(pfa_location)`. Cannot fail. */
PFA_API void pfa_location_init(pfa_location *location, size_t size);

/**
 * Makes the initialised location `to` hold its own references to what `from` holds, dropping those that it held.
 * Release them with pfa_location_exit(). Cannot fail.
 */
PFA_API void pfa_location_copy(pfa_location *to, const pfa_location *from);

/** Drops every reference of a location and leaves it empty. Harmless when repeated. */
PFA_API void pfa_location_exit(pfa_location *location);

/** @} */

PFA_END_DECLARATIONS

#endif
