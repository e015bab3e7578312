/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_EXPORT_H
#define PERFANALYSIS_EXPORT_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup export Exports
 * Writes the stacks of a histogram in the formats of other tools. The histogram's keys `comm`, `pid`, `tid` and
 * `cpu` become the outermost frame, or in pprof labels, as every other key of a whole sample does. Whatever bytes a
 * name has, it stays one name.
 * @{
 */

/** The formats. */
enum pfa_export_format {
	PFA_EXPORT_FOLDED = 0,	    /**< A line for each stack: its frames with `;` between them, and its weight. */
	PFA_EXPORT_FLAME_GRAPH = 1, /**< A self-contained SVG image with zoom, search and tooltips. */
	PFA_EXPORT_PPROF = 2,	    /**< A gzipped pprof profile. Needs ::PFA_FEATURE_ZLIB. */
	PFA_EXPORT_FIREFOX = 3	    /**< The Firefox Profiler's processed JSON, of a timeline only. @since 1.1 */
};

/** Flags of ::pfa_export_options. */
enum pfa_export_flag {
	PFA_EXPORT_COUNT_SAMPLES = 1 << 0, /**< Weigh stacks by their number of samples, not by their periods. */
	/** Write the event of `table`. The default is the first that has samples, and in pprof all. */
	PFA_EXPORT_ONE_TABLE = 1 << 1
};

/** Options of an export. */
typedef struct pfa_export_options {
	uint64_t size;		    /**< `sizeof(pfa_export_options)`. */
	uint64_t flags;		    /**< ::pfa_export_flag bits. */
	uint64_t table;		    /**< With ::PFA_EXPORT_ONE_TABLE, the position of the event's table. */
	uint64_t start_time;	    /**< For pprof: when sampling began, in nanoseconds since 1970. */
	uint64_t duration;	    /**< For pprof: how long it went on, in nanoseconds. */
	const char *title;	    /**< A flame graph's heading, a pprof profile's comment, or a timeline's name. */
	uint64_t sample_type_count; /**< The number of triples in `sample_types`, at most 256. @since 1.1 */
	uint64_t label_count;	    /**< The number of pairs in `labels`, at most 256. @since 1.1 */
	/**
	 * For pprof: the values of each sample, as an event's name, a type and a unit in turn, such as "cpu-clock",
	 * "cpu" and "nanoseconds". An event that the histogram lacks gives zeros, and one that is not listed is left
	 * out. By default each event is a type of its own name. @since 1.1
	 */
	const char *const *sample_types;
	/** For pprof: labels for every sample, as names and values in turn. @since 1.1 */
	const char *const *labels;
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

/** Flags of pfa_environment_export(). @since 1.1 */
enum pfa_environment_export_flag {
	/** Also list the CPUs, caches and memory nodes, as perf's `-I` does. */
	PFA_ENVIRONMENT_EXPORT_TOPOLOGY = 1 << 0
};

/**
 * Writes what a recording says about its machine and its events, as the `#` lines of perf's `--header`. They come from
 * its feature sections, which a live source lacks. Dates are in local time, and recorded text is escaped. `flags` are
 * ::pfa_environment_export_flag bits.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_MEMORY, or the writer's own failure.
 * @since 1.1
 */
PFA_API pfa_status pfa_environment_export(const pfa_environment *environment, uint32_t flags, pfa_writer writer,
					  void *user, pfa_error *error);

/** @} */

PFA_END_DECLARATIONS

#endif
