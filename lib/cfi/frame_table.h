/* SPDX-License-Identifier: MIT */
#ifndef PFA_CFI_FRAME_TABLE_H
#define PFA_CFI_FRAME_TABLE_H

#include "cfi/unwind_rule.h"
#include "dwarf/dwarf_sections.h"
#include "dwarf/ranges.h"

/* An .eh_frame or .debug_frame section, indexed by address. Its owner keeps the bytes. A zeroed one is empty. */
struct frame_table {
	struct section_bytes section;
	bool is_eh_frame;
	bool damaged;
	uint8_t address_size;
	struct range_index entries; /* The values are offsets of FDEs. */
	struct cursor search_table; /* The linker's own index, which then stands in for `entries`. */
	uint64_t search_base;
	/* For each equal slice of the addresses in `search_table`, the last entry that starts before it. May be NULL.
	 */
	uint32_t *slices;
	size_t slice_count;
	uint64_t first_address;
	unsigned slice_shift;
};

/* The address that an .eh_frame_hdr gives for its .eh_frame, or 0. Takes over its index, if it has a usable one. */
uint64_t frame_table_read_header(struct frame_table *table, struct section_bytes header);

/* Indexes the section that the caller has filled in. Entries that are not for `code` are left out. */
void frame_table_index(pfa_context *context, struct frame_table *table, struct span code);
void frame_table_exit(struct frame_table *table);

/* Fills in a zeroed row, which stays RULE_NONE if no entry covers the address. */
void frame_table_find(const struct frame_table *table, uint64_t address, struct unwind_row *row);

/* Hints that this will follow. */
void frame_table_find_soon(const struct frame_table *table, uint64_t address);

/* What an FDE and its CIE say. */
struct frame_program {
	struct cursor common, own; /* The instructions of each. */
	uint64_t start, size;
	uint64_t code_alignment, data_alignment, return_register;
	uint8_t pointer_encoding;
	bool has_augmentation_data, is_signal_frame;
};

/* Reads a pointer in a DW_EH_PE_* encoding, from a cursor within the table's section. */
uint64_t frame_table_pointer(const struct frame_table *table, struct cursor *cursor, uint8_t encoding);

/* Runs the instructions up to an address. */
void frame_program_run(const struct frame_table *table, const struct frame_program *program, uint64_t address,
		       struct unwind_row *row);

#endif
