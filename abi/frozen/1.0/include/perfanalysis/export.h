/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_EXPORT_H
#define PERFANALYSIS_EXPORT_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup export Exports
 * Writes the stacks of a histogram in the formats of other tools. The histogram's keys `comm`, `pid`, `tid` and
 * `cpu` become the outermost frame, or in pprof labels. Whatever bytes a name has, it stays one name.
 * @{
 */

/** The formats. */
enum pfa_export_format {
	PFA_EXPORT_FOLDED = 0,	    /**< A line for each stack: its frames with `;` between them, and its weight. */
	PFA_EXPORT_FLAME_GRAPH = 1, /**< A self-contained SVG image with zoom, search and tooltips. */
	PFA_EXPORT_PPROF = 2	    /**< A gzipped pprof profile. Needs ::PFA_FEATURE_ZLIB. */
};

/** Flags of ::pfa_export_options. */
enum pfa_export_flag {
	PFA_EXPORT_COUNT_SAMPLES = 1 << 0, /**< Weigh stacks by their number of samples, not by their periods. */
	/** Write the event of `table`. The default is the first that has samples, and in pprof all that do. */
	PFA_EXPORT_ONE_TABLE = 1 << 1
};

/** Options of an export. */
typedef struct pfa_export_options {
	uint64_t size;	     /**< `sizeof(pfa_export_options)`. */
	uint64_t flags;	     /**< ::pfa_export_flag bits. */
	uint64_t table;	     /**< With ::PFA_EXPORT_ONE_TABLE, the position of the event's table. */
	uint64_t start_time; /**< For pprof: when sampling began, in nanoseconds since 1970. */
	uint64_t duration;   /**< For pprof: how long it went on, in nanoseconds. */
	const char *title;   /**< The heading of a flame graph, or the comment of a pprof profile. */
} pfa_export_options;

/**
 * Takes the next bytes of an export, which are lent for the call. It must not use the histogram.
 * @return ::PFA_OK if it took them all. Anything else ends the export, and a failure is passed on.
 */
typedef pfa_status (*pfa_writer)(void *user, const uint8_t *bytes, size_t size, pfa_error *error);

/**
 * Sorts a histogram that keeps stacks, and writes it in a ::pfa_export_format. Nothing is held afterwards.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_UNSUPPORTED, ::PFA_ERROR_MEMORY, or the writer's own failure.
 */
PFA_API pfa_status pfa_histogram_export(pfa_histogram *histogram, uint32_t format, const pfa_export_options *options,
					pfa_writer writer, void *user, pfa_error *error);

/**
 * The same to a descriptor, which stays open. A closed pipe gives a failure, not `SIGPIPE`.
 * @return As pfa_histogram_export(); ::PFA_ERROR_IO or ::PFA_ERROR_PERMISSION if a write fails.
 */
PFA_API pfa_status pfa_histogram_export_to_descriptor(pfa_histogram *histogram, uint32_t format,
						      const pfa_export_options *options, int descriptor,
						      pfa_error *error);

/** @} */

PFA_END_DECLARATIONS

#endif
