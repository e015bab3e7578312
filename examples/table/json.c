/* SPDX-License-Identifier: MIT */
#include "common/json.h"
#include "common/terminal.h"
#include "table/lines.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void write_source_line(struct json *json, const char *key, const pfa_row *row)
{
	char *text = NULL;

	if (row->file && asprintf(&text, "%s:%" PRIu32, row->file, row->line) < 0)
		text = must_have(NULL);
	json_string(json, key, text);
	json_string(json, "file", row->file);
	json_number_if(json, "line", row->line, row->line > 0);
	free(text);
}

static void write_block(struct json *json, const char *key, const pfa_row *row)
{
	json_open_object(json, key);
	if (row->flags & PFA_ROW_HAS_BLOCK_START)
		json_address(json, "start", row->block_start);
	else
		json_null(json, "start");
	json_address(json, "end", row->address);
	json_close_object(json);
}

static void write_value(struct json *json, const char *name, const pfa_key_value *value)
{
	if (value->kind == PFA_KEY_VALUE_UNSIGNED)
		json_number(json, name, value->number);
	else if (value->kind == PFA_KEY_VALUE_SIGNED)
		json_signed(json, name, (int64_t)value->number);
	else if (value->kind == PFA_KEY_VALUE_ADDRESS)
		json_address(json, name, value->number);
	else if (strcmp(name, "dso_daddr") == 0)
		json_string(json, name, pfa_dso_path(value->dso));
	else
		json_string(json, name, value->text);
}

/* The keys that have a field in a row keep the forms of the first release. */
static void write_key(struct json *json, pfa_histogram *histogram, const pfa_report_line *line, size_t position)
{
	const pfa_row *row = pfa_histogram_row(histogram, line->table, line->row);
	const char *name = pfa_histogram_key_name(histogram, position);
	const uint32_t key = pfa_histogram_key(histogram, position);

	switch (key) {
	case PFA_KEY_COMM:
		json_string(json, name, row->comm);
		break;
	case PFA_KEY_PID:
		json_id(json, name, row->pid);
		break;
	case PFA_KEY_TID:
		json_id(json, name, row->tid);
		break;
	case PFA_KEY_CPU:
		json_id(json, name, row->cpu);
		break;
	case PFA_KEY_DSO:
	case PFA_KEY_DSO_FROM:
	case PFA_KEY_DSO_TO:
		json_string(json, name, pfa_dso_path(key == PFA_KEY_DSO_TO ? row->dso_to : row->dso));
		break;
	case PFA_KEY_SYMBOL:
	case PFA_KEY_SYMBOL_FROM:
	case PFA_KEY_SYMBOL_TO:
		json_string(json, name, pfa_symbol_name(key == PFA_KEY_SYMBOL_TO ? row->symbol_to : row->symbol));
		break;
	case PFA_KEY_ADDRESS:
		if (row->dso || row->address != 0)
			json_address(json, name, row->address);
		else
			json_null(json, name);
		break;
	case PFA_KEY_SRCLINE:
		write_source_line(json, name, row);
		break;
	case PFA_KEY_MISPREDICT:
		if (row->branch_flags)
			json_bool(json, name, row->branch_flags & PFA_BRANCH_MISPREDICTED);
		else
			json_null(json, name);
		break;
	case PFA_KEY_CYCLES:
		json_number_if(json, name, row->cycles, row->cycles > 0);
		break;
	case PFA_KEY_BLOCK:
		write_block(json, name, row);
		break;
	default:
		write_value(json, name, pfa_histogram_value(histogram, line->table, line->row, position));
		break;
	}
}

static void write_tree(struct json *json, const pfa_histogram *histogram, uint32_t detail)
{
	const pfa_tree_node *node;

	json_open_list(json, "tree");
	for (size_t i = 0; (node = pfa_histogram_tree_node(histogram, i)); i++) {
		json_open_object(json, NULL);
		json_number(json, "depth", node->depth);
		json_string(json, "dso", pfa_dso_path(node->dso));
		json_string(json, "symbol", pfa_symbol_name(node->symbol));
		if (detail == PFA_TREE_BY_ADDRESS)
			json_address(json, "address", node->elf_address);
		if (detail != 0) {
			json_string(json, "file", node->file);
			json_number_if(json, "line", node->line, node->line > 0);
		}
		json_frame_flags(json, node->flags);
		json_number(json, "samples", node->samples);
		json_number(json, "period", node->period);
		json_close_object(json);
	}
	json_close_list(json);
}

static pfa_status write_row(struct json *json, const struct lines *lines, size_t index, pfa_error *error)
{
	const pfa_report_line *line = pfa_view_line(lines->view, index, 0);
	const pfa_row *row = pfa_histogram_row(lines->histogram, line->table, line->row);
	size_t node_count;
	pfa_status status = lines_build_tree(lines, index, &node_count, error);

	json_open_object(json, NULL);
	for (size_t key = 0; pfa_histogram_key_name(lines->histogram, key); key++)
		write_key(json, lines->histogram, line, key);
	json_frame_flags(json, row->flags);
	json_number(json, "samples", row->samples);
	json_number(json, "period", row->period);
	if (lines->style->children) {
		json_number(json, "children_samples", row->children_samples);
		json_number(json, "children_period", row->children_period);
	}
	if (node_count > 0)
		write_tree(json, lines->histogram, lines->style->tree.detail);
	json_close_object(json);
	return status;
}

pfa_status report_print_json(pfa_histogram *histogram, const struct report_style *style, FILE *out, pfa_error *error)
{
	pfa_status status = PFA_OK;
	const pfa_table *table;
	struct json json;

	json_init(&json, out);
	json_open_object(&json, NULL);
	json_open_list(&json, "events");
	for (size_t index = 0; status == PFA_OK && (table = pfa_histogram_table(histogram, index)); index++) {
		struct lines lines;

		status = lines_init(&lines, histogram, style, index, 1, error);
		json_open_object(&json, NULL);
		json_string(&json, "event", table->event);
		json_number(&json, "samples", table->samples);
		json_number(&json, "period", table->period);
		if (table->filtered_samples > 0) {
			json_number(&json, "filtered_samples", table->filtered_samples);
			json_number(&json, "filtered_period", table->filtered_period);
		}
		json_open_list(&json, "rows");
		for (size_t row = 0; row < lines.count && status == PFA_OK; row++)
			status = write_row(&json, &lines, row, error);
		pfa_view_put(lines.view);
		json_close_list(&json);
		json_close_object(&json);
	}
	json_close_list(&json);
	json_close_object(&json);
	json_end_document(&json);
	json_exit(&json);
	return status;
}
