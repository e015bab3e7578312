/* SPDX-License-Identifier: MIT */
#include "object/place.h"

#include <string.h>

static const struct source_level unknown_level;

static bool place_is(const void *item, const void *key)
{
	const struct place *place = item, *wanted = key;

	return place->offset == wanted->offset && place->fixed == wanted->fixed &&
	       place->by_address == wanted->by_address && (!place->fixed || place->symbol == wanted->symbol);
}

struct place *place_intern_like(const struct place *key)
{
	pfa_dso *dso = key->dso;
	uint64_t hash = key->fixed ? hash_pair(key->offset, (uintptr_t)key->symbol) : hash_number(key->offset);
	struct place *place = table_find(&dso->places, hash, place_is, key);

	if (place)
		return place;
	place = arena_allocate(dso->context, &dso->arena, sizeof *place);
	if (!place)
		return NULL;
	*place = (struct place){.dso = dso,
				.offset = key->offset,
				.symbol = key->fixed || key->symbol_known ? key->symbol : NULL,
				.symbol_known = key->fixed || key->symbol_known,
				.fixed = key->fixed,
				.by_address = key->by_address};
	return table_insert(dso->context, &dso->places, hash, place) ? place : NULL;
}

struct place *place_intern(pfa_dso *dso, uint64_t offset, uint64_t time)
{
	struct place key = {.dso = dso, .offset = offset};

	place_fix_name(&key, time);
	return place_intern_like(&key);
}

struct place *place_find_function(struct place *place)
{
	struct place **representative = representative_of(place->dso, place_symbol(place));

	if (!*representative)
		*representative = place;
	return place->function = *representative;
}

struct text *place_file_name(pfa_dso *dso, const char *name)
{
	struct text *text = text_intern(dso->context, name, strlen(name));

	if (!text)
		return NULL;

	bool held = table_find_number(&dso->file_names, (uintptr_t)text);

	if (!held && table_insert(dso->context, &dso->file_names, hash_number((uintptr_t)text), text))
		return text;
	text_put(text);
	return held ? text : NULL;
}

const struct source_level *place_levels(struct place *place)
{
	if (!place->levels && place->dso->operations->find_levels)
		place->levels = place->dso->operations->find_levels(place);
	if (!place->levels)
		place->levels = &unknown_level;
	return place->levels;
}
