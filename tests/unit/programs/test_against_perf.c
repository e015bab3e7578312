/* SPDX-License-Identifier: MIT */
/* Records a mix of real programs, and compares every sample, symbol and stack with the installed perf's reading. */
#include "support/sessions.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { MOST_FRAMES = 128 };

#define UNKNOWN "[unknown]"

struct perf_frame {
	uint64_t address, symbol_offset;
	const char *symbol, *dso;
};

struct perf_sample {
	const char *comm;
	uint64_t time, period;
	int32_t pid, tid;
	size_t first_frame, frame_count;
};

struct perf_reading {
	char *text;
	ARRAY(struct perf_sample) samples;
	ARRAY(struct perf_frame) frames;
};

struct agreement {
	size_t samples, named_leaves, named_callers, aliases, other_callers;
};

/* "ADDRESS SYMBOL+0xOFFSET (OBJECT)". The names are not demangled, so they have no spaces. */
static void parse_frame(struct perf_reading *reading, char *line)
{
	struct perf_frame frame = {.address = strtoull(line, &line, 16)};
	char *symbol = line + 1, *dso = strstr(symbol, " (");

	ck_assert_msg(dso && reading->samples.count > 0, "cannot parse: %s", line);
	*dso = *strrchr(dso + 1, ')') = '\0';
	frame.dso = dso + 2;
	frame.symbol = strsep(&symbol, "+");
	frame.symbol_offset = symbol ? strtoull(symbol, NULL, 16) : 0;
	ck_assert(array_append(NULL, &reading->frames, frame));
	reading->samples.items[reading->samples.count - 1].frame_count++;
}

/* "COMM PID/TID SECONDS.NANOSECONDS: PERIOD", and without a call chain the sampled frame. */
static void parse_sample(struct perf_reading *reading, char *line)
{
	struct perf_sample sample = {.comm = line + strspn(line, " "), .first_frame = reading->frames.count};
	char *next = strchr(line, '/');

	ck_assert_msg(next, "cannot parse: %s", line);
	while (next > line && *next != ' ')
		next--;

	char *comm_end = next;

	sample.pid = (int32_t)strtol(next, &next, 10);
	sample.tid = (int32_t)strtol(next + 1, &next, 10);
	sample.time = strtoull(next, &next, 10) * 1000000000;
	sample.time += strtoull(next + 1, &next, 10);
	sample.period = strtoull(next + 1, &next, 10);
	while (comm_end >= sample.comm && *comm_end == ' ')
		*comm_end-- = '\0';
	ck_assert(array_append(NULL, &reading->samples, sample));
	if (strchr(next, '('))
		parse_frame(reading, next);
}

static struct perf_reading read_with_perf(void)
{
	struct perf_reading reading = {
		.text = strdup(shell("perf script --ns --no-inline --no-demangle --max-stack %d -F "
				     "comm,pid,tid,time,period,ip,sym,symoff,dso 2>/dev/null",
				     MOST_FRAMES))};
	char *rest = reading.text;

	for (char *line; (line = strsep(&rest, "\n"));) {
		if (*line == '\t')
			parse_frame(&reading, line);
		else if (*line)
			parse_sample(&reading, line);
	}
	return reading;
}

/* Samples of one time can come in either order, so the search starts at the expected place and goes round. */
static const struct perf_sample *find_sample(const struct perf_reading *reading, const pfa_sample *sample, size_t index)
{
	for (size_t i = 0; i < reading->samples.count; i++) {
		const struct perf_sample *found = &reading->samples.items[(index + i) % reading->samples.count];

		if (found->time == sample->time && found->tid == sample->tid)
			return found;
	}
	ck_abort_msg("perf has no sample of thread %d at %" PRIu64, sample->tid, sample->time);
	return NULL;
}

static bool is_within(uint64_t ours, uint64_t theirs, uint64_t slack)
{
	return ours - theirs <= slack;
}

/*
 * The exceptions are those of doc/from_perf.md. perf prints an address as sampled, as an offset in the file or as in
 * the ELF file, by version and option, and its unwinder takes one from a return address.
 */
static bool frames_agree(const pfa_frame *ours, const struct perf_frame *theirs, struct agreement *agreement)
{
	const uint64_t slack = ours->flags & PFA_FRAME_RETURN_ADDRESS ? 1 : 0;
	/* perf also steps back from the signal trampoline, which no call leads to. */
	const uint64_t step = ours->position > 0 ? 1 : 0;

	if (!is_within(ours->address, theirs->address, step) && !is_within(ours->offset, theirs->address, step) &&
	    !is_within(ours->elf_address, theirs->address, step))
		return false;
	if (strcmp(theirs->dso, UNKNOWN) == 0)
		return true;
	/* After an exec perf keeps the old maps. Only callers that a broken frame pointer made up can hit those. */
	if (!ours->dso)
		return slack > 0;
	if (!(ours->flags & PFA_FRAME_KERNEL) && strcmp(pfa_dso_path(ours->dso), theirs->dso) != 0)
		return false;
	/* perf stretches a symbol without a size, such as _init, up to the next one, and misnames stubs of the PLT. */
	if (strcmp(theirs->symbol, UNKNOWN) == 0 || strcmp(theirs->symbol, "_init") == 0 ||
	    strstr(theirs->symbol, "@plt") || (slack > 0 && theirs->symbol_offset == 0))
		return true;
	if (!ours->symbol)
		return false;

	const char *name = pfa_symbol_linkage_name(ours->symbol);
	const size_t length = strcspn(name, "@");

	if (length == strcspn(theirs->symbol, "@") && strncmp(name, theirs->symbol, length) == 0) {
		agreement->named_callers += (size_t)slack;
		agreement->named_leaves += 1 - (size_t)slack;
		return true;
	}
	agreement->aliases++;
	return is_within(ours->elf_address - pfa_symbol_address(ours->symbol), theirs->symbol_offset, slack);
}

