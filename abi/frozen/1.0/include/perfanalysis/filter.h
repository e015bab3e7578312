/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_FILTER_H
#define PERFANALYSIS_FILTER_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup filter Filters
 * A test of samples. A sample passes if, for each key that has values, it matches one of them. Where
 * branches are counted, `dso` and `symbol` are tested on each branch, which passes if either of its ends does.
 * One thread at a time uses a filter and all that hold it, so sessions on separate threads each need their own.
 * @{
 */

/**
 * Makes a filter that passes everything. Release it with pfa_filter_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_filter_new(pfa_filter **filter, pfa_error *error);

/** Takes a reference and returns `filter`. */
PFA_API pfa_filter *pfa_filter_get(pfa_filter *filter);

/** Drops a reference. */
PFA_API void pfa_filter_put(pfa_filter *filter);

/**
 * Adds a value, which is copied, to a key.
 *
 * | Key | Value |
 * |---|---|
 * | `comm`, `event` | The name. An event's name also matches without its modifiers. |
 * | `pid`, `tid`, `cpu` | A decimal number. |
 * | `dso` | The path or the short name of the sampled object. |
 * | `symbol` | The name or the linkage name of the sampled function. |
 * | `time` | `START,END` in seconds with up to nine decimals, both included. Either may be empty. |
 *
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_filter_add(pfa_filter *filter, const char *key, const char *value, pfa_error *error);

/**
 * Sets `passes` to 1 or 0. A NULL filter passes everything.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_filter_test(const pfa_filter *filter, const pfa_sample *sample, int *passes, pfa_error *error);

/** @} */

PFA_END_DECLARATIONS

#endif
