/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_VIEW_H
#define PERFANALYSIS_VIEW_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup view Views
 * Arranges the rows of a sorted histogram as the lines of a report: in another order, with several events side by
 * side, or as a hierarchy. A view holds only numbers. Its positions of rows are right until the histogram is next
 * sorted, exported or decayed.
 * @since 1.1
 * @{
 */

/** Flags of ::pfa_view_options. */
enum pfa_view_flag {
	/**
	 * A line for each value of the first key, under it one for each value of the second, and so on. A line sums
	 * the samples below it. Children totals cannot be summed, so they equal the line's own.
	 */
	PFA_VIEW_HIERARCHY = 1 << 0
};

/** Options of a view. */
typedef struct pfa_view_options {
	uint64_t size;	      /**< `sizeof(pfa_view_options)`. */
	uint64_t flags;	      /**< ::pfa_view_flag bits. */
	uint64_t first_table; /**< The position of the first table to show. */
	uint64_t table_count; /**< How many to show side by side, where rows with equal keys share a line. 0 is 1. */
	uint64_t main_table;  /**< The one whose counts order and limit the lines, counted from `first_table`. */
	double min_percent;   /**< Lines with less of that table's period are left out; with children, by that total. */
	/**
	 * Names with commas between them, the most significant first. A key, as pfa_histogram_key_name() spells it,
	 * sorts upwards. `overhead` or `period`, `overhead_children` and `sample` sort downwards. Lines that this
	 * leaves equal, and all if it is NULL, come heaviest first.
	 */
	const char *order;
	/** Only rows whose `symbol` has a name that contains this. NULL for all. */
	const char *symbol_part;
} pfa_view_options;

/** A line, with its counts in one table. */
typedef struct pfa_report_line {
	uint64_t samples;	   /**< As in ::pfa_row; 0 if the table has no such row. */
	uint64_t period;	   /**< As in ::pfa_row. */
	uint64_t children_samples; /**< As in ::pfa_row. */
	uint64_t children_period;  /**< As in ::pfa_row. */
	uint32_t table;		   /**< The table of a row that has the line's keys; if possible the main one. */
	uint32_t row;		   /**< The position of that row. */
	uint32_t depth;		   /**< In a hierarchy, the position of the last key that the line settles; else 0. */
	uint32_t reserved;	   /**< Zero. */
} pfa_report_line;

/**
 * Makes a view of the last sort of `histogram`. Release it with pfa_view_put().
 * @return ::PFA_OK, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_ARGUMENT, also for a table or a name that the histogram lacks.
 */
PFA_API pfa_status pfa_view_new(pfa_histogram *histogram, const pfa_view_options *options, pfa_view **view,
				pfa_error *error);

/** Takes a reference and returns `view`. */
PFA_API pfa_view *pfa_view_get(pfa_view *view);

/** Drops a reference. */
PFA_API void pfa_view_put(pfa_view *view);

/** The number of tables that it shows side by side. */
PFA_API size_t pfa_view_table_count(const pfa_view *view);

/** The number of lines. */
PFA_API size_t pfa_view_line_count(const pfa_view *view);

/** Lends a line for the life of the view, with the counts of `table`, counted from the first. NULL past the last. */
PFA_API const pfa_report_line *pfa_view_line(const pfa_view *view, size_t line, size_t table);

/** @} */

PFA_END_DECLARATIONS

#endif
