/* SPDX-License-Identifier: MIT */
#include "keys/key_table.h"

#include <string.h>

const struct key_type *key_type_at(size_t index)
{
	static const struct key_type *const families[] = {sample_keys, code_keys, parent_keys, data_keys, access_keys};

	for (size_t i = 0; i < LENGTH_OF(families); i++) {
		for (const struct key_type *type = families[i]; type->name; type++) {
			if (index-- == 0)
				return type;
		}
	}
	return NULL;
}

static bool is_among(const char *names, const char *word, size_t length)
{
	while (names && *(names += strspn(names, KEY_SEPARATORS))) {
		const size_t name_length = strcspn(names, KEY_SEPARATORS);

		if (name_length == length && strncmp(names, word, length) == 0)
			return true;
		names += name_length;
	}
	return false;
}

const struct key_type *key_type_named(const char *word, size_t length)
{
	const struct key_type *type;

	for (size_t i = 0; (type = key_type_at(i)); i++) {
		if (is_among(type->name, word, length) || is_among(type->aliases, word, length))
			break;
	}
	return type;
}

const char *pfa_key_name(uint32_t key)
{
	const struct key_type *type;

	for (size_t i = 0; key != PFA_KEY_NONE && (type = key_type_at(i)); i++) {
		if (type->constant == key)
			return type->name;
	}
	return NULL;
}

const char *pfa_known_key_name(size_t index)
{
	const struct key_type *type = key_type_at(index);

	return type ? type->name : NULL;
}
