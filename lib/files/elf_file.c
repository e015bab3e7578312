/* SPDX-License-Identifier: MIT */
#include "files/elf_file.h"

#include "base/cursor.h"
#include "base/text.h"
#include "files/decompress.h"

#include <errno.h>
#include <limits.h>

#define LARGEST_SECTION ((size_t)UINT32_MAX)

enum { LONGEST_NOTES = 4096, MOST_NOTE_AREAS = 64, MOST_SECTIONS = 1 << 20, COMPRESSED_WITH_ZSTD = 2 };

/* libelf's error numbers are private, so errno tells whether it ran out of memory. Clear it before the call. */
static void check_memory(struct elf_file *file)
{
	file->outcome.context.exhausted |= errno == ENOMEM;
}

static bool own_buffer(struct elf_file *file, uint8_t *buffer)
{
	if (buffer && array_append(&file->outcome.context, &file->buffers, buffer))
		return true;
	free(buffer);
	return false;
}

/* libelf allocates for each section at once, and a sparse file can claim billions. */
static bool has_too_many_sections(const struct input *input)
{
	uint8_t header[sizeof(Elf64_Ehdr)] = {0}, first[sizeof(Elf64_Shdr)] = {0};

	input_read(input, header, sizeof header, 0);

	bool swapped = (header[EI_DATA] == ELFDATA2MSB) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
	bool wide = header[EI_CLASS] == ELFCLASS64;
	uint64_t offset = wide ? load_u64(header + offsetof(Elf64_Ehdr, e_shoff), swapped)
			       : load_u32(header + offsetof(Elf32_Ehdr, e_shoff), swapped);

	/* A count that does not fit the header is the size of the first section. */
	if (offset == 0 ||
	    load_u16(header + (wide ? offsetof(Elf64_Ehdr, e_shnum) : offsetof(Elf32_Ehdr, e_shnum)), swapped) != 0)
		return false;
	input_read(input, first, sizeof first, offset);
	return (wide ? load_u64(first + offsetof(Elf64_Shdr, sh_size), swapped)
		     : load_u32(first + offsetof(Elf32_Shdr, sh_size), swapped)) > MOST_SECTIONS;
}

static Elf *begin_elf(struct elf_file *file)
{
	elf_version(EV_CURRENT);
	if (!file->input.bytes)
		return elf_begin(file->input.descriptor, ELF_C_READ, NULL);

	/* libelf writes to an image, so each handle has its own. */
	char *image = copy_substring(&file->outcome.context, (const char *)file->input.bytes, (size_t)file->size);

	return own_buffer(file, (uint8_t *)image) ? elf_memory(image, (size_t)file->size) : NULL;
}

static bool has_part(const struct elf_file *file, uint64_t offset, uint64_t size)
{
	return size < LARGEST_SECTION && offset < file->size && size <= file->size - offset &&
	       !input_is_sparse(&file->input, offset, size);
}

/* libelf would read and expand a table of any size. */
static bool has_huge_section_names(const struct elf_file *file)
{
	GElf_Shdr header;
	size_t index;

	return elf_getshdrstrndx(file->elf, &index) == 0 && gelf_getshdr(elf_getscn(file->elf, index), &header) &&
	       header.sh_size > (header.sh_flags & SHF_COMPRESSED ? 64 * KIB : 64 * MIB);
}

/* libelf reads these on first use. From here on, asking for them cannot run out of memory unnoticed. */
static bool read_headers(const struct elf_file *file)
{
	GElf_Ehdr header;
	GElf_Shdr section;
	GElf_Phdr segment;

	if (!gelf_getehdr(file->elf, &header) || has_huge_section_names(file))
		return false;
	(void)gelf_getphdr(file->elf, 0, &segment);
	if (gelf_getshdr(elf_nextscn(file->elf, NULL), &section))
		(void)elf_file_section_name(file, &section);
	return errno != ENOMEM;
}

const char *elf_file_begin(struct elf_file *file, struct input input)
{
	uint8_t magic[SELFMAG];

	*file = (struct elf_file){.size = input.size, .input = input};
	if (input.size < sizeof magic || input_read(&input, magic, sizeof magic, 0) != sizeof magic ||
	    memcmp(magic, ELFMAG, SELFMAG) != 0)
		return "not an ELF file";
	errno = 0;
	file->elf = has_too_many_sections(&input) ? NULL : begin_elf(file);
	if (file->elf && read_headers(file))
		return NULL;
	check_memory(file);
	return "its ELF header is damaged";
}