static void compare_stack(const pfa_sample *sample, const struct perf_frame *frames, size_t frame_count,
			  bool is_unwound, struct agreement *agreement)
{
	pfa_stack *stack;
	size_t count, skipped = 0;

	assert_ok(pfa_sample_stack(sample, &stack, &error));
	assert_ok(pfa_stack_resolve(stack, 0, &count, &error));
	for (size_t i = 0; i < frame_count; i++) {
		const pfa_frame *ours = pfa_stack_frame(stack, i + skipped),
				*next = pfa_stack_frame(stack, i + skipped + 1);

		/* perf's unwinder marks the end of the copied stack with a frame in no object. */
		if (is_unwound && i > 0 && strcmp(frames[i].dso, UNKNOWN) == 0)
			return;
		if (ours ? frames_agree(ours, &frames[i], agreement) : strcmp(frames[i].dso, UNKNOWN) == 0)
			continue;
		/* Where it finds no rule it follows the frame pointer, which skips the caller of a frameless function.
		 */
		if (is_unwound && i > 0 && skipped == 0 && next && frames_agree(next, &frames[i], agreement)) {
			skipped++;
			continue;
		}
		/* Without frame pointers, that invents callers. */
		if (is_unwound && i > 0 && (!ours || ours->flags == PFA_FRAME_RETURN_ADDRESS)) {
			agreement->other_callers++;
			return;
		}
		ck_abort_msg("frame %zu of %s is %" PRIx64 " %s+%#" PRIx64 " in %s for perf, and %" PRIx64
			     " here, in: %.1500s",
			     i, sample->comm, frames[i].address, frames[i].symbol, frames[i].symbol_offset,
			     frames[i].dso, ours ? ours->offset : 0, stack_of(sample, 0));
	}
	if (!is_unwound && count > frame_count && frame_count < MOST_FRAMES)
		ck_abort_msg("perf has only %zu frames of: %.1500s", frame_count, stack_of(sample, 0));
}

static void record_mix(const char *options)
{
	skip_without_perf_events();
	skip_without_program("perf");
	skip_without_program("g++");
	shell("cc -O0 -no-pie \"$SOURCE_ROOT/examples/workload.c\" -o workload && cp "
	      "\"$SOURCE_ROOT/tests/programs/mix.cc\" . "
	      "&& g++ -O1 -fno-omit-frame-pointer -DPLUGIN -shared -fPIC mix.cc -o plugin.so && "
	      "g++ -O1 -fno-omit-frame-pointer -pthread mix.cc -o mix -ldl");
	/* The system's own programs are stripped, and have no frame pointers. */
	shell("perf record -q -N --no-bpf-event -e cpu-clock %s sh -c './mix & ./workload 2; seq 100000 | sort -r | "
	      "gzip; "
	      "wait' >/dev/null",
	      options);
}

START_TEST(perf_reads_the_same)
{
	static const char *const options[] = {"-F 4000", "-F 2000 -g", "-F 1000 --call-graph dwarf,4096"};
	const pfa_session_options session_options = {.size = sizeof session_options, .max_stack = MOST_FRAMES};
	struct agreement agreement = {0};
	const pfa_sample *sample;

	record_mix(options[_i]);

	struct perf_reading reading = read_with_perf();
	pfa_session *session = open_path("perf.data", &session_options);

	while (pfa_session_next_sample(session, &sample, &error) == PFA_OK) {
		const struct perf_sample *theirs = find_sample(&reading, sample, agreement.samples++);

		if (theirs->pid != sample->pid || theirs->period != sample->period ||
		    (*theirs->comm != ':' && (!sample->comm || strcmp(theirs->comm, sample->comm) != 0)))
			ck_abort_msg("the sample at %" PRIu64 " is of %s %d for perf, and of %s %d here", sample->time,
				     theirs->comm, theirs->pid, sample->comm, sample->pid);
		compare_stack(sample, reading.frames.items + theirs->first_frame, theirs->frame_count, _i == 2,
			      &agreement);
	}
	assert_ends(session);
	ck_assert_uint_eq(agreement.samples, reading.samples.count);
	/* The exceptions must not be what made it pass. */
	ck_assert_uint_ge(agreement.samples, 100);
	ck_assert_uint_ge(agreement.named_leaves, agreement.samples / 4);
	ck_assert_uint_ge(agreement.named_callers, _i == 0 ? 0 : agreement.samples);
	ck_assert_uint_le(agreement.other_callers, agreement.samples / 20);
	ck_assert_uint_le(agreement.aliases, (agreement.named_leaves + agreement.named_callers) / 2);
	pfa_session_put(session);
	free(reading.samples.items);
	free(reading.frames.items);
	free(reading.text);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_loop_test(tests, perf_reads_the_same, 0, 3);
}
