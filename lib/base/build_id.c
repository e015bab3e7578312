/* SPDX-License-Identifier: MIT */
#include "base/build_id.h"

#include "base/compiler.h"

#include <stdio.h>
#include <string.h>

struct build_id build_id_from(const uint8_t *bytes, size_t size)
{
	struct build_id id = {0};

	size = MIN(size, LONGEST_BUILD_ID);
	for (size_t i = 0; i < size; i++) {
		id.bytes[i] = bytes[i];
		if (bytes[i] != 0)
			id.size = (uint8_t)size;
	}
	return id;
}

bool build_id_matches(const struct build_id *left, const struct build_id *right)
{
	if (left->size == 0 || right->size == 0)
		return false;
	if (left->size == RECORDED_BUILD_ID_SIZE || right->size == RECORDED_BUILD_ID_SIZE)
		return memcmp(left->bytes, right->bytes, RECORDED_BUILD_ID_SIZE) == 0;
	return left->size == right->size && memcmp(left->bytes, right->bytes, left->size) == 0;
}

const char *build_id_text(const struct build_id *id, char text[BUILD_ID_TEXT_SIZE])
{
	text[0] = '\0';
	for (size_t i = 0; i < id->size; i++)
		snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
	return text;
}
