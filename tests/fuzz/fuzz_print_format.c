/* SPDX-License-Identifier: MIT */
/* pfa-script's evaluator. The input is the `print fmt` of a tracepoint, and after a NUL the raw data of its sample. */
#include "fuzz/fuzz.h"
#include "script/trace_text.h"

static void record_tracepoint(struct recorder *recorder, const uint8_t *bytes, size_t size)
{
	enum { LONGEST_RAW = 4000 };
	static const char fields[] = "\tfield:short small;\toffset:0;\tsize:2;\tsigned:1;\n"
				     "\tfield:u16 bits;\toffset:2;\tsize:2;\tsigned:0;\n"
				     "\tfield:__data_loc char[] path;\toffset:4;\tsize:4;\tsigned:0;\n"
				     "\tfield:void * call;\toffset:8;\tsize:8;\tsigned:0;\n"
				     "\tfield:char name[4];\toffset:16;\tsize:4;\tsigned:0;\n"
				     "\tfield:u8 ip[4];\toffset:20;\tsize:4;\tsigned:0;\n"
				     "\tfield:u8 ip6[16];\toffset:24;\tsize:16;\tsigned:0;\n"
				     "\tfield:long rest[];\toffset:40;\tsize:0;\tsigned:1;\n\nprint fmt: ";
	const size_t length = strnlen((const char *)bytes, size), raw_start = MIN(length + 1, size);
	struct bytes text = {0}, raw = {0};

	put_bytes(&text, fields, sizeof fields - 1);
	put_bytes(&text, bytes, length);
	put_zeros(&text, 1);
	put_bytes(&raw, bytes + raw_start, MIN(size - raw_start, (size_t)LONGEST_RAW));
	add_tracepoint(recorder, "a:b", (const char *)text.items, 0);
	add_map(recorder, -1, TEST_KERNEL_TEXT, 0x1000, TEST_KERNEL_TEXT, KERNEL_PATH "_text");
	add_sample(recorder, (struct test_sample){.pid = 10, .raw = &raw});
	free(text.items);
	free(raw.items);
}

void fuzz_one(struct specimen *specimen, const uint8_t *bytes, size_t size)
{
	/* The specimen's own options also join stacks, whose table would take most of the time. */
	const pfa_session_options options = {.size = sizeof options, .context = &specimen->context};
	struct recorder recorder = {0};
	struct trace_text text = {0};
	const pfa_sample *sample;
	pfa_session *session;
	pfa_source *source;

	record_tracepoint(&recorder, bytes, size);

	const struct bytes *file = as_file(&recorder);

	if (pfa_source_open_memory(file->items, file->count, NULL, &source, NULL) != PFA_OK ||
	    pfa_session_new(source, &options, &session, NULL) != PFA_OK ||
	    pfa_session_next_sample(session, &sample, NULL) != PFA_OK)
		abort();

	const char *result = trace_text_of(&text, sample);
	char *first = result ? strdup(result) : NULL;

	/* The second call uses the parsed format and the buffer again. No NUL of the input may cut the text short. */
	result = trace_text_of(&text, sample);
	if (!first != !result || (result && (strcmp(first, result) != 0 || strlen(result) != text.length)))
		abort();
	free(first);
	trace_text_exit(&text);
	pfa_session_put(session);
	pfa_source_put(source);
	recorder_exit(&recorder);
}
