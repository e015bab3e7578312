/* SPDX-License-Identifier: MIT */
#include "object/dso_table.h"

#include <string.h>

static void copy_layout(pfa_dso *dso, const struct layout *layout)
{
	struct segment *segments = allocate_array(dso->context, layout->count, sizeof *segments);

	if (!segments)
		return;
	if (layout->count > 0)
		memcpy(segments, layout->segments, layout->count * sizeof *segments);
	free(dso->layout.segments);
	dso->layout = *layout;
	dso->layout.code = (struct segment){0};
	dso->layout.segments = segments;
}

pfa_dso *dso_table_adopt(struct dso_table *table, pfa_dso *foreign)
{
	if (!foreign)
		return NULL;
	dso_load(foreign);

	pfa_dso *dso = dso_table_counterpart(table, foreign);

	if (!dso || dso == foreign)
		return dso;
	dso_load(dso);
	/* If the other context ran out of memory, the copies are incomplete too. */
	dso->context->exhausted |= foreign->context->exhausted;
	if (!dso->layout.known && foreign->layout.known) {
		copy_layout(dso, &foreign->layout);
		dso->reason = foreign->reason;
	}
	if (dso->reason == PFA_REASON_NONE)
		dso->reason = foreign->reason;
	return dso;
}

static pfa_symbol *copy_symbol(pfa_dso *dso, const pfa_symbol *foreign)
{
	if (!dso || !foreign)
		return NULL;
	if (foreign->inlined)
		return symbol_intern_inlined(dso, foreign->linkage_name);

	/* Two boots put one kernel at different addresses. */
	uint64_t address = foreign->address - foreign->dso->layout.bias + dso->layout.bias;

	return symbol_intern_like(dso, &(pfa_symbol){.address = address,
						     .size = foreign->size,
						     .linkage_name = foreign->linkage_name,
						     .variant = foreign->variant});
}

pfa_symbol *dso_table_adopt_symbol(struct dso_table *table, const pfa_symbol *foreign)
{
	return foreign ? copy_symbol(dso_table_adopt(table, foreign->dso), foreign) : NULL;
}

static const struct source_level *copy_levels(pfa_dso *dso, const struct source_level *foreign)
{
	size_t count = 1;

	while (foreign[count - 1].inlined)
		count++;

	struct source_level *levels = arena_allocate(dso->context, &dso->arena, count * sizeof *levels);

	for (size_t i = 0; levels && i < count; i++) {
		levels[i] = foreign[i];
		levels[i].inlined = copy_symbol(dso, foreign[i].inlined);
		levels[i].file = foreign[i].file ? place_file_name(dso, foreign[i].file->chars) : NULL;
	}
	return levels;
}

static bool says_nothing(const struct source_level *levels)
{
	return !levels || (!levels->inlined && !levels->file);
}

struct place *dso_table_adopt_place(struct dso_table *table, struct place *foreign, bool with_lines)
{
	if (!foreign)
		return NULL;

	const pfa_symbol *foreign_symbol = place_symbol(foreign);
	pfa_dso *dso = dso_table_adopt(table, foreign->dso);

	if (!dso)
		return NULL;

	/* A session that maps the object later may find a name at this offset, so a nameless place is kept apart.
	 */
	struct place key = {.dso = dso,
			    .offset = foreign->offset,
			    .symbol = copy_symbol(dso, foreign_symbol),
			    .fixed = dso->names_change || foreign->by_address || (dso->adopted && !foreign_symbol),
			    .by_address = foreign->by_address};
	struct place *place = place_intern_like(&key);

	if (place && dso->adopted && !place->symbol_known) {
		place->symbol = key.symbol;
		place->symbol_known = true;
	}
	/* Where this table has another name, or none, both are kept. */
	if (place && place_symbol(place) != key.symbol) {
		key.fixed = true;
		place = place_intern_like(&key);
	}
	if (place && with_lines && says_nothing(place->levels) && !says_nothing(place_levels(foreign)))
		place->levels = copy_levels(dso, foreign->levels);
	dso->context->exhausted |= foreign->dso->context->exhausted;
	return place;
}
