/* SPDX-License-Identifier: MIT */
#include "common/json.h"

#include "diff/rows.h"

#include <string.h>

static const char *prefixed(const char *prefix, const char *key)
{
	static char name[64];

	snprintf(name, sizeof name, "%s%s", prefix, key);
	return name;
}

static void write_change(struct json *json, const char *prefix, const pfa_diff_change *change)
{
	const bool is_own = !*prefix;

	json_number(json, is_own ? "old_samples" : "old_children_samples", change->old_samples);
	json_number(json, is_own ? "new_samples" : "new_children_samples", change->new_samples);
	json_number(json, is_own ? "old_period" : "old_children_period", change->old_period);
	json_number(json, is_own ? "new_period" : "new_children_period", change->new_period);
	/* These two are as pfa-report would give them for the new recording. */
	json_number(json, prefixed(prefix, "samples"), change->new_samples);
	json_number(json, prefixed(prefix, "period"), change->new_period);
	json_real(json, prefixed(prefix, "change"), change->absolute);
	json_real(json, prefixed(prefix, "relative_change"), change->relative);
	json_real(json, prefixed(prefix, "percent_of_total"), change->percent);
	json_real(json, prefixed(prefix, "chance"), change->chance);
	json_bool(json, prefixed(prefix, "beyond_noise"), change->flags & PFA_CHANGE_BEYOND_NOISE);
}

static bool is_id(const char *key)
{
	return strcmp(key, "pid") == 0 || strcmp(key, "tid") == 0 || strcmp(key, "cpu") == 0;
}

static void write_value(struct json *json, const char *key, const pfa_diff_value *value)
{
	if (is_id(key))
		json_id(json, key, (int32_t)value->number);
	else if (value->kind == PFA_KEY_VALUE_UNSIGNED)
		json_number(json, key, value->number);
	else if (value->kind == PFA_KEY_VALUE_SIGNED)
		json_signed(json, key, (int64_t)value->number);
	else if (value->kind == PFA_KEY_VALUE_ADDRESS)
		json_address(json, key, value->number);
	else if (strcmp(key, "mispredict") == 0 && value->text)
		json_bool(json, key, *value->text == 'Y');
	else
		json_string(json, key, value->object && value->text == value->object ? value->path : value->text);
	if (value->signature && strncmp(key, "symbol", strlen("symbol")) == 0)
		json_string(json, prefixed("signature", key + strlen("symbol")), value->signature);
}

static void write_table(struct json *json, const pfa_diff *diff, size_t index, const struct diff_style *style)
{
	const pfa_compared_table *table = pfa_diff_table(diff, index);
	const char *key;

	json_open_object(json, NULL);
	json_string(json, "event", table->new_event);
	json_string(json, "old_event", table->old_event);
	write_change(json, "", pfa_diff_total_change(diff, index));
	json_real(json, "worst_regression", table->worst_regression);
	json_open_list(json, "rows");
	for (size_t row = 0; row < table->row_count; row++) {
		if (!row_is_shown(diff, index, row, style))
			continue;
		json_open_object(json, NULL);
		for (size_t i = 0; (key = pfa_diff_key_name(diff, i)); i++)
			write_value(json, key, pfa_diff_row_value(diff, index, row, i));
		write_change(json, "", pfa_diff_row_change(diff, index, row, PFA_MEASURE_SELF));
		if (style->children)
			write_change(json, "children_", pfa_diff_row_change(diff, index, row, PFA_MEASURE_CHILDREN));
		json_close_object(json);
	}
	json_close_list(json);
	json_close_object(json);
}

void diff_print_json(const pfa_diff *diff, const struct diff_style *style, FILE *out)
{
	struct json json;

	json_init(&json, out);
	json_open_object(&json, NULL);
	json_bool(&json, "normalized", style->is_normalized);
	json_open_list(&json, "events");
	for (size_t i = 0; i < pfa_diff_table_count(diff); i++)
		write_table(&json, diff, i, style);
	json_close_list(&json);
	json_close_object(&json);
	json_end_document(&json);
	json_exit(&json);
}
