/* SPDX-License-Identifier: MIT */
#include "files/layout.h"

#include "base/text.h"

#include <string.h>

enum { MOST_SEGMENTS = 1024, SMALLEST_PAGE = 4096, LARGEST_PAGE = 65536 };

bool place_module_section(const struct elf_file *file, GElf_Shdr *header, uint64_t *end)
{
	const char *name = elf_file_section_name(file, header);
	uint64_t alignment = MAX(header->sh_addralign, 1);

	if ((header->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) != (SHF_ALLOC | SHF_EXECINSTR) ||
	    starts_with(name, ".init"))
		return false;
	if (strcmp(name, ".plt") == 0 || strcmp(name, ".text.ftrace_trampoline") == 0) {
		*end = *end == 0 ? 0 : UINT64_MAX;
		return false;
	}
	if (*end > UINT32_MAX || alignment > UINT32_MAX || header->sh_size > UINT32_MAX)
		return false;
	header->sh_addr = (*end + alignment - 1) / alignment * alignment;
	*end = header->sh_addr + header->sh_size;
	return true;
}

static uint64_t end_of_segments(struct elf_file *file)
{
	uint64_t end = 0;
	GElf_Phdr segment;

	for (size_t i = 0; elf_file_next_segment(file, &i, &segment);) {
		if (segment.p_type == PT_LOAD)
			end = MAX(end, saturating_add(segment.p_vaddr, segment.p_memsz));
	}
	return end;
}

void layout_read(struct elf_file *file, struct layout *layout)
{
	ARRAY(struct segment) found = {0};
	uint64_t module_end = 0;
	GElf_Ehdr identity;
	GElf_Phdr segment;
	GElf_Shdr header;

	if (!gelf_getehdr(file->elf, &identity))
		return;
	for (size_t i = 0; found.count < MOST_SEGMENTS && elf_file_next_segment(file, &i, &segment);) {
		if (segment.p_type == PT_LOAD && segment.p_filesz > 0)
			(void)array_append(&file->outcome.context, &found,
					   (struct segment){segment.p_offset, segment.p_vaddr, segment.p_filesz,
							    segment.p_flags & PF_X});
	}

	/* Modules have no program headers, nor have the files that older releases of `perf inject` make. */
	bool by_sections = found.count == 0;

	for (Elf_Scn *section = NULL;
	     by_sections && found.count < MOST_SEGMENTS && (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    (identity.e_type != ET_REL || place_module_section(file, &header, &module_end)))
			(void)array_append(&file->outcome.context, &found,
					   (struct segment){header.sh_offset, header.sh_addr, header.sh_size, true});
	}
	free(layout->segments);
	*layout = (struct layout){found.items,	      {0},  found.count,	  layout->bias,
				  identity.e_machine, true, end_of_segments(file)};
}

/* Whether a map is that of the segment, for some size of page. `offset` is then where the segment starts. */
static bool is_map_of(const GElf_Phdr *segment, uint64_t map_offset, uint64_t map_size, uint64_t *offset)
{
	for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page *= 4) {
		const uint64_t skipped = segment->p_vaddr % page;

		*offset = map_offset + skipped;
		if (map_offset % page == 0 && (skipped + segment->p_memsz + page - 1) / page * page == map_size)
			return true;
	}
	return false;
}

bool layout_infer(struct elf_file *debug_file, uint64_t map_offset, uint64_t map_size, struct layout *layout)
{
	struct segment code = {.executable = true};
	size_t load_count = 0, matches = 0;
	GElf_Ehdr identity;
	GElf_Phdr segment;

	for (size_t i = 0; elf_file_next_segment(debug_file, &i, &segment); load_count += segment.p_type == PT_LOAD) {
		uint64_t offset = 0;

		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_X))
			continue;

		/* Code that shares the headers' segment starts the file. Loaders map it with room for all others. */
		const bool starts_file =
			load_count == 0 && segment.p_offset == 0 && segment.p_filesz > 0 && map_offset == 0;

		if (starts_file || is_map_of(&segment, map_offset, map_size, &offset)) {
			code = (struct segment){offset, segment.p_vaddr, segment.p_memsz, true};
			matches++;
		}
	}

	struct segment *kept = matches == 1 && gelf_getehdr(debug_file->elf, &identity)
				       ? allocate(&debug_file->outcome.context, sizeof *kept)
				       : NULL;

	if (!kept)
		return false;
	*kept = code;
	free(layout->segments);
	*layout = (struct layout){kept, {0}, 1, layout->bias, identity.e_machine, true, end_of_segments(debug_file)};
	return true;
}

const struct segment *layout_segment_at_offset(const struct layout *layout, uint64_t offset)
{
	const struct segment *found = NULL;

	for (size_t i = 0; i < layout->count; i++) {
		const struct segment *segment = &layout->segments[i];

		if (offset - segment->offset < segment->size && (!found || (segment->executable && !found->executable)))
			found = segment;
	}
	return found;
}

const struct segment *layout_segment_at_address(const struct layout *layout, uint64_t elf_address)
{
	for (size_t i = 0; i < layout->count; i++) {
		if (elf_address - layout->segments[i].address < layout->segments[i].size)
			return &layout->segments[i];
	}
	return NULL;
}
