/* SPDX-License-Identifier: MIT */
#include "symbol/call_frames.h"

#include "symbol/frame_table.h"
#include "symbol/known_code.h"

struct call_frames {
	struct frame_table eh_frame, debug_frame;
	bool debug_frame_tried;
	struct code_layout layout;
	struct table rules; /* Most places have the same rule as many others. */
};

static const struct unwind_rule no_rule = {.kind = RULE_NONE}, not_code = {.kind = RULE_NOT_CODE};

static uint8_t address_size(const struct elf_file *file)
{
	return gelf_getclass(file->elf) == ELFCLASS32 ? 4 : 8;
}

static struct section_bytes read_chunk(const struct elf_file *file, uint64_t offset, uint64_t size, uint64_t address)
{
	const Elf_Data *data = offset < file->size && size <= file->size - offset
				       ? elf_getdata_rawchunk(file->elf, (int64_t)offset, (size_t)size, ELF_T_BYTE)
				       : NULL;

	return data ? (struct section_bytes){data->d_buf, data->d_size, address, elf_file_is_swapped(file)}
		    : (struct section_bytes){0};
}

/* The address that an .eh_frame_hdr gives for its .eh_frame, or 0. */
static uint64_t read_eh_frame_address(const struct elf_file *file, const GElf_Phdr *segment)
{
	enum { VERSION_AND_ENCODINGS = 4, LONGEST_POINTER = 10 };
	uint64_t size = MIN(segment->p_filesz, VERSION_AND_ENCODINGS + LONGEST_POINTER);
	struct frame_table header = {.section = read_chunk(file, segment->p_offset, size, segment->p_vaddr),
				     .address_size = address_size(file)};
	struct cursor cursor = section_cursor(&header.section, 0);
	const uint8_t *start = cursor_bytes(&cursor, VERSION_AND_ENCODINGS);

	return start && start[0] == 1 ? frame_table_pointer(&header, &cursor, start[1]) : 0;
}

/* Without section headers its size is unknown, but it ends with an empty entry. */
static struct section_bytes find_eh_frame_by_segments(const struct elf_file *file)
{
	uint64_t address = 0;
	GElf_Phdr segment;

	for (size_t i = 0; !address && elf_file_next_segment(file, &i, &segment);) {
		if (segment.p_type == PT_GNU_EH_FRAME)
			address = read_eh_frame_address(file, &segment);
	}
	for (size_t i = 0; address && elf_file_next_segment(file, &i, &segment);) {
		uint64_t skipped = address - segment.p_vaddr;

		if (segment.p_type == PT_LOAD && skipped < segment.p_filesz)
			return read_chunk(file, segment.p_offset + skipped, segment.p_filesz - skipped, address);
	}
	return (struct section_bytes){0};
}

static void load_table(pfa_dso *dso, enum file_need need, struct frame_table *table)
{
	struct elf_file file = {0};

	if (!dso_open_for(dso, need, &file))
		return;

	bool is_eh_frame = need == NEED_EH_FRAME;
	struct section_bytes section = section_load(dso, &file, is_eh_frame ? ".eh_frame" : ".debug_frame");

	if (!section.bytes && is_eh_frame)
		section = find_eh_frame_by_segments(&file);

	uint8_t *copy = section.bytes ? arena_allocate(dso->context, &dso->arena, section.size) : NULL;

	if (copy) {
		section.bytes = memcpy(copy, section.bytes, section.size);
		*table = (struct frame_table){section, is_eh_frame, .address_size = address_size(&file)};
		frame_table_index(dso->context, table, code_span(&file));
	}
	if (table->damaged)
		dso_note_trouble(dso, &file, PFA_REASON_DAMAGED, "some of its call frame information is damaged");
	elf_file_close(&file);
}

static struct call_frames *open_call_frames(pfa_dso *dso)
{
	if (dso->call_frames)
		return dso->call_frames;
	dso->call_frames = allocate(dso->context, sizeof *dso->call_frames);
	if (dso->call_frames) {
		code_layout_read(dso, &dso->call_frames->layout);
		load_table(dso, NEED_EH_FRAME, &dso->call_frames->eh_frame);
	}
	return dso->call_frames;
}

static size_t rule_size(const struct unwind_rule *rule)
{
	return sizeof *rule + rule->count * sizeof *rule->changed;
}

static bool rule_matches(const void *item, const void *key)
{
	return rule_size(item) == rule_size(key) && memcmp(item, key, rule_size(key)) == 0;
}

/* Field by field, so that the padding stays zero and rules can be compared as bytes. */
static void copy_recovery(struct recovery *copy, const struct recovery *recovery, uint8_t target)
{
	copy->expression = recovery->expression;
	copy->offset = recovery->offset;
	copy->kind = recovery->kind;
	copy->source = recovery->source;
	copy->target = target;
}

static const struct unwind_rule *intern_rule(pfa_dso *dso, const struct unwind_row *row)
{
	union {
		struct unwind_rule rule;
		uint8_t room[sizeof(struct unwind_rule) + sizeof row->registers];
	} draft;
	struct unwind_rule *rule = memset(&draft, 0, sizeof draft);
	struct table *rules = &dso->call_frames->rules;

	rule->machine = dso->call_frames->layout.machine;
	rule->kind = (uint8_t)row->kind;
	rule->return_register = row->return_register;
	copy_recovery(&rule->cfa, &row->cfa, 0);
	for (unsigned number = 0; number < UNWIND_REGISTERS; number++) {
		if (row->registers[number].kind != RECOVER_UNCHANGED)
			copy_recovery(&rule->changed[rule->count++], &row->registers[number], (uint8_t)number);
	}

	uint64_t hash = hash_bytes(rule, rule_size(rule));
	struct unwind_rule *kept = table_find(rules, hash, rule_matches, rule);

	if (kept)
		return kept;
	kept = arena_allocate(dso->context, &dso->arena, rule_size(rule));
	if (!kept || !table_insert(dso->context, rules, hash, memcpy(kept, rule, rule_size(rule))))
		return &no_rule;
	return kept;
}

static const struct unwind_rule *find_rule(struct place *place)
{
	pfa_dso *dso = place->dso;
	uint64_t address;

	if (dso->kind == PFA_DSO_MEMORY)
		return &not_code;
	if (!dso_has_file_offsets(dso) || !dso_locate(dso, place->offset, &address))
		return &no_rule;
	if (!dso_segment_at_offset(dso, place->offset)->executable)
		return &not_code;

	struct call_frames *frames = open_call_frames(dso);

	if (!frames)
		return &no_rule;

	struct unwind_row row = {0};

	frame_table_find(&frames->eh_frame, address, &row);
	if (row.kind == RULE_NONE && !frames->debug_frame_tried) {
		frames->debug_frame_tried = true;
		load_table(dso, NEED_DEBUG_FRAME, &frames->debug_frame);
	}
	if (row.kind == RULE_NONE)
		frame_table_find(&frames->debug_frame, address, &row);
	if (row.kind == RULE_NONE)
		known_code_describe(&frames->layout, place, address, &row);
	else
		known_code_correct(&frames->layout, &row);
	return intern_rule(dso, &row);
}

const struct unwind_rule *call_frames_lookup(struct place *place)
{
	place->unwind_rule = find_rule(place);
	return place->unwind_rule;
}

void call_frames_free(struct call_frames *frames)
{
	if (!frames)
		return;
	frame_table_exit(&frames->eh_frame);
	frame_table_exit(&frames->debug_frame);
	table_exit(&frames->rules);
	free(frames);
}
