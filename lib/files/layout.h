/* SPDX-License-Identifier: MIT */
#ifndef PFA_FILES_LAYOUT_H
#define PFA_FILES_LAYOUT_H

#include "files/elf_file.h"

/* A part of the file that ran, and its ELF address. */
struct segment {
	uint64_t offset, address, size;
	bool executable;
};

/* How offsets relate to ELF addresses: through the segments in a program or library, else by adding `bias`. */
struct layout {
	struct segment *segments;
	struct segment code; /* Caches where nearly all lookups go: the largest code segment so far, or all offsets. */
	size_t count;
	uint64_t bias;
	uint16_t machine;
	bool known;
	uint64_t end; /* The ELF address after all that is loaded, .bss included. */
};

/* False for an offset outside the cached `code`. */
ALWAYS_INLINE bool layout_locate_code(const struct layout *layout, uint64_t offset, uint64_t *elf_address)
{
	*elf_address = offset - layout->code.offset + layout->code.address;
	return offset - layout->code.offset < layout->code.size;
}

/* Reads the machine and segments. Those of a module are its code sections, where the kernel would put them. */
void layout_read(struct elf_file *file, struct layout *layout);

/*
 * The same from a debug file, which keeps the addresses and sizes of segments but not their offsets. Those come from
 * the longest executable map that was recorded. False, with nothing changed, unless that is the whole of a segment.
 */
bool layout_infer(struct elf_file *debug_file, uint64_t map_offset, uint64_t map_size, struct layout *layout);

/* The segment that holds a file offset or an ELF address, or NULL. */
const struct segment *layout_segment_at_offset(const struct layout *layout, uint64_t offset);
const struct segment *layout_segment_at_address(const struct layout *layout, uint64_t elf_address);

/*
 * The kernel packs a module's lasting code sections in their order. `end` is how far that has got, from 0 on.
 * False for other sections, and for all after one that the kernel resizes.
 */
bool place_module_section(const struct elf_file *file, GElf_Shdr *header, uint64_t *end);

#endif
