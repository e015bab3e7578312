/* SPDX-License-Identifier: MIT */
/*
 * The search is for the moduledata, not for the pclntab. External linkers merge that into other sections, a program
 * can embed another one's, and since Go 1.26 only the moduledata says where the text starts.
 */
#include "go/go_module.h"

#include "dwarf/dwarf_cursor.h"

#define MAGIC_1_18 UINT32_C(0xfffffff0)
#define MAGIC_1_20 UINT32_C(0xfffffff1)

/* In words. A slice is an address, a length and a capacity. */
enum {
	SLICE = 3,
	FIELD_HEADER = 0,
	FIELD_PARTS = 1,
	FIELD_MAX_PC = 21,
	FIELD_TEXT = 22,
	FIRST_LATE_FIELD = 38,
	FIELD_COUNT = FIRST_LATE_FIELD + GO_LATE_FIELDS
};

enum { HEADER_WORDS = 8, LONGEST_HEADER = 8 + 8 * HEADER_WORDS, FARTHEST_NAMES = 256, MOST_HEADERS = 64 };

struct module_search {
	struct elf_file *file;
	const struct layout *layout;
	struct go_module *module;
	uint8_t word_size;
	bool swapped;
	unsigned headers_tried;
	/* The writable data that is searched. */
	uint64_t address;
	uint8_t *data;
	size_t size;
};

static uint64_t word_at(const struct module_search *search, const uint8_t *words, size_t index)
{
	return search->word_size == 8 ? load_u64(words + 8 * index, search->swapped)
				      : load_u32(words + 4 * index, search->swapped);
}

static struct cursor read_address(const struct module_search *search, uint64_t address, uint8_t *buffer, size_t size)
{
	const struct segment *segment = layout_segment_at_address(search->layout, address);
	const size_t got =
		segment ? input_read(&search->file->input, buffer, size, segment->offset + address - segment->address)
			: 0;

	return cursor_over(buffer, got, search->swapped);
}

/* True if the fields point to a header that puts each part where they do. */
static bool read_module(struct module_search *search, const uint8_t *fields)
{
	const uint64_t header_address = word_at(search, fields, FIELD_HEADER);
	struct go_module *module = search->module;
	uint8_t bytes[LONGEST_HEADER];
	struct cursor header = read_address(search, header_address, bytes, sizeof bytes);
	const uint32_t magic = cursor_u32(&header);

	cursor_u16(&header); /* padding */
	module->before_1_20 = magic == MAGIC_1_18;
	module->instruction_alignment = cursor_byte(&header);
	module->word_size = cursor_byte(&header);
	module->function_count = cursor_unsigned(&header, search->word_size);
	cursor_array(&header, 2, search->word_size); /* the number of files, and once the start of the text */
	for (size_t part = 0; part < GO_PARTS; part++) {
		module->parts[part].address = word_at(search, fields, FIELD_PARTS + SLICE * part);
		module->parts[part].size = word_at(search, fields, FIELD_PARTS + SLICE * part + 1);
		if (header_address + cursor_unsigned(&header, search->word_size) != module->parts[part].address)
			return false;
	}
	/* The length of this one has counted bytes in some releases and entries in others. */
	module->parts[GO_UNITS].size = module->parts[GO_FILES].address - module->parts[GO_UNITS].address;
	module->text = word_at(search, fields, FIELD_TEXT);
	module->end_of_functions = word_at(search, fields, FIELD_MAX_PC);
	for (size_t i = 0; i < GO_LATE_FIELDS; i++)
		module->late_fields[i] = word_at(search, fields, FIRST_LATE_FIELD + i);
	return (magic == MAGIC_1_18 || magic == MAGIC_1_20) && !header.overrun &&
	       module->word_size == search->word_size && module->instruction_alignment > 0;
}

/* A test that reads nothing more: the names follow the header closely, and each part's slice is full. */
static bool resembles_module(const struct module_search *search, const uint8_t *fields)
{
	const uint64_t distance = word_at(search, fields, FIELD_PARTS) - word_at(search, fields, FIELD_HEADER);

	if (distance == 0 || distance > FARTHEST_NAMES)
		return false;
	for (size_t field = FIELD_PARTS; field < FIELD_PARTS + SLICE * GO_PARTS; field += SLICE) {
		const uint64_t length = word_at(search, fields, field + 1);

		if (length == 0 || length != word_at(search, fields, field + 2) ||
		    word_at(search, fields, field + SLICE) <= word_at(search, fields, FIELD_HEADER))
			return false;
	}
	return true;
}

