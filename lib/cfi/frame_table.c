/* SPDX-License-Identifier: MIT */
#include "cfi/frame_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum { FORMAT_BITS = 0x0f, RELATION_BITS = 0x70, SEARCH_ENTRY_SIZE = 8 };

static uint64_t read_format(const struct frame_table *table, struct cursor *cursor, uint8_t encoding)
{
	switch (encoding & FORMAT_BITS) {
	case DW_EH_PE_absptr:
		return cursor_unsigned(cursor, table->address_size);
	case DW_EH_PE_uleb128:
		return cursor_uleb(cursor);
	case DW_EH_PE_sleb128:
		return cursor_sleb(cursor);
	case DW_EH_PE_udata2:
		return cursor_u16(cursor);
	case DW_EH_PE_sdata2:
		return extend_sign(cursor_u16(cursor), 16);
	case DW_EH_PE_udata4:
		return cursor_u32(cursor);
	case DW_EH_PE_sdata4:
		return extend_sign(cursor_u32(cursor), 32);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cursor);
	default:
		cursor->overrun = true;
		return 0;
	}
}

uint64_t frame_table_pointer(const struct frame_table *table, struct cursor *cursor, uint8_t encoding)
{
	uint64_t here = table->section.address + (uint64_t)(cursor->next - table->section.bytes);
	uint64_t value = read_format(table, cursor, encoding);

	if ((encoding & RELATION_BITS) == DW_EH_PE_pcrel)
		value += here;
	else if (encoding & RELATION_BITS)
		cursor->overrun = true;
	return table->address_size == 4 ? (uint32_t)value : value;
}

/* 0 for an entry, 1 at the end and -1 for damage. `next` is set if the entry's length could be read. */
static int read_entry(const struct frame_table *table, uint64_t offset, Dwarf_Off *next, Dwarf_CFI_Entry *entry)
{
	const unsigned char identity[EI_NIDENT] = {
		[EI_CLASS] = table->address_size == 4 ? ELFCLASS32 : ELFCLASS64,
		[EI_DATA] = table->section.swapped == HOST_IS_BIG_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB,
	};
	Elf_Data data = {.d_buf = (void *)table->section.bytes, .d_size = table->section.size};

	*next = offset;
	if (offset >= data.d_size)
		return 1;
	return dwarf_next_cfi(identity, &data, table->is_eh_frame, offset, next, entry);
}

static struct cursor cursor_between(const struct frame_table *table, const uint8_t *start, const uint8_t *end)
{
	return (struct cursor){MIN(start, end), end, table->section.swapped, start > end};
}

static bool read_augmentation(const struct frame_table *table, const Dwarf_CIE *cie, struct frame_program *program)
{
	if (cie->augmentation[0] != 'z') {
		program->is_signal_frame = strcmp(cie->augmentation, "S") == 0;
		return program->is_signal_frame || !cie->augmentation[0];
	}

	struct cursor data = cursor_between(table, cie->augmentation_data, program->common.next);

	program->has_augmentation_data = true;
	/* Other letters, such as AArch64's B and G, have no data. */
	for (const char *letter = cie->augmentation + 1; *letter; letter++) {
		if (*letter == 'R')
			program->pointer_encoding = cursor_byte(&data);
		else if (*letter == 'L')
			cursor_byte(&data);
		else if (*letter == 'P')
			read_format(table, &data, cursor_byte(&data));
		else if (*letter == 'S')
			program->is_signal_frame = true;
	}
	return !data.overrun;
}

/* A CIE's augmentation string is read again for each of its FDEs, so its length is limited. */
static bool has_short_augmentation(const struct frame_table *table, uint64_t offset)
{
	enum { LENGTH_AND_ID = 8, LONG_LENGTH_AND_ID = 20, LONGEST = 16 };
	struct cursor cursor = section_cursor(&table->section, offset);

	cursor_bytes(&cursor, (cursor_u32(&cursor) == UINT32_MAX ? LONG_LENGTH_AND_ID : LENGTH_AND_ID) - 4);
	return !cursor.overrun && memchr(cursor.next, 0, MIN(cursor_left(&cursor), LONGEST));
}

static bool read_common_part(const struct frame_table *table, uint64_t offset, struct frame_program *program)
{
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	if (!has_short_augmentation(table, offset) || read_entry(table, offset, &next, &entry) != 0 ||
	    !dwarf_cfi_cie_p(&entry))
		return false;
	*program = (struct frame_program){
		.common = cursor_between(table, entry.cie.initial_instructions, entry.cie.initial_instructions_end),
		.code_alignment = entry.cie.code_alignment_factor,
		.data_alignment = (uint64_t)entry.cie.data_alignment_factor,
		.return_register = entry.cie.return_address_register,
	};
	return !program->common.overrun && read_augmentation(table, &entry.cie, program);
}

static bool read_own_part(const struct frame_table *table, const Dwarf_FDE *fde, struct frame_program *program)
{
	program->own = cursor_between(table, fde->start, fde->end);
	program->start = frame_table_pointer(table, &program->own, program->pointer_encoding);
	program->size = read_format(table, &program->own, program->pointer_encoding);
	if (program->has_augmentation_data)
		cursor_bytes(&program->own, cursor_uleb(&program->own));
	return !program->own.overrun;
}

