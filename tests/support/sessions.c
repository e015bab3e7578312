/* SPDX-License-Identifier: MIT */
#include "support/sessions.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

pfa_session_options *test_options(void)
{
	static pfa_context_options context;
	static pfa_session_options options;

	context = (pfa_context_options){.size = sizeof context, .symfs = scratch_path(".")};
	options = (pfa_session_options){.size = sizeof options, .context = &context};
	return &options;
}

static pfa_session *open_source(pfa_source *source, const pfa_session_options *options)
{
	pfa_session *session;

	assert_ok(pfa_session_new(source, options, &session, &error));
	pfa_source_put(source);
	return session;
}

pfa_session *open_bytes(const struct bytes *bytes, const pfa_session_options *options)
{
	pfa_source *source;

	assert_ok(pfa_source_open_memory(bytes->items, bytes->count, NULL, &source, &error));
	return open_source(source, options);
}

pfa_session *open_path(const char *path, const pfa_session_options *options)
{
	pfa_source *source;

	assert_ok(pfa_source_open_file(path, NULL, &source, &error));
	return open_source(source, options);
}

void close_session(pfa_session *session, struct recorder *recorder)
{
	pfa_session_put(session);
	recorder_exit(recorder);
}

const pfa_sample *next_sample(pfa_session *session)
{
	const pfa_sample *sample;

	assert_ok(pfa_session_next_sample(session, &sample, &error));
	return sample;
}

void assert_ends(pfa_session *session)
{
	const pfa_sample *sample;

	assert_status(pfa_session_next_sample(session, &sample, &error), PFA_END);
}

pfa_histogram *histogram_of(pfa_session *session, const char *keys, uint64_t flags)
{
	const pfa_histogram_options options = {.size = sizeof options, .flags = flags};
	pfa_histogram *histogram;

	assert_ok(pfa_histogram_new(session, keys, &options, &histogram, &error));
	assert_ok(pfa_histogram_add_all(histogram, session, &error));
	assert_ok(pfa_histogram_sort(histogram, &error));
	return histogram;
}

static const char *or_unknown(const char *name)
{
	return name ? name : "?";
}

const char *name_of(const pfa_sample *sample)
{
	const pfa_frame *frame;

	assert_ok(pfa_sample_frame(sample, 0, &frame, &error));
	return format("%s:%s", or_unknown(pfa_dso_name(frame->dso)), or_unknown(pfa_symbol_name(frame->symbol)));
}

const char *stack_of(const pfa_sample *sample, uint32_t resolve_flags)
{
	const char *names = "";
	pfa_stack *stack;
	size_t count;

	assert_ok(pfa_sample_stack(sample, &stack, &error));
	assert_ok(pfa_stack_resolve(stack, resolve_flags, &count, &error));
	for (size_t i = 0; i < count; i++)
		names = format("%s%s%s", names, i > 0 ? " " : "",
			       or_unknown(pfa_symbol_name(pfa_stack_frame(stack, i)->symbol)));
	return names;
}

void add_functions(struct recorder *recorder, int32_t pid, const char *names)
{
	const char *list = "";
	uint64_t count = 0;

	for (const char *name = names; *name; name += strspn(name, " ")) {
		int length = (int)strcspn(name, " ");

		list = format("%s%" PRIx64 " %" PRIx64 " %.*s\n", list, FUNCTION(count++), FUNCTION_SIZE, length, name);
		name += length;
	}
	mkdir(scratch_path("tmp"), 0700);
	write_text(scratch_path(format("tmp/perf-%" PRId32 ".map", pid)), list);
	add_map(recorder, pid, FUNCTION(0), (count + 1) * FUNCTION_SIZE, 0, "//anon");
}

void add_calls(struct recorder *recorder, int32_t pid, const char *calls, uint64_t period)
{
	uint64_t chain[64] = {0};
	size_t length = MIN(strlen(calls), LENGTH_OF(chain));

	for (size_t i = 0; i < length; i++)
		chain[i] = FUNCTION((uint64_t)(calls[length - 1 - i] - '0')) + 1 + recorder->time / 1000 % 100;
	add_sample(recorder,
		   (struct test_sample){
			   .pid = pid, .ip = chain[0], .period = period, .chain = chain, .chain_length = length});
}
