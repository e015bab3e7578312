/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_COLUMNS_H
#define PERFANALYSIS_COLUMNS_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup columns Columns
 * Pulls chosen fields of many samples into the caller's arrays. It is for bindings, where a foreign call costs more
 * than a sample, and for column stores. Every value is 64 bits wide. Names and stacks come as codes, which count up
 * from 0 in each column, with a table beside them. @ref page_columns lists the columns.
 * @since 1.1
 * @{
 */

/** How a column's values are read. */
enum pfa_column_kind {
	PFA_COLUMN_NONE = 0,	 /**< There is no such column. */
	PFA_COLUMN_UNSIGNED = 1, /**< Numbers. */
	PFA_COLUMN_SIGNED = 2,	 /**< Numbers that are to be read as `int64_t`. */
	PFA_COLUMN_NAME = 3,	 /**< Codes for pfa_columns_code_name(). Equal names have equal codes. */
	PFA_COLUMN_STACK = 4	 /**< Codes for pfa_columns_code_stack(). Stacks with equal ids have equal codes. */
};

/** Options of columns. */
typedef struct pfa_columns_options {
	uint64_t size;	    /**< `sizeof(pfa_columns_options)`. */
	uint64_t flags;	    /**< Zero. */
	pfa_filter *filter; /**< Only samples that pass are stored. The handle takes its own reference. */
} pfa_columns_options;

/**
 * Chooses columns by their `names`, at most 256, with commas between them. The handle takes its own reference to
 * `session`. Release it with pfa_columns_put().
 * @return ::PFA_OK, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_ARGUMENT, also for an unknown name.
 */
PFA_API pfa_status pfa_columns_new(pfa_session *session, const char *names, const pfa_columns_options *options,
				   pfa_columns **columns, pfa_error *error);

/** Takes a reference and returns `columns`. */
PFA_API pfa_columns *pfa_columns_get(pfa_columns *columns);

/** Drops a reference. */
PFA_API void pfa_columns_put(pfa_columns *columns);

/** The number of columns, and so of the arrays that a pull takes. */
PFA_API size_t pfa_columns_count(const pfa_columns *columns);

/**
 * A column's ::pfa_column_kind. That of a tracepoint field follows the first event that has the field, and so can
 * change until a pull has given a known value.
 */
PFA_API uint32_t pfa_columns_kind(const pfa_columns *columns, size_t column);

/**
 * Pulls up to `capacity` samples, stores those that pass the filter, and sets `count` to their number. Refused samples
 * count towards `capacity`, which so bounds the time of a call, and only the first sample is waited for. So a low
 * `count`, even 0, does not mean the end: go on while the status is ::PFA_OK.
 *
 * `values` has an array of `capacity` items for each column. An unknown value is `UINT64_MAX`, which is -1 as an
 * `int64_t`. To tell that from a real one, pass `known`, with an array or NULL for each column: its items are set to
 * 1 or 0. `known` itself may be NULL.
 * @return ::PFA_OK if it pulled a sample; otherwise as pfa_session_next_sample().
 */
PFA_API pfa_status pfa_columns_pull(pfa_columns *columns, uint64_t *const *values, uint8_t *const *known,
				    size_t capacity, size_t *count, pfa_error *error);

/** How many codes a column has given out. */
PFA_API size_t pfa_columns_code_count(const pfa_columns *columns, size_t column);

/** Lends the name of a code until pfa_columns_reset(), or until the handle goes. NULL if there is none. */
PFA_API const char *pfa_columns_code_name(const pfa_columns *columns, size_t column, uint64_t code);

/** Lends the stack of a code in the same way. It has the run-time addresses of the first sample that had it. */
PFA_API pfa_stack *pfa_columns_code_stack(const pfa_columns *columns, size_t column, uint64_t code);

/** Releases all names and stacks, so that codes start from 0 again. That bounds the memory of a long input. */
PFA_API void pfa_columns_reset(pfa_columns *columns);

/** @} */

PFA_END_DECLARATIONS

#endif
