/* SPDX-License-Identifier: MIT */
#include "object/call_frames.h"

#include "cfi/frame_file.h"
#include "cfi/known_code.h"
#include "cfi/rule_set.h"
#include "files/open.h"
#include "go/go_frames.h"
#include "object/elf_object.h"
#include "object/preload.h"

struct call_frames {
	struct frame_file eh_frame, debug_frame;
	bool debug_frame_tried;
	struct code_layout layout;
	struct rule_set rules;
};

static const struct unwind_rule no_rule = {.kind = RULE_NONE}, not_code = {.kind = RULE_NOT_CODE};

static void load_table(pfa_dso *dso, enum file_need need, struct frame_file *frames)
{
	struct elf_file file;

	if (!dso_open_for(dso, need, &file))
		return;
	if (need == NEED_EH_FRAME && preloads_take_eh_frame(dso->preloads, file.candidate, frames)) {
		files_close(&dso->files, &file);
		return;
	}
	frames->file = file;
	frame_file_load(frames, need == NEED_EH_FRAME);
	files_report(&dso->files, &frames->file);
}

static struct call_frames *open_call_frames(pfa_dso *dso)
{
	struct elf_file code;

	if (dso->call_frames)
		return dso->call_frames;
	dso->call_frames = allocate(dso->context, sizeof *dso->call_frames);
	if (!dso->call_frames)
		return NULL;
	if (dso_open_for(dso, NEED_CODE, &code)) {
		code_layout_read(&code, &dso->call_frames->layout);
		files_close(&dso->files, &code);
	}
	load_table(dso, NEED_EH_FRAME, &dso->call_frames->eh_frame);
	return dso->call_frames;
}

static void describe_by_instructions(struct place *place, uint64_t address, struct unwind_row *row)
{
	pfa_dso *dso = place->dso;
	const pfa_symbol *symbol = place_symbol(place);
	const struct segment *segment = layout_segment_at_address(&dso->layout, address);
	const size_t before = segment ? (size_t)MIN(address - segment->address, BYTES_BEFORE) : 0;
	struct code_site site = {.address = address,
				 .function = pfa_symbol_linkage_name(symbol),
				 .function_start = pfa_symbol_address(symbol)};

	dso_read_code(dso, address - before, site.window.bytes + BYTES_BEFORE - before, before + BYTES_AFTER);
	known_code_describe(&dso->call_frames->layout, &site, row);
}

/* The kernel fixes the layout of a signal frame, and the rules in qemu-i386's vDSO are a word off. */
static void prefer_known_trampoline(struct place *place, uint64_t address, struct unwind_row *row)
{
	struct unwind_row known = {0};

	describe_by_instructions(place, address, &known);
	if (known.kind == RULE_SIGNAL_FRAME)
		*row = known;
}

/* Go's .debug_frame is made from the same frame sizes as its own table, but leads astray where stacks are switched. */
static void find_without_eh_frame(pfa_dso *dso, uint64_t address, struct unwind_row *row)
{
	const struct go_table *go = elf_object_go_table(dso, PFA_USE_UNWINDING);
	struct call_frames *frames = dso->call_frames;

	if (go && go_frames_find(go, address, row))
		return;
	if (!frames->debug_frame_tried) {
		frames->debug_frame_tried = true;
		load_table(dso, NEED_DEBUG_FRAME, &frames->debug_frame);
	}
	frame_table_find(&frames->debug_frame.table, address, row);
}

const struct unwind_rule *call_frames_not_code(struct place *place)
{
	(void)place;
	return &not_code;
}

const struct unwind_rule *call_frames_find_rule(struct place *place)
{
	pfa_dso *dso = place->dso;
	uint64_t address;

	if (!dso_locate(dso, place->offset, &address))
		return &no_rule;
	if (!layout_segment_at_offset(&dso->layout, place->offset)->executable)
		return &not_code;

	struct call_frames *frames = open_call_frames(dso);

	if (!frames)
		return &no_rule;

	struct unwind_row row = {0};

	frame_table_find(&frames->eh_frame.table, address, &row);
	if (row.kind == RULE_NONE)
		find_without_eh_frame(dso, address, &row);
	if (row.kind == RULE_NONE)
		describe_by_instructions(place, address, &row);
	else if (row.kind == RULE_SIGNAL_FRAME && frames->layout.machine == EM_386)
		prefer_known_trampoline(place, address, &row);
	else
		known_code_correct(&frames->layout, &row);

	const struct unwind_rule *rule = rule_set_intern(dso->context, &frames->rules, frames->layout.machine, &row);

	return rule ? rule : &no_rule;
}

const struct unwind_rule *call_frames_lookup(struct place *place)
{
	const struct dso_operations *operations = place->dso->operations;

	place->unwind_rule = operations->find_unwind_rule ? operations->find_unwind_rule(place) : &no_rule;
	return place->unwind_rule;
}

void call_frames_lookup_soon(const struct place *place)
{
	uint64_t address;

	if (place->dso->call_frames && layout_locate_code(&place->dso->layout, place->offset, &address))
		frame_table_find_soon(&place->dso->call_frames->eh_frame.table, address);
}

void call_frames_free(struct call_frames *frames)
{
	if (!frames)
		return;
	frame_file_exit(&frames->eh_frame);
	frame_file_exit(&frames->debug_frame);
	rule_set_exit(&frames->rules);
	free(frames);
}
