/* SPDX-License-Identifier: MIT */
/*
 * Plugs in a source of its own, as an emulator or another sampler would. It takes a program and reads file offsets
 * in it, hexadecimal and one to a line, from standard input. Each becomes a sample, and the library does the rest.
 */
#include <linux/perf_event.h>
#include <perfanalysis/perfanalysis.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PID = 1, LOAD_ADDRESS = 0x10000000, MAPPED_BYTES = 0x70000000 };

struct map_record {
	struct perf_event_header header;
	uint32_t pid, tid;
	uint64_t start, length, offset;
	char path[4096];
};

struct sample_record {
	struct perf_event_header header;
	uint64_t ip;
	uint32_t pid, tid;
};

struct trace {
	FILE *input;
	struct map_record map;
	struct sample_record sample;
	const uint8_t *unread; /* The rest of one of the two. */
	size_t unread_size;
};

static pfa_status describe(void *user, pfa_environment *environment, pfa_error *error)
{
	struct perf_event_attr attr = {
		.size = sizeof attr, .sample_period = 1, .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID};

	(void)user;
	return pfa_environment_add_event(environment, &attr, sizeof attr, "steps", NULL, 0, error);
}

static pfa_status read_records(void *user, uint32_t stream, uint8_t *buffer, size_t capacity, size_t *size,
			       pfa_error *error)
{
	struct trace *trace = user;
	char line[64], *end;

	(void)stream;
	if (trace->unread_size == 0) {
		if (!fgets(line, sizeof line, trace->input))
			return ferror(trace->input) ? pfa_error_set(error, PFA_ERROR_IO, "cannot read the trace")
						    : PFA_END;
		trace->sample.ip = LOAD_ADDRESS + strtoull(line, &end, 16);
		if (end == line)
			return pfa_error_set(error, PFA_ERROR_FORMAT, "a line of the trace is no hexadecimal number");
		trace->unread = (const uint8_t *)&trace->sample;
		trace->unread_size = sizeof trace->sample;
	}
	*size = capacity < trace->unread_size ? capacity : trace->unread_size;
	memcpy(buffer, trace->unread, *size);
	trace->unread += *size;
	trace->unread_size -= *size;
	return PFA_OK;
}

static pfa_status report(pfa_source *source, pfa_error *error)
{
	pfa_session *session = NULL;
	pfa_histogram *histogram = NULL;
	const pfa_sample *sample;
	const pfa_row *row;
	pfa_status status = pfa_session_new(source, NULL, &session, error);

	if (status == PFA_OK)
		status = pfa_histogram_new(session, "symbol", NULL, &histogram, error);
	while (status == PFA_OK && (status = pfa_session_next_sample(session, &sample, error)) == PFA_OK)
		status = pfa_histogram_add(histogram, sample, error);
	if (status == PFA_END)
		status = pfa_histogram_sort(histogram, error);
	for (size_t i = 0; status == PFA_OK && (row = pfa_histogram_row(histogram, 0, i)); i++) {
		char name[200];

		pfa_text_escape(row->symbol ? pfa_symbol_name(row->symbol) : "[unknown]", 0, name, sizeof name);
		printf("%8llu  %s\n", (unsigned long long)row->samples, name);
	}
	pfa_histogram_put(histogram);
	pfa_session_put(session);
	return status;
}

int main(int count, char **arguments)
{
	static const pfa_source_ops ops = {.size = sizeof ops, .describe = describe, .read = read_records};
	struct trace trace = {
		.input = stdin,
		.map = {{PERF_RECORD_MMAP, PERF_RECORD_MISC_USER, sizeof trace.map},
			PID,
			PID,
			LOAD_ADDRESS,
			MAPPED_BYTES,
			0,
			""},
		.sample = {{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof trace.sample}, 0, PID, PID},
		.unread = (const uint8_t *)&trace.map,
		.unread_size = sizeof trace.map,
	};
	pfa_error error = {.size = sizeof error};
	pfa_source *source;

	if (count != 2 || !realpath(arguments[1], trace.map.path)) {
		fputs("usage: own_source PROGRAM < OFFSETS, where PROGRAM exists\n", stderr);
		return 2;
	}

	pfa_status status = pfa_source_new(&ops, &trace, "the trace", &source, &error);

	if (status == PFA_OK)
		status = report(source, &error);
	if (status != PFA_OK)
		fprintf(stderr, "own_source: %s\n", error.message);
	pfa_source_put(source);
	return status == PFA_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
