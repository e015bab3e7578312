/* SPDX-License-Identifier: MIT */
#include "cfi/frame_file.h"

/* Lends the end of a segment for as long as the file is open. */
static struct section_bytes read_part(struct elf_file *file, const GElf_Phdr *segment, uint64_t skipped)
{
	const Elf_Data *data =
		elf_file_part(file, segment->p_offset + skipped, segment->p_filesz - skipped, ELF_T_BYTE);

	if (!data)
		return (struct section_bytes){0};
	return (struct section_bytes){data->d_buf, data->d_size, segment->p_vaddr + skipped, elf_file_is_swapped(file)};
}

static void find_eh_frame(struct elf_file *file, struct frame_table *table)
{
	uint64_t address = 0;
	GElf_Phdr segment;

	table->section = section_load(file, ".eh_frame");
	for (size_t i = 0; elf_file_next_segment(file, &i, &segment);) {
		if (segment.p_type == PT_GNU_EH_FRAME) {
			address = frame_table_read_header(table, read_part(file, &segment, 0));
			break;
		}
	}
	/* Without section headers its size is unknown, but it ends with an empty entry. */
	for (size_t i = 0; address && !table->section.bytes && elf_file_next_segment(file, &i, &segment);) {
		if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
			table->section = read_part(file, &segment, address - segment.p_vaddr);
			break;
		}
	}
	/* A tool that rewrites a binary can leave the index of the old section behind. */
	if (address != table->section.address)
		table->search_table = (struct cursor){0};
}

void frame_file_load(struct frame_file *frames, bool is_eh_frame)
{
	struct elf_file *file = &frames->file;
	struct frame_table *table = &frames->table;

	table->is_eh_frame = is_eh_frame;
	table->address_size = gelf_getclass(file->elf) == ELFCLASS32 ? 4 : 8;
	if (is_eh_frame)
		find_eh_frame(file, table);
	else
		table->section = section_load(file, ".debug_frame");
	frame_table_index(&file->outcome.context, table, code_span(file));
	if (table->damaged)
		outcome_add_trouble(&file->outcome, PFA_REASON_DAMAGED,
				    "some of its call frame information is damaged");
	elf_file_done_reading(file);
}

void frame_file_exit(struct frame_file *frames)
{
	frame_table_exit(&frames->table);
	elf_file_close(&frames->file);
}
