/* SPDX-License-Identifier: MIT */
#include "format/file_header.h"

#include "base/cursor.h"
#include "base/error.h"

#include <inttypes.h>

enum { HEADER_SIZE_WITHOUT_FEATURES = 72, MAGIC_SIZE = 8 };

static bool read_magic(const uint8_t *bytes, size_t size, bool *swapped)
{
	bool big_endian = memcmp(bytes, "2ELIFREP", MIN(size, MAGIC_SIZE)) == 0;

	*swapped = big_endian != HOST_IS_BIG_ENDIAN;
	return big_endian || memcmp(bytes, "PERFILE2", MIN(size, MAGIC_SIZE)) == 0;
}

bool file_header_continues(const uint8_t *bytes)
{
	bool swapped;

	return read_magic(bytes, MAGIC_SIZE, &swapped) && load_u64(bytes + MAGIC_SIZE, swapped) > PIPE_HEADER_SIZE;
}

/* The bitmap is made of the writer's longs, whose width is not recorded. Every writer sets HOSTNAME. */
static void read_features(struct cursor *cursor, struct file_header *header)
{
	for (size_t i = 0; i < LENGTH_OF(header->features); i++)
		header->features[i] = cursor_u64(cursor);

	bool big_endian = header->swapped != HOST_IS_BIG_ENDIAN;

	if (!big_endian || file_header_has(header, SECTION_HOSTNAME) || !file_header_has(header, 32 + SECTION_HOSTNAME))
		return;
	for (size_t i = 0; i < LENGTH_OF(header->features); i++)
		header->features[i] = header->features[i] << 32 | header->features[i] >> 32;
}

static struct file_range read_range(struct cursor *cursor)
{
	uint64_t offset = cursor_u64(cursor);

	return (struct file_range){offset, cursor_u64(cursor)};
}

pfa_status file_header_parse(const uint8_t *bytes, size_t size, const char *name, struct file_header *header,
			     pfa_error *error)
{
	*header = (struct file_header){0};
	name = path_for_message(name);
	if (size == 0)
		return fail(error, PFA_ERROR_FORMAT, "%s: offset 0: the file is empty", name);
	if (size >= MAGIC_SIZE &&
	    (memcmp(bytes, "PERFFILE", MAGIC_SIZE) == 0 || memcmp(bytes, "ELIFFREP", MAGIC_SIZE) == 0))
		return fail(error, PFA_ERROR_FORMAT, "%s: offset 0: this is the obsolete first version of perf.data",
			    name);
	if (!read_magic(bytes, size, &header->swapped))
		return fail(error, PFA_ERROR_FORMAT, "%s: offset 0: not a perf recording (it lacks the PERFILE2 magic)",
			    name);

	struct cursor cursor = cursor_over(bytes, size, header->swapped);

	cursor_bytes(&cursor, MAGIC_SIZE);

	uint64_t header_size = cursor_u64(&cursor);

	header->is_pipe = header_size == PIPE_HEADER_SIZE;
	if (header->is_pipe) {
		header->data.offset = PIPE_HEADER_SIZE;
		return PFA_OK;
	}
	if (!cursor.overrun && header_size != HEADER_SIZE_WITHOUT_FEATURES &&
	    (header_size < FILE_HEADER_SIZE || header_size > UINT16_MAX))
		return fail(error, PFA_ERROR_FORMAT, "%s: offset 8: the header has the impossible size %" PRIu64, name,
			    header_size);
	header->attr_stride = cursor_u64(&cursor);
	header->attrs = read_range(&cursor);
	header->data = read_range(&cursor);
	read_range(&cursor);
	if (header_size != HEADER_SIZE_WITHOUT_FEATURES)
		read_features(&cursor, header);
	if (cursor.overrun)
		return fail(error, PFA_ERROR_FORMAT, "%s: offset %zu: the file ends inside its header", name, size);
	if (header->data.offset < header_size)
		return fail(error, PFA_ERROR_FORMAT, "%s: offset 40: the records are said to start inside the header",
			    name);
	return PFA_OK;
}
