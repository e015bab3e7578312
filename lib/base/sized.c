/* SPDX-License-Identifier: MIT */
#include "base/sized.h"

#include "base/error.h"

#include <inttypes.h>
#include <string.h>

enum { LARGEST_STRUCT = 4096 };

pfa_status read_sized(void *ours, size_t our_size, const void *theirs, const char *type, pfa_error *error)
{
	const uint8_t *bytes = theirs;
	uint64_t size;

	memset(ours, 0, our_size);
	if (!theirs)
		return PFA_OK;
	memcpy(&size, theirs, sizeof size);
	/* A size that splits a field would leave half a pointer. */
	if (size < sizeof size || size > LARGEST_STRUCT || size % sizeof(void *) != 0)
		return fail(error, PFA_ERROR_ARGUMENT, "%s.size is %" PRIu64 "; set it to sizeof(%s)", type, size,
			    type);
	for (size_t i = our_size; i < size; i++) {
		if (bytes[i] != 0)
			return fail(error, PFA_ERROR_ARGUMENT, "%s sets a field at byte %zu that release %s lacks",
				    type, i, pfa_version());
	}
	memcpy(ours, theirs, MIN((size_t)size, our_size));
	return PFA_OK;
}

pfa_status check_flags(uint64_t flags, uint64_t known, const char *what, pfa_error *error)
{
	if (flags & ~known)
		return fail(error, PFA_ERROR_ARGUMENT, "%s: unknown flags %#" PRIx64, what, flags & ~known);
	return PFA_OK;
}
