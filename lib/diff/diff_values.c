/* SPDX-License-Identifier: MIT */
#include "diff/diff_values.h"

#include "base/text.h"
#include "diff/stable_name.h"
#include "object/dso.h"
#include "object/symbol.h"

#include <perfanalysis/symbol.h>
#include <string.h>

struct substring {
	const char *chars;
	size_t length;
};

static bool is_name(const void *item, const void *key)
{
	const struct diff_name *name = item;
	const struct substring *wanted = key;

	return strncmp(name->chars, wanted->chars, wanted->length) == 0 && name->chars[wanted->length] == '\0';
}

struct diff_name *diff_intern_name(struct diff_values *values, const char *text, size_t length)
{
	const uint64_t hash = hash_bytes(text, length);
	struct diff_name *name = table_find(&values->names, hash, is_name, &(struct substring){text, length});

	if (name || !(name = arena_allocate(values->context, &values->arena, sizeof *name + length + 1)))
		return name;
	memcpy(name->chars, text, length);
	return table_insert(values->context, &values->names, hash, name) ? name : NULL;
}

static struct diff_name *intern_text(struct diff_values *values, const char *text)
{
	return diff_intern_name(values, text, strlen(text));
}

static struct diff_name *intern_stable(struct diff_values *values, const char *text, void (*stabilize)(char *name))
{
	const size_t size = strlen(text) + 1;

	if (!array_reserve(values->context, &values->scratch, size))
		return NULL;
	stabilize(memcpy(values->scratch.items, text, size));
	return intern_text(values, values->scratch.items);
}

static struct diff_name *intern_function(struct diff_values *values, const pfa_symbol *symbol, const char *text)
{
	const pfa_dso *dso = pfa_symbol_dso(symbol);

	/* Go and most JIT languages put a dot before a function's own name, so their "main.cold" is no clone. */
	if (dso && (dso_has_go_code(dso) || pfa_dso_kind(dso) == PFA_DSO_JIT) && !strstr(text, "::h"))
		return intern_text(values, text);
	return intern_stable(values, text, stabilize_function_name);
}

struct diff_name *diff_function_name(struct diff_values *values, const pfa_symbol *symbol)
{
	return intern_function(values, symbol, pfa_symbol_name(symbol));
}

struct diff_name *diff_object_name(struct diff_values *values, const pfa_dso *dso)
{
	const char *recorded = pfa_dso_name(dso);

	/* The names of generated code have process ids in them, also after `perf inject --jit`. */
	if (pfa_dso_kind(dso) == PFA_DSO_JIT || (starts_with(recorded, "jitted-") && ends_with(recorded, ".so")))
		recorded = "[JIT]";

	const struct diff_name *copy = intern_text(values, recorded);
	struct diff_name *name = copy ? intern_stable(values, recorded, stabilize_object_name) : NULL;

	if (name)
		name->shown_object =
			!name->shown_object || name->shown_object == copy->chars ? copy->chars : name->chars;
	return name;
}

static void name_function(struct diff_values *values, pfa_symbol *symbol, struct diff_value *value)
{
	value->text = diff_function_name(values, symbol);
	value->signature = intern_function(values, symbol, pfa_symbol_signature(symbol));
	if (!value->text)
		return;
	/* DWARF gives an inlined static function no parameters. It is taken for the one function of that name. */
	if (symbol->inlined && value->signature == value->text && value->text->signature && !value->text->is_overloaded)
		value->signature = value->text->signature;
	if (!value->text->signature)
		value->text->signature = value->signature;
	value->text->is_overloaded |= value->text->signature != value->signature;
}

void diff_learn_signature(struct diff_values *values, pfa_symbol *symbol)
{
	if (symbol && !symbol->inlined)
		name_function(values, symbol, &(struct diff_value){0});
}

/* One histogram may name functions with their parameters and the other without, so the signature alone counts. */
static const struct diff_name *matched_name(const struct diff_value *value)
{
	return value->signature ? value->signature : value->text;
}

static bool is_value(const void *item, const void *key)
{
	const struct diff_value *left = item, *right = key;

	return matched_name(left) == matched_name(right) && left->object == right->object &&
	       left->is_object == right->is_object && left->public.kind == right->public.kind &&
	       left->public.number == right->public.number;
}

const struct diff_value *diff_intern_value(struct diff_values *values, const pfa_key_value *given, bool by_object)
{
	struct diff_value wanted = {.public = {.number = given->number, .kind = given->kind}};
	const bool has_name = given->symbol && given->text;

	wanted.is_object =
		given->dso && !given->symbol && given->text && !strcmp(given->text, pfa_dso_name(given->dso));
	if (given->dso && (by_object || !has_name))
		wanted.object = diff_object_name(values, given->dso);
	if (wanted.is_object)
		wanted.text = wanted.object;
	else if (has_name && strcmp(given->text, pfa_symbol_name(given->symbol)) == 0)
		name_function(values, given->symbol, &wanted);
	else if (given->text)
		wanted.text = intern_text(values, given->text);
	if (values->context->exhausted)
		return NULL;

	const uint64_t hash =
		hash_pair(hash_pair((uintptr_t)matched_name(&wanted), (uintptr_t)wanted.object), given->number);
	struct diff_value *value = table_find(&values->values, hash, is_value, &wanted);

	if (value || !(value = arena_allocate(values->context, &values->arena, sizeof *value)))
		return value;
	*value = wanted;
	if (value->object) {
		const struct diff_name *path = intern_text(values, pfa_dso_path(given->dso));

		value->public.path = path ? path->chars : NULL;
	}
	return table_insert(values->context, &values->values, hash, value) ? value : NULL;
}

void diff_values_finish(struct diff_values *values)
{
	size_t position = 0;

	for (struct diff_value *value; (value = table_next(&values->values, &position));) {
		if (value->object)
			value->public.object = value->object->shown_object;
		if (value->text)
			value->public.text = value->is_object ? value->public.object : value->text->chars;
		if (value->text && value->signature) {
			value->public.signature = value->signature->chars;
			value->public.flags = value->text->is_overloaded ? PFA_DIFF_VALUE_OVERLOADED : 0;
		}
	}
}

int diff_value_compare(const struct diff_value *left_value, const struct diff_value *right_value)
{
	const pfa_diff_value *left = &left_value->public, *right = &right_value->public;

	if (left == right)
		return 0;

	int order = left->kind == PFA_KEY_VALUE_SIGNED && right->kind == PFA_KEY_VALUE_SIGNED
			    ? COMPARE((int64_t)left->number, (int64_t)right->number)
			    : COMPARE(left->number, right->number);

	if (order == 0)
		order = compare_names(left->text, right->text);
	if (order == 0)
		order = compare_names(left->signature, right->signature);
	return order != 0 ? order : compare_names(left->object, right->object);
}

void diff_values_exit(struct diff_values *values)
{
	table_exit(&values->names);
	table_exit(&values->values);
	arena_exit(&values->arena);
	free(values->scratch.items);
}
