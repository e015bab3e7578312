/* SPDX-License-Identifier: MIT */
#include "format/tracing_data.h"

#include "base/text.h"
#include "format/event_name.h"

#include <stdio.h>

struct naming {
	pfa_environment *environment;
	struct table unnamed; /* By config. */
	pfa_status status;
	pfa_error *error;
};

/* A format starts with the lines "name: NAME" and "ID: NUMBER". */
static void read_format(struct naming *naming, const char *system, const uint8_t *text, uint64_t size)
{
	char head[LONGEST_EVENT_NAME] = "", short_name[96], digits[24], name[LONGEST_EVENT_NAME];
	uint64_t id;

	memcpy(head, text, (size_t)MIN(size, sizeof head - 1));
	if (sscanf(head, "name: %95s ID: %23s", short_name, digits) != 2 || !parse_decimal(digits, &id))
		return;

	struct event *event = table_find_number(&naming->unnamed, id);

	snprintf(name, sizeof name, "%.60s:%s", system, short_name);
	if (event)
		naming->status = environment_name_event(naming->environment, event, name, naming->error);
}

static void read_system(struct naming *naming, struct cursor *data, const char *system)
{
	for (uint32_t left = cursor_u32(data); left > 0 && !data->overrun && naming->status == PFA_OK; left--) {
		uint64_t size = cursor_u64(data);
		const uint8_t *text = cursor_bytes(data, size);

		if (text)
			read_format(naming, system, text, size);
	}
}

static void read_formats(struct naming *naming, struct cursor *data)
{
	static const char magic[] = "\x17\x08\x44tracing";

	cursor_bytes(data, sizeof magic - 1);
	cursor_string(data);

	/* Byte order, size of long and page size. */
	const uint8_t *machine = cursor_bytes(data, 6);

	data->swapped = machine && (machine[0] != 0) != HOST_IS_BIG_ENDIAN;
	for (int header = 0; header < 2; header++) {
		cursor_string(data);
		cursor_bytes(data, cursor_u64(data));
	}
	read_system(naming, data, "ftrace");
	for (uint32_t left = cursor_u32(data); left > 0 && !data->overrun; left--)
		read_system(naming, data, cursor_string(data));
}

pfa_status tracing_data_name_events(pfa_environment *environment, struct cursor data, pfa_error *error)
{
	struct naming naming = {.environment = environment, .error = error};

	for (size_t i = 0; i < environment->events.count && naming.status == PFA_OK; i++) {
		struct event *event = environment->events.items[i];

		if (event->public.type == PERF_TYPE_TRACEPOINT && !event->name_is_recorded &&
		    !table_find_number(&naming.unnamed, event->public.config) &&
		    !table_insert(environment->context, &naming.unnamed, hash_number(event->public.config), event))
			naming.status = fail_memory(error);
	}
	if (naming.unnamed.count > 0)
		read_formats(&naming, &data);
	table_exit(&naming.unnamed);
	return naming.status;
}
