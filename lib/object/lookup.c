/* SPDX-License-Identifier: MIT */
/*
 * From an offset in an object to its ELF address and its symbol. Consecutive samples are of different processes and
 * modes, so the usual way has no branch that depends on the kind of object or on whether the address has a name.
 */
#include "object/place.h"
#include "object/preload.h"
#include "symtab/symbol_table.h"

/* Stands in `hits` for a range that is known to have no name. */
static pfa_symbol no_symbol;

static bool overlaps_earlier_code(const struct layout *layout, const struct segment *segment)
{
	for (const struct segment *other = layout->segments; other < segment; other++) {
		if (other->executable &&
		    (other->offset - segment->offset < segment->size || segment->offset - other->offset < other->size))
			return true;
	}
	return false;
}

static NEVER_INLINE bool locate_slowly(pfa_dso *dso, uint64_t offset, uint64_t *elf_address)
{
	struct layout *layout = &dso->layout;

	dso_load(dso);

	const struct segment whole = {.address = layout->bias, .size = UINT64_MAX, .executable = true};
	const struct segment *segment = dso_has_file_offsets(dso) ? layout_segment_at_offset(layout, offset) : &whole;

	*elf_address = segment ? offset - segment->offset + segment->address : offset + layout->bias;
	if (dso->loaded && segment && segment->executable && segment->size > layout->code.size &&
	    (segment == &whole || !overlaps_earlier_code(layout, segment)))
		layout->code = *segment;
	return segment != NULL;
}

ALWAYS_INLINE bool locate(pfa_dso *dso, uint64_t offset, uint64_t *elf_address)
{
	return LIKELY(layout_locate_code(&dso->layout, offset, elf_address)) || locate_slowly(dso, offset, elf_address);
}

bool dso_locate(pfa_dso *dso, uint64_t offset, uint64_t *elf_address)
{
	return locate(dso, offset, elf_address);
}

uint64_t dso_file_offset(pfa_dso *dso, uint64_t elf_address)
{
	dso_load(dso);

	const struct segment *segment =
		dso_has_file_offsets(dso) ? layout_segment_at_address(&dso->layout, elf_address) : NULL;

	return segment ? elf_address - segment->address + segment->offset : elf_address - dso->layout.bias;
}

void dso_use_names(pfa_dso *dso, const struct symbol_table *table, uint64_t shift)
{
	pfa_symbol **hits = allocate_array(dso->context, table->range_count, sizeof(pfa_symbol *));

	free(dso->names.hits);
	dso->names = (struct dso_names){hits ? table : NULL, shift, hits};
}

static pfa_symbol *find_other_symbol(pfa_dso *dso, uint64_t elf_address, uint64_t time)
{
	return dso->operations->find_other_symbol ? dso->operations->find_other_symbol(dso, elf_address, time) : NULL;
}

static NEVER_INLINE pfa_symbol *first_hit(pfa_dso *dso, size_t range, uint64_t elf_address, uint64_t time)
{
	const struct dso_names *names = &dso->names;
	const struct symbol_entry *entry = symbol_table_owner(names->table, range);

	if (!entry) {
		if (!dso->operations->find_other_symbol)
			names->hits[range] = &no_symbol;
		return find_other_symbol(dso, elf_address, time);
	}
	preloads_note_function(dso->preloads, dso->id, entry->address + names->shift);
	names->hits[range] = symbol_intern(dso, entry->address + names->shift, entry->size,
					   symbol_table_best_name(dso->context, names->table, entry));
	return names->hits[range];
}

/* NULL if the object has no table to look in. */
ALWAYS_INLINE const uint32_t *find_slice(const pfa_dso *dso, uint64_t elf_address)
{
	const struct symbol_table *table = dso->names.table;

	return LIKELY(table && table->slices) ? symbol_table_slice(table, elf_address - dso->names.shift) : NULL;
}

/* `slice` is what find_slice() gave. */
ALWAYS_INLINE pfa_symbol *symbol_in_slice(pfa_dso *dso, const uint32_t *slice, uint64_t elf_address, uint64_t time)
{
	if (UNLIKELY(!slice))
		return find_other_symbol(dso, elf_address, time);

	const size_t range = symbol_table_range(dso->names.table, slice, elf_address - dso->names.shift);
	pfa_symbol *symbol = dso->names.hits[range];

	if (UNLIKELY(!symbol))
		return first_hit(dso, range, elf_address, time);
	return UNPREDICTABLE(symbol == &no_symbol) ? NULL : symbol;
}

pfa_symbol *dso_symbol_at(pfa_dso *dso, uint64_t elf_address)
{
	return symbol_in_slice(dso, find_slice(dso, elf_address), elf_address, 0);
}

pfa_symbol *dso_find_symbol(pfa_dso *dso, uint64_t offset, uint64_t time)
{
	uint64_t address;

	if (!locate(dso, offset, &address))
		return NULL;

	const uint32_t *slice = find_slice(dso, address);

	if (slice)
		prefetch(&dso->names.hits[*slice]);
	return symbol_in_slice(dso, slice, address, time);
}

void places_find_symbols(struct place *const *places, size_t count)
{
	const uint32_t *slices[MOST_SYMBOL_LOOKUPS];
	uint64_t addresses[MOST_SYMBOL_LOOKUPS];

	for (size_t i = 0; i < count; i++) {
		pfa_dso *dso = places[i]->dso;

		slices[i] =
			LIKELY(locate(dso, places[i]->offset, &addresses[i])) ? find_slice(dso, addresses[i]) : NULL;
		prefetch(slices[i]);
	}
	for (size_t i = 0; i < count; i++) {
		const struct dso_names *names = &places[i]->dso->names;

		if (LIKELY(slices[i])) {
			prefetch(&names->table->starts[*slices[i] + 1]);
			prefetch(&names->table->starts[*slices[i] + RANGES_COMPARED_AT_ONCE]);
			prefetch(&names->hits[*slices[i]]);
		}
	}
	for (size_t i = 0; i < count; i++) {
		struct place *place = places[i];

		place->symbol = LIKELY(slices[i]) ? symbol_in_slice(place->dso, slices[i], addresses[i], 0)
						  : dso_find_symbol(place->dso, place->offset, 0);
		place->symbol_known = true;
		/* Whoever asked is about to read the representative, or the name beside it. */
		prefetch(representative_of(place->dso, place->symbol));
	}
}