void elf_file_done_reading(struct elf_file *file)
{
	if (file->elf && !file->input.bytes)
		elf_cntl(file->elf, ELF_C_FDDONE);
	input_close(&file->input);
}

void elf_file_close(struct elf_file *file)
{
	elf_end(file->elf);
	input_close(&file->input);
	for (size_t i = 0; i < file->buffers.count; i++)
		free(file->buffers.items[i]);
	free(file->buffers.items);
	outcome_clear(&file->outcome);
	*file = (struct elf_file){0};
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
	size_t names;
	const char *name =
		elf_getshdrstrndx(file->elf, &names) == 0 ? elf_strptr(file->elf, names, header->sh_name) : NULL;

	return name ? name : "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
	GElf_Shdr unwanted;

	if (!header)
		header = &unwanted;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (!gelf_getshdr(section, header) || header->sh_type == SHT_NOBITS || header->sh_size == 0)
			continue;

		const char *found = elf_file_section_name(file, header);

		if (strcmp(found, name) == 0 || (starts_with(found, ".zdebug") && strcmp(found + 2, name + 1) == 0))
			return section;
	}
	return NULL;
}

Elf_Scn *elf_file_section_of_type(const struct elf_file *file, uint32_t type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type == type)
			return section;
	}
	return NULL;
}

/*
 * For a libelf without zstd, which it has from 0.189 on if it was built so. Both views of the section are replaced,
 * because libdw reads the converted one up to 0.188 and the raw one in later releases.
 */
static bool unpack_zstd_section(struct elf_file *file, Elf_Scn *section, GElf_Shdr *header, size_t size)
{
	size_t skipped = gelf_fsize(file->elf, ELF_T_CHDR, 1, EV_CURRENT);
	Elf_Data *raw = elf_rawdata(section, NULL), *data = elf_getdata(section, NULL);
	struct unpacked unpacked;

	if (!raw || !data || data->d_size < skipped ||
	    decompress(&file->outcome.context, (const uint8_t *)data->d_buf + skipped, data->d_size - skipped, size,
		       &unpacked) != PFA_REASON_NONE ||
	    !own_buffer(file, unpacked.items))
		return false;
	raw->d_buf = data->d_buf = unpacked.items;
	raw->d_size = data->d_size = unpacked.count;
	raw->d_type = data->d_type = ELF_T_BYTE;
	header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	return gelf_update_shdr(section, header);
}

static bool unpack_section(struct elf_file *file, Elf_Scn *section, GElf_Shdr *header)
{
	GElf_Chdr compression;

	if (!(header->sh_flags & SHF_COMPRESSED)) {
		/* This fails harmlessly on a section that is already unpacked. */
		if (starts_with(elf_file_section_name(file, header), ".zdebug"))
			(void)elf_compress_gnu(section, 0, 0);
		return errno != ENOMEM;
	}
	if (!gelf_getchdr(section, &compression) ||
	    compression.ch_size > MIN(LARGEST_SECTION, largest_expansion(header->sh_size)))
		return false;
	if (elf_compress(section, 0, 0) >= 0)
		return true;
	return compression.ch_type == COMPRESSED_WITH_ZSTD && errno != ENOMEM &&
	       unpack_zstd_section(file, section, header, (size_t)compression.ch_size);
}

Elf_Data *elf_file_data(struct elf_file *file, Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS || header.sh_size > LARGEST_SECTION ||
	    input_is_sparse(&file->input, header.sh_offset, header.sh_size))
		return NULL;
	errno = 0;

	Elf_Data *data = unpack_section(file, section, &header) ? elf_getdata(section, NULL) : NULL;

	/* Without the memory to convert from the other byte order, libelf returns data that has no buffer. */
	if (data && data->d_buf)
		return data;
	check_memory(file);
	return NULL;
}

