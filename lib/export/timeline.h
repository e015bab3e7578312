/* SPDX-License-Identifier: MIT */
#ifndef PFA_EXPORT_TIMELINE_H
#define PFA_EXPORT_TIMELINE_H

#include "export/timeline_code.h"

#include <perfanalysis/field.h>
#include <perfanalysis/timeline.h>

enum moment_kind {
	MOMENT_SAMPLE,	   /* Of an event that counts something. */
	MOMENT_TRACEPOINT, /* Its fields are in the timeline's `fields`. */
	MOMENT_SLEEP,	   /* These two last `period` nanoseconds from `time`. */
	MOMENT_PREEMPTION,
	MOMENT_SUMMED_WAITS, /* They took `period` nanoseconds in all, at unknown times. */
	MOMENT_LOSS	     /* Of `period` records. */
};

/* One thing that happened to a thread. */
struct moment {
	uint64_t time;
	union {
		uint64_t period;
		uint64_t fields_offset;
	};
	int32_t stack;
	uint32_t event : 29, kind : 3;
};

static inline bool moment_is_wait(const struct moment *moment)
{
	return moment->kind == MOMENT_SLEEP || moment->kind == MOMENT_PREEMPTION;
}

/* The moments of one thread. */
struct track {
	pfa_thread *thread;
	struct track *process; /* The track of the process's main thread, or NULL if that is unknown. */
	uint32_t namesakes;    /* Earlier tracks with the same tid. */
	ARRAY(struct moment) moments;
};

struct timeline_event {
	int32_t name; /* An index of the strings. */
	uint64_t samples;
};

struct pfa_timeline {
	struct refcount refs;
	pfa_session *session;
	pfa_context *context;
	uint32_t resolve_flags;
	struct timeline_code code;
	int32_t sleep_frame, preemption_frame;		/* The labels that end the stacks of waits. */
	int32_t sleep_name, preemption_name, loss_name; /* Of markers. */
	ARRAY(struct track *) tracks;
	struct table track_of_id, latest_track_of_tid;
	ARRAY(struct timeline_event) events; /* Indexed as in the environment, up to the last that has samples. */
	struct buffer fields;		     /* For each tracepoint sample, JSON members and a NUL. */
};

/* A field's key among the data of a marker. */
void add_field_key(struct buffer *buffer, const pfa_field *field);

#endif