uint64_t frame_table_read_header(struct frame_table *table, struct section_bytes header)
{
	const struct frame_table within = {.section = header, .address_size = table->address_size};
	struct cursor cursor = section_cursor(&header, 0);
	uint8_t version = cursor_byte(&cursor), address_encoding = cursor_byte(&cursor);
	uint8_t count_encoding = cursor_byte(&cursor), entry_encoding = cursor_byte(&cursor);
	uint64_t address = frame_table_pointer(&within, &cursor, address_encoding);

	if (version != 1 || cursor.overrun)
		return 0;
	if (count_encoding == DW_EH_PE_udata4 && entry_encoding == (DW_EH_PE_datarel | DW_EH_PE_sdata4)) {
		table->search_table = cursor_part(&cursor, (uint64_t)cursor_u32(&cursor) * SEARCH_ENTRY_SIZE);
		table->search_base = header.address;
	}
	return address;
}

static bool has_search_table(const struct frame_table *table)
{
	return table->search_table.next != table->search_table.end;
}

/* Each entry is two addresses: of a function, and of its FDE. */
static uint64_t search_field(const struct frame_table *table, size_t entry, size_t field)
{
	const uint8_t *bytes = table->search_table.next + entry * SEARCH_ENTRY_SIZE + field * sizeof(uint32_t);

	return table->search_base + extend_sign(load_u32(bytes, table->section.swapped), 32);
}

static size_t search_count(const struct frame_table *table)
{
	return cursor_left(&table->search_table) / SEARCH_ENTRY_SIZE;
}

static size_t slice_of(const struct frame_table *table, uint64_t address)
{
	return (size_t)MIN((address - table->first_address) >> table->slice_shift, table->slice_count - 1);
}

/* A search of the whole table would miss the processor's cache at most steps. */
static void make_slices(struct frame_table *table)
{
	enum { ENTRIES_PER_SLICE = 4 };
	const size_t count = search_count(table);
	size_t next_slice = 1;

	table->first_address = search_field(table, 0, 0);
	table->slice_count = count / ENTRIES_PER_SLICE + 2;
	while ((search_field(table, count - 1, 0) - table->first_address) >> table->slice_shift >= table->slice_count)
		table->slice_shift++;
	/* The search works without them, so the context is not told of a failure. */
	table->slices = allocate_array(NULL, table->slice_count + 1, sizeof *table->slices);
	for (size_t entry = 1; table->slices && entry <= count; entry++) {
		const size_t slice =
			entry < count ? slice_of(table, search_field(table, entry, 0)) : table->slice_count;

		while (next_slice <= slice)
			table->slices[next_slice++] = (uint32_t)(entry - 1);
	}
}

/* The offset of the only FDE that can cover an address. */
static bool find_entry(const struct frame_table *table, uint64_t address, uint64_t *offset)
{
	if (!has_search_table(table)) {
		const struct range *range = range_index_find(&table->entries, address);

		*offset = range ? range->value : 0;
		return range != NULL;
	}

	size_t entry = 0, count = search_count(table);

	if (LIKELY(table->slices)) {
		const uint32_t *slice = &table->slices[slice_of(table, address)];

		entry = slice[0];
		count = slice[1] - entry + 1;
	}
	for (; count > 1; count -= count / 2)
		entry += search_field(table, entry + count / 2, 0) <= address ? count / 2 : 0;
	*offset = search_field(table, entry, 1) - table->section.address;
	return search_field(table, entry, 0) <= address;
}

void frame_table_index(pfa_context *context, struct frame_table *table, struct span code)
{
	struct frame_program program = {0};
	uint64_t common_offset = UINT64_MAX;
	bool has_common = false;
	Dwarf_Off next;

	if (has_search_table(table)) {
		make_slices(table);
		return;
	}
	for (uint64_t offset = 0;; offset = next) {
		Dwarf_CFI_Entry entry;
		int result = read_entry(table, offset, &next, &entry);

		table->damaged |= result < 0;
		if (result > 0 || next <= offset)
			break;
		if (result < 0 || dwarf_cfi_cie_p(&entry))
			continue;
		if (entry.fde.CIE_pointer != common_offset) {
			common_offset = entry.fde.CIE_pointer;
			has_common = read_common_part(table, common_offset, &program);
		}
		if (!has_common || !read_own_part(table, &entry.fde, &program))
			table->damaged = true;
		else if (span_holds(code, program.start) && !range_index_add(context, &table->entries, program.start,
									     program.start + program.size, offset))
			break;
	}
	range_index_finish(context, &table->entries);
}

void frame_table_exit(struct frame_table *table)
{
	range_index_exit(&table->entries);
	free(table->slices);
	table->slices = NULL;
}

void frame_table_find_soon(const struct frame_table *table, uint64_t address)
{
	uint64_t offset;

	if (find_entry(table, address, &offset) && offset < table->section.size) {
		prefetch(table->section.bytes + offset);
		prefetch(table->section.bytes + MIN(offset + CACHE_LINE, table->section.size));
	}
}

void frame_table_find(const struct frame_table *table, uint64_t address, struct unwind_row *row)
{
	struct frame_program program;
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;
	uint64_t offset;

	if (!find_entry(table, address, &offset))
		return;
	if (read_entry(table, offset, &next, &entry) != 0 || dwarf_cfi_cie_p(&entry) ||
	    !read_common_part(table, entry.fde.CIE_pointer, &program) || !read_own_part(table, &entry.fde, &program))
		row->kind = RULE_DAMAGED;
	else if (address - program.start < program.size)
		frame_program_run(table, &program, address, row);
}
