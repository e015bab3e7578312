/* SPDX-License-Identifier: MIT */
/* A kernel's symbol list. */
#include "fuzz/fuzz.h"

void fuzz_one(struct specimen *specimen, const uint8_t *bytes, size_t size)
{
	specimen_replace_file(specimen, PFA_FILE_OBJECT, NULL, 0);
	specimen_replace_file(specimen, PFA_FILE_KALLSYMS, bytes, size);
	analyse_specimen(specimen);
}
