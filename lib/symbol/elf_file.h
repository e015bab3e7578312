/* SPDX-License-Identifier: MIT */
#ifndef PFA_SYMBOL_ELF_FILE_H
#define PFA_SYMBOL_ELF_FILE_H

#include "base/build_id.h"
#include "base/context.h"

#include <gelf.h>

/* An ELF file that is read with pread() or from a private copy, never mapped. A zeroed one is closed. */
struct elf_file {
	pfa_context *context;
	Elf *elf;
	const char *path;	     /* Lives as long as the object. */
	struct candidate *candidate; /* Where its use is recorded. */
	uint64_t size;
	uint8_t *image; /* The contents, if they are in memory. */
	int descriptor;
	bool has_descriptor;
};

/* Closes the descriptor. What libelf has read so far stays usable; anything else then fails. */
void elf_file_done_reading(struct elf_file *file);
/* Harmless when repeated. */
void elf_file_close(struct elf_file *file);

/* The section of that name if it has contents, else NULL. ".debug_x" finds ".zdebug_x" too. `header` may be NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/*
 * The contents of a section, decompressed in place so that libdw sees them too, zstd included. NULL if they are
 * damaged or past the size limit. Marks the context if memory ran out.
 */
Elf_Data *elf_file_data(struct elf_file *file, Elf_Scn *section);

#endif
