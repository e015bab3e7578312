/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_DIFF_H
#define PERFANALYSIS_DIFF_H

#include <perfanalysis/common.h>
#include <perfanalysis/export.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup diff Diffs
 * Compares two histograms, which may be of different builds of a program. @ref page_diff says how rows are matched
 * and what counts as noise. A diff is a copy: it holds neither histogram, and all that it lends lasts for its life.
 * @since 1.1
 * @{
 */

/** Flags of ::pfa_diff_options. */
enum pfa_diff_flag {
	/** Compare shares: scale the old periods so that the totals are equal. For runs of different lengths. */
	PFA_DIFF_NORMALIZE = 1 << 0,
	PFA_DIFF_BY_CHILDREN = 1 << 1, /**< Order rows by the change of their children totals, not of their own. */
	PFA_DIFF_STACKS = 1 << 2       /**< Copy the stacks too, for exports. Both histograms must keep them. */
};

/** Options of a diff. */
typedef struct pfa_diff_options {
	uint64_t size;	/**< `sizeof(pfa_diff_options)`. */
	uint64_t flags; /**< ::pfa_diff_flag bits. */
} pfa_diff_options;

/** An event that both histograms have. */
typedef struct pfa_compared_table {
	uint64_t row_count;    /**< The number of rows. */
	const char *old_event; /**< The event's name in the old histogram. */
	const char *new_event; /**< Its name in the new one, which differs at most in modifiers. */
	/** The largest `percent` of a change beyond noise, in the total or either measure of a row. 0 if none grew. */
	double worst_regression;
} pfa_compared_table;

/** Which counts of a row to compare. */
enum pfa_measure {
	PFA_MEASURE_SELF = 0,	 /**< The samples that hit it. */
	PFA_MEASURE_CHILDREN = 1 /**< Its children totals. The same as its own, unless both histograms have children. */
};

/** Flags of a ::pfa_diff_change. */
enum pfa_diff_change_flag {
	PFA_CHANGE_BEYOND_NOISE = 1 << 0 /**< Sampling noise does not explain it: `chance` is below 0.01. */
};

/** The counts of both sides, and what to make of them. A side that lacks the row has zeros. */
typedef struct pfa_diff_change {
	uint64_t old_samples; /**< Samples in the old histogram. */
	uint64_t new_samples; /**< Samples in the new one. */
	uint64_t old_period;  /**< The sum of the old periods, never scaled. */
	uint64_t new_period;  /**< The sum of the new periods. */
	double absolute;      /**< The new period less the old, which ::PFA_DIFF_NORMALIZE scales first. */
	double relative;      /**< The same as a percentage of that old period. Infinite if it grew from 0. */
	double percent;	      /**< The same as a percentage of the table's old period. Infinite if that grew from 0. */
	double chance;	      /**< A bound on the probability that noise makes any change of the diff this clear. */
	uint32_t flags;	      /**< ::pfa_diff_change_flag bits. */
	uint32_t reserved;    /**< Zero. */
} pfa_diff_change;

/** Flags of a ::pfa_diff_value. */
enum pfa_diff_value_flag {
	PFA_DIFF_VALUE_OVERLOADED = 1 << 0 /**< Another function in the diff has this `text` and another `signature`. */
};

/** The value of one key in one row. Its strings are not yet escaped. */
typedef struct pfa_diff_value {
	uint64_t number; /**< As in ::pfa_key_value. */
	uint32_t kind;	 /**< A ::pfa_key_value_kind. */
	uint32_t flags;	 /**< ::pfa_diff_value_flag bits. */
	/**
	 * As in ::pfa_key_value, but a function has no clone suffix or hash. An object has no version number if the
	 * histograms have several versions of it.
	 */
	const char *text;
	const char *signature; /**< For a function, `text` with its parameters. Otherwise NULL. */
	const char *object;    /**< The name of its object, if that is part of what is matched. Otherwise NULL. */
	const char *path;      /**< With `object`, a path that it was recorded under, if possible a new one. */
} pfa_diff_value;

/**
 * Sorts and compares two histograms, which have the same keys in the same order and may be of any sessions. No other
 * thread may use either during the call; afterwards the diff shares nothing with them. Release it with pfa_diff_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_NOT_FOUND if they have no event in common.
 */
PFA_API pfa_status pfa_diff_new(pfa_histogram *old_histogram, pfa_histogram *new_histogram,
				const pfa_diff_options *options, pfa_diff **diff, pfa_error *error);

/** Takes a reference and returns `diff`. */
PFA_API pfa_diff *pfa_diff_get(pfa_diff *diff);

/** Drops a reference. */
PFA_API void pfa_diff_put(pfa_diff *diff);

/** Lends a reason to doubt the comparison, such as events that differ in their modifiers. NULL past the last. */
PFA_API const char *pfa_diff_warning(const pfa_diff *diff, size_t index);

/** Lends the name of the key at a position of the key list. NULL past the last. */
PFA_API const char *pfa_diff_key_name(const pfa_diff *diff, size_t index);

/** The number of tables. They are in the order of the new histogram's. */
PFA_API size_t pfa_diff_table_count(const pfa_diff *diff);

/** Lends a table. NULL past the last. */
PFA_API const pfa_compared_table *pfa_diff_table(const pfa_diff *diff, size_t table);

/** Lends the change of a table's totals. NULL past the last. */
PFA_API const pfa_diff_change *pfa_diff_total_change(const pfa_diff *diff, size_t table);

/**
 * Lends the change of a row in a ::pfa_measure. Rows come largest change first, whichever its direction, and
 * ties in the order of their keys. NULL past the last.
 */
PFA_API const pfa_diff_change *pfa_diff_row_change(const pfa_diff *diff, size_t table, size_t row, uint32_t measure);

/** Lends a row's value for the key at position `key`. NULL past the last. */
PFA_API const pfa_diff_value *pfa_diff_row_value(const pfa_diff *diff, size_t table, size_t row, size_t key);

/**
 * Writes a diff that has ::PFA_DIFF_STACKS. ::PFA_EXPORT_FOLDED ends each line with the old weight and the new.
 * ::PFA_EXPORT_FLAME_GRAPH draws the new stacks, red where they grew and blue where they shrank.
 * The writer must not use the diff.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, also for other formats, ::PFA_ERROR_MEMORY, or the writer's own failure.
 */
PFA_API pfa_status pfa_diff_export(pfa_diff *diff, uint32_t format, const pfa_export_options *options,
				   pfa_writer writer, void *user, pfa_error *error);

/** The same to a descriptor, as pfa_histogram_export_to_descriptor() does. */
PFA_API pfa_status pfa_diff_export_to_descriptor(pfa_diff *diff, uint32_t format, const pfa_export_options *options,
						 int descriptor, pfa_error *error);

/** @} */

PFA_END_DECLARATIONS

#endif
