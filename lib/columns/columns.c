/* SPDX-License-Identifier: MIT */
/* Choosing columns, and the loop that fills them. */
#include "base/sized.h"
#include "columns/column_table.h"
#include "session/session.h"

#include <perfanalysis/filter.h>
#include <stdio.h>

enum { MOST_COLUMNS = 256 };

struct pfa_columns {
	struct refcount refs;
	pfa_session *session;
	pfa_filter *filter;
	char *names; /* Cut up at its commas. The names of fields point into it. */
	ARRAY(struct column) list;
};

static pfa_status fail_unknown_column(const char *name, pfa_error *error)
{
	char names[sizeof error->message / 2] = "";
	size_t used = 0;

	for (const struct column_type *type = column_types; type->name && used < sizeof names; type++)
		used += (size_t)snprintf(names + used, sizeof names - used, "%s, ", type->name);
	return fail(error, PFA_ERROR_ARGUMENT, "there is no column '%.100s'; the columns are %sand %s", name, names,
		    field_column_type.name);
}

static pfa_status add_column(pfa_columns *columns, const char *name, pfa_error *error)
{
	pfa_context *context = columns->session->context;
	struct column column = {.type = column_types, .dictionary = {.context = context}};

	if (starts_with(name, FIELD_PREFIX)) {
		column.type = &field_column_type;
		column.field_name = name + strlen(FIELD_PREFIX);
	}
	while (!column.field_name && column.type->name && strcmp(column.type->name, name) != 0)
		column.type++;
	if (!column.type->name)
		return fail_unknown_column(name, error);
	if (columns->list.count == MOST_COLUMNS)
		return fail(error, PFA_ERROR_ARGUMENT, "there can be at most %d columns", MOST_COLUMNS);
	column.kind = column.type->kind;
	column_learn_kind(&column, &columns->session->environment);
	return array_append(context, &columns->list, column) ? PFA_OK : fail_memory(error);
}

pfa_status pfa_columns_new(pfa_session *session, const char *names, const pfa_columns_options *options,
			   pfa_columns **columns, pfa_error *error)
{
	if (columns)
		*columns = NULL;
	if (!session || !names || !columns)
		return fail_null(error);

	pfa_columns_options given;
	pfa_status status = read_sized(&given, sizeof given, options, "pfa_columns_options", error);

	if (status != PFA_OK || (status = check_flags(given.flags, 0, "pfa_columns_options", error)) != PFA_OK)
		return status;

	pfa_columns *made = allocate(session->context, sizeof *made);

	if (!made)
		return fail_memory(error);
	refcount_init(&made->refs, "columns");
	made->session = pfa_session_get(session);
	made->filter = pfa_filter_get(given.filter);
	made->names = copy_string(session->context, names);
	status = made->names ? PFA_OK : fail_memory(error);
	for (char *rest = made->names; status == PFA_OK && rest;)
		status = add_column(made, strsep(&rest, ","), error);
	if (status == PFA_OK)
		*columns = made;
	else
		pfa_columns_put(made);
	return status;
}

pfa_columns *pfa_columns_get(pfa_columns *columns)
{
	if (columns)
		refcount_take(&columns->refs);
	return columns;
}

void pfa_columns_reset(pfa_columns *columns)
{
	for (size_t i = 0; columns && i < columns->list.count; i++)
		dictionary_clear(&columns->list.items[i].dictionary);
}

void pfa_columns_put(pfa_columns *columns)
{
	if (!columns || !refcount_drop(&columns->refs))
		return;
	pfa_columns_reset(columns);
	free(columns->list.items);
	free(columns->names);
	pfa_filter_put(columns->filter);
	pfa_session_put(columns->session);
	free(columns);
}

ALWAYS_INLINE void store_row(pfa_columns *columns, const pfa_sample *sample, uint64_t *const *values,
			     uint8_t *const *known, size_t row)
{
	for (size_t i = 0; i < columns->list.count; i++) {
		struct column *column = &columns->list.items[i];
		const struct cell cell = column->type->read(column, sample);

		values[i][row] = cell.value;
		if (known && known[i])
			known[i][row] = cell.is_known;
	}
}

static bool has_all_arrays(const pfa_columns *columns, uint64_t *const *values)
{
	for (size_t i = 0; values && i < columns->list.count; i++) {
		if (!values[i])
			return false;
	}
	return values != NULL;
}

pfa_status pfa_columns_pull(pfa_columns *columns, uint64_t *const *values, uint8_t *const *known, size_t capacity,
			    size_t *count, pfa_error *error)
{
	if (count)
		*count = 0;
	if (!columns || !count || !has_all_arrays(columns, values))
		return fail_null(error);
	if (capacity == 0)
		return fail(error, PFA_ERROR_ARGUMENT, "pfa_columns_pull: the arrays have no room for a sample");

	pfa_session *session = columns->session;
	const int32_t callers_timeout = session->timeout;
	const pfa_sample *sample;
	const pfa_status status = pfa_session_next_sample(session, &sample, error);
	size_t stored = 0;

	if (status != PFA_OK)
		return status;
	session->timeout = 0;
	/* Whatever else ends the loop, the next pull meets it again. */
	do {
		int passes = 1;

		if (columns->filter)
			pfa_filter_test(columns->filter, sample, &passes, NULL);
		if (passes)
			store_row(columns, sample, values, known, stored++);
	} while (--capacity > 0 && pfa_session_next_sample(session, &sample, NULL) == PFA_OK);
	session->timeout = callers_timeout;
	if (session->context->exhausted)
		return fail_memory(error);
	*count = stored;
	return PFA_OK;
}

static const struct column *column_at(const pfa_columns *columns, size_t index)
{
	static const struct column absent;

	return columns && index < columns->list.count ? &columns->list.items[index] : &absent;
}

size_t pfa_columns_count(const pfa_columns *columns)
{
	return columns ? columns->list.count : 0;
}

uint32_t pfa_columns_kind(const pfa_columns *columns, size_t column)
{
	return column_at(columns, column)->kind;
}

size_t pfa_columns_code_count(const pfa_columns *columns, size_t column)
{
	const struct dictionary *dictionary = &column_at(columns, column)->dictionary;

	return dictionary->names.count + dictionary->stacks.count;
}

const char *pfa_columns_code_name(const pfa_columns *columns, size_t column, uint64_t code)
{
	const struct dictionary *dictionary = &column_at(columns, column)->dictionary;

	return code < dictionary->names.count ? dictionary->names.items[code]->chars : NULL;
}

pfa_stack *pfa_columns_code_stack(const pfa_columns *columns, size_t column, uint64_t code)
{
	const struct dictionary *dictionary = &column_at(columns, column)->dictionary;

	return code < dictionary->stacks.count ? dictionary->stacks.items[code] : NULL;
}
