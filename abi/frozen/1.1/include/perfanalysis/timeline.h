/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_TIMELINE_H
#define PERFANALYSIS_TIMELINE_H

#include <perfanalysis/export.h>
#include <perfanalysis/record.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup timeline Timelines
 * Keeps what each thread did and when, and writes it for the Firefox Profiler. Its memory grows with every sample.
 * See @ref page_timeline.
 * @since 1.1
 * @{
 */

/** Options of a timeline. */
typedef struct pfa_timeline_options {
	uint64_t size;		/**< `sizeof(pfa_timeline_options)`. */
	uint64_t resolve_flags; /**< ::pfa_resolve_flag bits, for inlined calls and lines. */
} pfa_timeline_options;

/**
 * Makes an empty timeline, which takes its own reference to `session`. Release it with pfa_timeline_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_timeline_new(pfa_session *session, const pfa_timeline_options *options, pfa_timeline **timeline,
				    pfa_error *error);

/** Takes a reference and returns `timeline`. */
PFA_API pfa_timeline *pfa_timeline_get(pfa_timeline *timeline);

/** Drops a reference. */
PFA_API void pfa_timeline_put(pfa_timeline *timeline);

/**
 * Adds the session's current sample with its stack, and for a tracepoint with its fields.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT if it is another session's, or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_timeline_add(pfa_timeline *timeline, const pfa_sample *sample, pfa_error *error);

/**
 * Adds the session's current record, of any type. A sample is added as above. A fork or an exit shows its thread even
 * if that has no samples, and a loss becomes a marker. Other records add nothing.
 * @return As pfa_timeline_add().
 */
PFA_API pfa_status pfa_timeline_add_record(pfa_timeline *timeline, const pfa_record *record, pfa_error *error);

/**
 * Writes all that was added so far. More can be added afterwards. The one `format` is ::PFA_EXPORT_FIREFOX. It takes no
 * flags, and of the other options only `title`, whose default is the name of the process with the busiest thread.
 * The writer must use neither the timeline nor its session.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, also for other formats, ::PFA_ERROR_MEMORY, or the writer's own failure.
 */
PFA_API pfa_status pfa_timeline_export(pfa_timeline *timeline, uint32_t format, const pfa_export_options *options,
				       pfa_writer writer, void *user, pfa_error *error);

/** The same to a descriptor, as pfa_histogram_export_to_descriptor() does. */
PFA_API pfa_status pfa_timeline_export_to_descriptor(pfa_timeline *timeline, uint32_t format,
						     const pfa_export_options *options, int descriptor,
						     pfa_error *error);

/** @} */

PFA_END_DECLARATIONS

#endif
