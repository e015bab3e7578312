/* SPDX-License-Identifier: MIT */
#include "script/printer.h"

#include "script/records.h"

#include <sys/stat.h>
#include <unistd.h>

/* A terminal needs its lines at once, and other devices take them without work that a thread could overlap. */
static bool is_device(FILE *out)
{
	struct stat status;

	return fstat(fileno(out), &status) == 0 && S_ISCHR(status.st_mode);
}

void printer_init(struct printer *printer, const struct arguments *arguments, const pfa_environment *environment,
		  FILE *out)
{
	const struct options *options = &arguments->options;
	const bool is_json = options->format == FORMAT_JSON;

	*printer = (struct printer){.arguments = arguments,
				    .writer = {.environment = environment, .with_lines = arguments->with_lines},
				    .perf = {.choice = arguments->fields,
					     .has_nanoseconds = arguments->has_nanoseconds,
					     .has_full_paths = arguments->has_full_paths,
					     .hides_stacks = arguments->hides_stacks,
					     .environment = environment},
				    .write_sample = is_json ? write_json_sample : write_text_sample,
				    .owes_header = arguments->options.shows_header,
				    .is_terminal = isatty(fileno(out))};
	if (arguments->fields.is_used) {
		printer->writer.perf = &printer->perf;
		printer->write_sample = write_perf_sample;
	}
	sink_init(&printer->writer.sink, out, options->jobs > 1 && !is_device(out));
	names_init(&printer->writer.names, is_json ? NAMES_FOR_JSON : NAMES_FOR_TERMINAL);
}

int printer_exit(struct printer *printer)
{
	perf_text_exit(&printer->perf);
	names_exit(&printer->writer.names);
	sink_exit(&printer->writer.sink);
	return printer->writer.sink.failure;
}

pfa_status printer_check_fields(struct printer *printer, pfa_error *error)
{
	if (!printer->writer.perf)
		return PFA_OK;
	perf_text_describe(&printer->perf);
	return field_choice_check(&printer->arguments->fields, printer->writer.environment, error);
}

pfa_status print_header(struct printer *printer, pfa_error *error)
{
	const uint32_t flags = printer->arguments->options.header_flags;

	if (!printer->owes_header)
		return PFA_OK;
	printer->owes_header = false;
	return pfa_environment_export(printer->writer.environment, flags, sink_take_export, &printer->writer.sink,
				      error);
}

static uint64_t shown_time(struct printer *printer, uint64_t time)
{
	const enum time_base base = printer->arguments->time_base;

	if (base == TIME_RECORDED)
		return time;

	const uint64_t since = printer->has_base_time ? printer->base_time : time;

	/* The records that the recorder made up have no time, and start no clock. */
	if (time != 0) {
		printer->base_time = base == TIME_SINCE_FIRST ? since : time;
		printer->has_base_time = true;
	}
	return time > since ? time - since : 0;
}

void print_record(struct printer *printer, const pfa_record *record)
{
	(printer->writer.perf ? write_perf_record : write_record)(&printer->writer, record,
								  shown_time(printer, record->time));
	if (printer->is_terminal)
		sink_flush(&printer->writer.sink);
}

/* False if the stack could only be the sampled address, which spares asking for it. */
static bool may_have_stack(const pfa_sample *sample)
{
	const uint64_t stack_fields =
		PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_BRANCH_STACK;

	return (sample->event->sample_type & stack_fields) || sample->mode >= PFA_MODE_GUEST_KERNEL;
}

static bool is_listed(const char *list, const char *name)
{
	const size_t length = strlen(name);

	for (const char *found = list; length > 0 && (found = strstr(found, name)); found++) {
		if ((found == list || found[-1] == ',') && (found[length] == ',' || found[length] == '\0'))
			return true;
	}
	return false;
}

static void cut_stack(struct named_sample *named, const char *last_functions)
{
	for (size_t i = 0; i < named->frame_count; i++) {
		const pfa_symbol *symbol = pfa_stack_frame(named->stack, i)->symbol;

		if (symbol && is_listed(last_functions, pfa_symbol_name(symbol)))
			named->frame_count = i + 1;
	}
}

static pfa_status name_stack(const struct printer *printer, struct named_sample *named, uint32_t flags,
			     pfa_error *error)
{
	const bool inlines = printer->arguments->options.inlines;
	pfa_stack *stack;
	pfa_status status = pfa_sample_stack(named->sample, &stack, error);

	/* Without a recorded stack, the calls inlined at the sampled address are still worth showing. */
	if (status != PFA_OK || (!inlines && !printer->writer.perf && pfa_stack_end(stack) == PFA_STACK_NOT_RECORDED))
		return status;
	named->stack = stack;
	status = pfa_stack_resolve(stack, flags | (inlines ? PFA_RESOLVE_INLINES : 0), &named->frame_count, error);
	if (printer->arguments->last_functions)
		cut_stack(named, printer->arguments->last_functions);
	return status;
}

pfa_status print_sample(struct printer *printer, const pfa_sample *sample, enum naming *naming, pfa_error *error)
{
	const struct arguments *arguments = printer->arguments;
	struct named_sample named = {.sample = sample};
	bool with_name = true, with_lines = arguments->with_lines;
	bool with_stack = !arguments->hides_stacks && (arguments->options.inlines || may_have_stack(sample));
	pfa_status status = PFA_OK;

	if (printer->writer.perf) {
		const uint32_t fields = perf_text_fields(&printer->perf, sample->event);

		if (fields == 0)
			return PFA_OK;
		with_name = fields & FIELD_IP;
		with_lines = fields & FIELD_SRCLINE;
		with_stack = perf_text_shows_stacks(&printer->perf, sample->event, fields);
	}
	named.time = shown_time(printer, sample->time);
	if (with_name)
		status = pfa_sample_frame(sample, with_lines ? PFA_RESOLVE_LINES : 0, &named.frame, error);
	if (named.frame)
		*naming = named.frame->symbol ? NAME_FOUND : NAME_MISSING;
	if (status == PFA_OK && with_stack)
		status = name_stack(printer, &named, with_lines ? PFA_RESOLVE_LINES : 0, error);
	if (status == PFA_OK)
		status = printer->write_sample(&printer->writer, &named, error);
	if (printer->is_terminal)
		sink_flush(&printer->writer.sink);
	return status;
}
