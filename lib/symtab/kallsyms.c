/* SPDX-License-Identifier: MIT */
#include "symtab/kallsyms.h"

#include "base/line_reader.h"
#include "base/text.h"

#include <string.h>

#define LARGEST_LIST (1024 * MIB)

enum { PAGE = 4096, MOST_MODULES = 16384, HIDDEN_ENOUGH = 64 };

struct list_reader {
	pfa_context *context;
	struct kallsyms *list;
	size_t hidden; /* Functions at address 0. */
};

static bool module_is(const void *item, const void *key)
{
	return strcmp(((const struct listed_module *)item)->name, key) == 0;
}

static struct listed_module *find_module(const struct kallsyms *list, const char *name)
{
	return table_find(&list->modules, hash_bytes(name, strlen(name)), module_is, name);
}

const struct listed_module *kallsyms_module(const struct kallsyms *list, const char *name)
{
	return find_module(list, name);
}

static struct symbol_table *table_of_module(const struct list_reader *reader, const char *name)
{
	struct kallsyms *list = reader->list;
	struct listed_module *module = find_module(list, name);
	size_t length = strlen(name);

	if (module)
		return &module->symbols;
	/* Generated code comes and goes, and is named by records of its own. */
	if (strcmp(name, "[bpf]") == 0 || starts_with(name, "[__builtin__") || list->modules.count == MOST_MODULES)
		return NULL;
	module = arena_allocate(reader->context, &list->symbols.names, sizeof *module + length + 1);
	if (!module || !table_insert(reader->context, &list->modules, hash_bytes(name, length), module))
		return NULL;
	module->name = memcpy(module + 1, name, length + 1);
	return &module->symbols;
}

static char *end_of_word(char *text)
{
	return text + strcspn(text, " \t\r");
}

/* "address type name", then perhaps "[module]". */
static void add_line(struct list_reader *reader, char *line)
{
	uint64_t address;

	if (!take_hex_field(&line, &address) || line[0] == '\0' || !is_blank(line[1]))
		return;

	int type = *line++ | ' ';
	bool is_code = type == 't' || type == 'w';

	while (is_blank(*line))
		line++;

	char *end = end_of_word(line), *module = end;
	struct symbol_table *table = &reader->list->symbols;

	reader->hidden += is_code && address == 0;
	if (address == 0 || end == line || *line == '$' || !(is_code || type == 'd' || type == 'b'))
		return;
	while (is_blank(*module))
		module++;
	if (*module == '[') {
		*end_of_word(module) = '\0';
		table = is_code ? table_of_module(reader, module) : NULL;
	}

	const char *name =
		table ? arena_copy_substring(reader->context, &table->names, line, (size_t)(end - line)) : NULL;

	if (name)
		symbol_table_add(reader->context, table,
				 (struct symbol_entry){address, name, UINT32_MAX, RANK_GLOBAL, true});
}

/* The list has no sizes. Nothing follows the last symbol, which gets the rest of its page and one more. */
static void finish_table(pfa_context *context, struct symbol_table *table)
{
	struct symbol_entry *last = table->entries.items;

	if (table->entries.count == 0)
		return;
	for (size_t i = 1; i < table->entries.count; i++) {
		if (table->entries.items[i].address >= last->address)
			last = &table->entries.items[i];
	}
	last->size = (uint32_t)(PAGE + -last->address % PAGE);
	symbol_table_finish(context, table);
}

static void read_lines(struct list_reader *reader, const struct input *input)
{
	struct line_reader lines;

	if (!line_reader_init(&lines, reader->context, input, 0, LARGEST_LIST))
		return;
	for (char *line; (line = line_reader_next(&lines));) {
		add_line(reader, line);
		if (reader->hidden == HIDDEN_ENOUGH && reader->list->symbols.entries.count == 0)
			break;
	}
	add_line(reader, line_reader_rest(&lines));
	line_reader_exit(&lines);
}

enum pfa_reason kallsyms_read(struct load_outcome *outcome, const struct input *input, struct kallsyms *list)
{
	struct list_reader reader = {.context = &outcome->context, .list = list};
	size_t position = 0;

	read_lines(&reader, input);
	if (list->symbols.entries.count + list->modules.count == 0)
		return reader.hidden > 0 ? PFA_REASON_RESTRICTED : PFA_REASON_DAMAGED;
	finish_table(reader.context, &list->symbols);
	for (struct listed_module *module; (module = table_next(&list->modules, &position));)
		finish_table(reader.context, &module->symbols);
	return PFA_REASON_NONE;
}

void kallsyms_exit(struct kallsyms *list)
{
	size_t position = 0;

	for (struct listed_module *module; (module = table_next(&list->modules, &position));)
		symbol_table_exit(&module->symbols);
	table_exit(&list->modules);
	symbol_table_exit(&list->symbols);
}