static bool scan_data(struct module_search *search)
{
	const size_t module_size = (size_t)FIELD_COUNT * search->word_size;

	for (size_t at = (size_t)(-search->address % search->word_size); at + module_size <= search->size;
	     at += search->word_size) {
		if (resembles_module(search, search->data + at) && search->headers_tried++ < MOST_HEADERS &&
		    read_module(search, search->data + at))
			return true;
	}
	return false;
}

/* The value of an entry in the dynamic section, or 0. */
static uint64_t dynamic_value(const struct module_search *search, int64_t tag)
{
	GElf_Phdr segment;
	GElf_Dyn entry;

	for (size_t i = 0; elf_file_next_segment(search->file, &i, &segment);) {
		if (segment.p_type != PT_DYNAMIC)
			continue;

		Elf_Data *data = elf_file_part(search->file, segment.p_offset, segment.p_filesz, ELF_T_DYN);

		for (int index = 0; data && gelf_getdyn(data, index, &entry) && entry.d_tag != DT_NULL; index++) {
			if (entry.d_tag == tag)
				return entry.d_un.d_val;
		}
		break;
	}
	return 0;
}

/* In position-independent code some linkers leave zeros in the data, and the addresses in its relocations alone. */
static bool relocate_data(struct module_search *search)
{
	const uint64_t address = dynamic_value(search, DT_RELA), size = dynamic_value(search, DT_RELASZ);
	const struct segment *segment = size > 0 ? layout_segment_at_address(search->layout, address) : NULL;
	char *relocations =
		segment ? elf_file_text(search->file, segment->offset + address - segment->address, size) : NULL;
	const size_t word_size = search->word_size;

	if (!relocations)
		return false;

	struct cursor cursor = cursor_over((const uint8_t *)relocations, (size_t)size, search->swapped);

	for (const uint8_t *entry; (entry = cursor_array(&cursor, 3, word_size));) {
		const uint64_t at = word_at(search, entry, 0) - search->address, info = word_at(search, entry, 1);
		const uint64_t symbol = word_size == 8 ? ELF64_R_SYM(info) : ELF32_R_SYM(info);

		if (symbol == 0 && at < search->size && search->size - at >= word_size)
			memcpy(search->data + at, entry + 2 * word_size, word_size);
	}
	free(relocations);
	return true;
}

static bool search_range(struct module_search *search, uint64_t offset, uint64_t address, uint64_t size)
{
	search->data = (uint8_t *)elf_file_text(search->file, offset, size);
	search->address = address;
	search->size = (size_t)size;

	const bool found = search->data && (scan_data(search) || (relocate_data(search) && scan_data(search)));

	free(search->data);
	return found;
}

static bool search_writable_segments(struct module_search *search)
{
	enum { MOST_WRITABLE_SEGMENTS = 4 };
	unsigned count = 0;
	GElf_Phdr segment;

	for (size_t i = 0; count < MOST_WRITABLE_SEGMENTS && elf_file_next_segment(search->file, &i, &segment);) {
		if (segment.p_type != PT_LOAD || !(segment.p_flags & PF_W))
			continue;
		if (search_range(search, segment.p_offset, segment.p_vaddr, segment.p_filesz))
			return true;
		count++;
	}
	return false;
}

bool go_module_find(struct elf_file *file, const struct layout *layout, struct go_module *module)
{
	struct module_search search = {.file = file,
				       .layout = layout,
				       .module = module,
				       .word_size = gelf_getclass(file->elf) == ELFCLASS32 ? 4 : 8,
				       .swapped = elf_file_is_swapped(file)};
	GElf_Shdr header;

	/* It has had a section of its own since Go 1.26. */
	if ((elf_file_section(file, ".go.module", &header) || elf_file_section(file, ".noptrdata", &header)) &&
	    search_range(&search, header.sh_offset, header.sh_addr, header.sh_size))
		return true;
	/* The section headers can be gone, and llvm-strip garbles their names in the files of some releases. */
	return !elf_file_section(file, ".data", NULL) && search_writable_segments(&search);
}
