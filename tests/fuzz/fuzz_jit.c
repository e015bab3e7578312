/* SPDX-License-Identifier: MIT */
/* A jitdump or a perf-PID.map, and through the names in it the demanglers. */
#include "fuzz/fuzz.h"

void fuzz_one(struct specimen *specimen, const uint8_t *bytes, size_t size)
{
	bool is_dump = size > 0 && (bytes[0] == 'D' || bytes[0] == 'J');

	specimen_replace_file(specimen, PFA_FILE_OBJECT, NULL, 0);
	specimen_replace_file(specimen, is_dump ? PFA_FILE_JIT_DUMP : PFA_FILE_JIT_MAP, bytes, size);
	analyse_specimen(specimen);
}