Elf_Data *elf_file_named_data(struct elf_file *file, const char *name, GElf_Shdr *header)
{
	Elf_Scn *section = elf_file_section(file, name, header);
	Elf_Data *data = section ? elf_file_data(file, section) : NULL;

	if (section && !data)
		outcome_add_trouble(&file->outcome, PFA_REASON_DAMAGED, "its section %s cannot be read", name);
	return data;
}

Elf_Data *elf_file_part(struct elf_file *file, uint64_t offset, uint64_t size, Elf_Type type)
{
	if (size == 0 || !has_part(file, offset, size))
		return NULL;
	errno = 0;

	Elf_Data *data = elf_getdata_rawchunk(file->elf, (int64_t)offset, (size_t)size, type);

	if (!data)
		check_memory(file);
	return data;
}

char *elf_file_text(struct elf_file *file, uint64_t offset, uint64_t size)
{
	char *text =
		has_part(file, offset, size) ? allocate_uninitialised(&file->outcome.context, (size_t)size + 1) : NULL;

	if (!text || input_read(&file->input, text, (size_t)size, offset) != size) {
		free(text);
		return NULL;
	}
	text[size] = '\0';
	return text;
}

char *elf_file_strings(struct elf_file *file, size_t section_index, size_t *size)
{
	Elf_Scn *section = elf_getscn(file->elf, section_index);
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || header.sh_type != SHT_STRTAB)
		return NULL;
	if (header.sh_flags & SHF_COMPRESSED) {
		const Elf_Data *data = elf_file_data(file, section);

		*size = data ? data->d_size : 0;
		return data ? copy_substring(&file->outcome.context, data->d_buf, data->d_size) : NULL;
	}
	*size = (size_t)header.sh_size;
	return elf_file_text(file, header.sh_offset, header.sh_size);
}

bool elf_file_next_segment(const struct elf_file *file, size_t *index, GElf_Phdr *header)
{
	return *index < PN_XNUM && gelf_getphdr(file->elf, (int)(*index)++, header);
}

bool elf_file_is_swapped(const struct elf_file *file)
{
	const char *identity = elf_getident(file->elf, NULL);

	return identity && (identity[EI_DATA] == ELFDATA2MSB) != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}

struct build_id build_id_in_notes(const uint8_t *notes, size_t size, size_t alignment, bool swapped)
{
	struct cursor cursor = cursor_over(notes, size, swapped);

	while (!cursor.overrun) {
		uint32_t name_size = cursor_u32(&cursor), id_size = cursor_u32(&cursor), type = cursor_u32(&cursor);
		const uint8_t *name = cursor_bytes(&cursor, name_size);

		cursor_bytes(&cursor, -(size_t)(cursor.next - notes) % alignment);

		const uint8_t *id = cursor_bytes(&cursor, id_size);

		if (name && id && type == NT_GNU_BUILD_ID && name_size == sizeof ELF_NOTE_GNU &&
		    memcmp(name, ELF_NOTE_GNU, name_size) == 0)
			return build_id_from(id, id_size);
		cursor_bytes(&cursor, -(size_t)(cursor.next - notes) % alignment);
	}
	return (struct build_id){0};
}

static struct build_id build_id_at(const struct elf_file *file, uint64_t offset, uint64_t size, uint64_t alignment)
{
	uint8_t notes[LONGEST_NOTES];
	size_t got = input_read(&file->input, notes, (size_t)MIN(size, sizeof notes), offset);

	return build_id_in_notes(notes, got, alignment == 8 ? 8 : 4, elf_file_is_swapped(file));
}

struct build_id elf_file_build_id(struct elf_file *file)
{
	struct build_id id = {0};
	size_t areas = 0;
	GElf_Shdr header;
	GElf_Phdr segment;

	/* Sections come first, because the program headers of a debug file can point anywhere. */
	for (Elf_Scn *section = NULL; id.size == 0 && (section = elf_nextscn(file->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE && areas++ < MOST_NOTE_AREAS)
			id = build_id_at(file, header.sh_offset, header.sh_size, header.sh_addralign);
	}
	for (size_t i = 0; id.size == 0 && elf_file_next_segment(file, &i, &segment);) {
		if (segment.p_type == PT_NOTE && areas++ < MOST_NOTE_AREAS)
			id = build_id_at(file, segment.p_offset, segment.p_filesz, segment.p_align);
	}
	return id;
}
