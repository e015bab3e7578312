/* SPDX-License-Identifier: MIT */
#include "common/json.h"
#include "annotate/listing_writer.h"

enum { LONGEST_INSTRUCTION = 16 };

static void write_bytes(struct json *json, const pfa_instruction *instruction)
{
	char digits[2 * LONGEST_INSTRUCTION + 1] = "";

	for (size_t i = 0; i < instruction->byte_count && i < LONGEST_INSTRUCTION; i++)
		snprintf(digits + 2 * i, sizeof digits - 2 * i, "%02x", instruction->bytes[i]);
	json_string(json, "bytes", instruction->bytes ? digits : NULL);
}

static void write_ipc(struct json *json, double ipc)
{
	if (ipc > 0)
		json_real(json, "ipc", ipc);
	else
		json_null(json, "ipc");
}

static void write_branch(struct json *json, const pfa_instruction *instruction, size_t counter_count)
{
	json_number(json, "taken", instruction->taken);
	json_number(json, "mispredicted", instruction->mispredicted);
	json_number(json, "cycles", instruction->cycles);
	write_ipc(json, instruction->ipc);
	if (!instruction->counters)
		return;
	json_open_list(json, "counters");
	for (size_t i = 0; i < counter_count; i++)
		json_number(json, NULL, instruction->counters[i]);
	json_close_list(json);
	json_open_list(json, "saturated");
	for (size_t i = 0; i < counter_count; i++)
		json_bool(json, NULL, instruction->saturated >> i & 1);
	json_close_list(json);
}

static void write_flag(struct json *json, const char *key, uint32_t flag)
{
	if (flag)
		json_bool(json, key, true);
}

static void write_instruction(struct json *json, const pfa_instruction *instruction, size_t counter_count)
{
	json_open_object(json, NULL);
	json_address(json, "address", instruction->address);
	json_string(json, "text", instruction->text);
	write_bytes(json, instruction);
	json_number(json, "samples", instruction->samples);
	json_number(json, "period", instruction->period);
	json_string(json, "file", instruction->file);
	json_number_if(json, "line", instruction->line, instruction->line != 0);
	write_flag(json, "inlined", instruction->flags & PFA_INSTRUCTION_INLINED);
	write_flag(json, "undecoded", instruction->flags & PFA_INSTRUCTION_UNDECODED);
	write_flag(json, "after_gap", instruction->flags & PFA_INSTRUCTION_AFTER_GAP);
	if (instruction->target) {
		json_address(json, "target", instruction->target);
		json_string(json, "target_symbol",
			    instruction->target_symbol ? pfa_symbol_name(instruction->target_symbol) : NULL);
	}
	if (instruction->taken)
		write_branch(json, instruction, counter_count);
	json_close_object(json);
}

void write_json_listing(FILE *out, const struct shown_listing *shown)
{
	const pfa_listing *listing = shown->listing;
	const pfa_instruction *instruction;
	struct json json;

	json_init(&json, out);
	json_open_object(&json, NULL);
	json_string(&json, "symbol", pfa_symbol_name(listing->total->symbol));
	json_string(&json, "dso", pfa_dso_path(pfa_symbol_dso(listing->total->symbol)));
	json_string(&json, "event", shown->event->name);
	json_number(&json, "samples", listing->total->samples);
	json_number(&json, "period", listing->total->period);
	write_ipc(&json, listing->ipc);
	json_real(&json, "ipc_coverage", listing->ipc_coverage);
	write_flag(&json, "partial", listing->flags & PFA_LISTING_PARTIAL);
	write_flag(&json, "no_code", listing->flags & (PFA_LISTING_NO_CODE | PFA_LISTING_NO_DISASSEMBLER));
	write_flag(&json, "undecodable_counters", listing->flags & PFA_LISTING_UNDECODABLE_COUNTERS);
	json_open_list(&json, "counted_events");
	for (size_t i = 0; i < listing->counter_count; i++) {
		const pfa_event *counted = pfa_environment_counted_event(shown->environment, shown->event, i);

		json_string(&json, NULL, counted ? counted->name : NULL);
	}
	json_close_list(&json);
	json_open_list(&json, "instructions");
	for (size_t i = 0; (instruction = pfa_annotation_instruction(shown->annotation, i)); i++)
		write_instruction(&json, instruction, listing->counter_count);
	json_close_list(&json);
	json_close_object(&json);
	json_end_document(&json);
	json_exit(&json);
}
