/* SPDX-License-Identifier: MIT */
#ifndef PFA_SESSION_SESSION_H
#define PFA_SESSION_SESSION_H

#include "format/decoded_record.h"
#include "process/machine.h"
#include "reader/reader.h"
#include "session/deferred.h"
#include "session/look_ahead.h"
#include "session/off_cpu.h"
#include "session/plain_record.h"
#include "stack/stack_table.h"
#include "unwind/joiner.h"

#include <perfanalysis/frame.h>
#include <perfanalysis/session.h>

enum { MOST_BRANCH_COUNTERS = 64 };

struct pfa_session {
	struct decoded_sample sample;
	struct text *sample_comm;
	struct record record;
	struct event *record_event;
	struct plain_layout plain_layout; /* Of that event, if `event_is_plain`. */

	struct refcount refs;
	pfa_context *context;
	pfa_source *source;
	pfa_environment environment;
	struct reader reader;
	struct machine machine;
	pfa_statistics statistics;
	uint64_t latest_time;
	size_t build_ids_listed;
	int32_t timeout;
	uint64_t next_sweep; /* On this machine's monotonic clock. */
	pfa_error failure;   /* What every later pull returns, once its code is set. */

	/* Samples that are due before the next record: the rest of a group's counts, then released ones. */
	bool has_backlog;
	bool event_is_plain; /* There are none, and the last record was a sample of the only event, which is plain. */
	ARRAY(struct counted_value) values;
	size_t next_value;
	struct deferred deferred;
	struct held_sample *delivered;
	uint64_t user_part_cookie;
	ARRAY(uint64_t) user_part, merged_chain;
	struct off_cpu off_cpu;

	struct plain_run plain_run;
	struct look_ahead look_ahead;
	struct unwind_ahead unwind_ahead;
	struct place leaf; /* Of a sample that the look-ahead did not foresee. */
	struct stack_table *stacks;
	struct raw_stack raw_stack;
	uint64_t raw_stack_sample, lent_stack_sample; /* The number of the sample that each was made for. */
	pfa_stitcher *stitcher;
	bool sample_was_fed; /* To the stitcher. */
	struct joiner *joiner;
	bool joiner_has_sample;

	/* What is lent to the caller. */
	pfa_stack *lent_stack;
	struct decoded_record lent_record;
	pfa_frame lent_frame, lent_from, lent_to;
	pfa_branch lent_branch;
	uint32_t lent_counters[MOST_BRANCH_COUNTERS];

	struct record_scratch scratch;
	struct place_cache sampled_places; /* Apart from that of stacks, whose callers these would crowd out. */
};

/* Completes the decoded sample. `comm` is the name that the thread had then. */
ALWAYS_INLINE void session_set_sample_thread(pfa_session *session, pfa_thread *thread, struct text *comm)
{
	pfa_sample *sample = &session->sample.public;

	sample->session = session;
	sample->thread = thread;
	sample->comm = text_chars(comm);
	session->sample_comm = comm;
}

/* Passes on to the context and the objects what the environment has gained. */
void session_learn_environment(pfa_session *session);

/* Lets session->record, which is not a sample, take effect. */
void session_apply_record(pfa_session *session);

/* Lets a decoded sample whose event has an off-CPU role take effect. False if it is too short for its fields. */
bool session_apply_off_cpu_sample(pfa_session *session);

/* Lends session->record in its public form. `sample` is the one that it gave, or NULL. */
const pfa_record *session_lend_record(pfa_session *session, const pfa_sample *sample);

/* Skips session->record. A recording then ends in a failure that names the first such record. */
void session_note_damage(pfa_session *session, const char *cause);

#endif
