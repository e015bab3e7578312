/* SPDX-License-Identifier: MIT */
#include "common/terminal.h"
#include "script/sample_writer.h"

#include <inttypes.h>

enum { COMM_WIDTH = 16, NANOSECONDS_PER_SECOND = 1000000000 };

static void write_function(FILE *out, const pfa_frame *frame)
{
	fputs(safe(pfa_symbol_name(frame->symbol)), out);
	if (frame->symbol && !(frame->flags & PFA_FRAME_INLINED))
		fprintf(out, "+0x%" PRIx64, frame->elf_address - pfa_symbol_address(frame->symbol));
}

static void write_frame(FILE *out, const pfa_frame *frame)
{
	fprintf(out, "%16" PRIx64 " ", frame->address);
	write_function(out, frame);
	fprintf(out, " (%s)%s%s", safe(pfa_dso_path(frame->dso)), frame->flags & PFA_FRAME_INLINED ? " (inlined)" : "",
		frame->flags & PFA_FRAME_STITCHED ? " (stitched)" : "");
	if (frame->file)
		fprintf(out, " %s:%" PRIu32, safe(frame->file), frame->line);
	fputc('\n', out);
}

static void write_branch(FILE *out, const pfa_branch *branch)
{
	fprintf(out, "\t  branch %" PRIx64 " ", branch->source->address);
	write_function(out, branch->source);
	fprintf(out, " -> %" PRIx64 " ", branch->target->address);
	write_function(out, branch->target);
	if (branch->cycles > 0)
		fprintf(out, ", %u cycles", branch->cycles);
	if (branch->flags & PFA_BRANCH_MISPREDICTED)
		fputs(", mispredicted", out);
	for (uint32_t i = 0; i < branch->counter_count; i++)
		fprintf(out, "%s %" PRIu32 "%s", i == 0 ? ", counters" : "", branch->counters[i],
			branch->saturated >> i & 1 ? "+" : "");
	fputc('\n', out);
}

pfa_status write_text_sample(FILE *out, const struct named_sample *named, pfa_error *error)
{
	const pfa_sample *sample = named->sample;
	const char *comm = safe(sample->comm);
	size_t width = text_width(comm);
	const pfa_branch *branch;
	const pfa_frame *frame;
	pfa_status status;

	print_fitted(out, comm, width > COMM_WIDTH ? width : COMM_WIDTH);
	fprintf(out, " %7" PRId32 "/%-7" PRId32, sample->pid, sample->tid);
	if (sample->cpu >= 0)
		fprintf(out, " [%03" PRId32 "]", sample->cpu);
	fprintf(out, " %6" PRIu64 ".%09" PRIu64 ": %10" PRIu64 " %s:%c", sample->time / NANOSECONDS_PER_SECOND,
		sample->time % NANOSECONDS_PER_SECOND, sample->period, safe(sample->event->name),
		named->stack ? '\n' : ' ');
	if (!named->stack)
		write_frame(out, named->frame);
	for (size_t i = 0; (frame = pfa_stack_frame(named->stack, i)); i++) {
		fputc('\t', out);
		write_frame(out, frame);
	}
	for (size_t i = 0; (status = pfa_sample_branch(sample, i, 0, &branch, error)) == PFA_OK; i++)
		write_branch(out, branch);
	if (named->stack || sample->branch_count > 0)
		fputc('\n', out);
	return status == PFA_END ? PFA_OK : status;
}
