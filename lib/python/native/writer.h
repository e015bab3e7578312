/* SPDX-License-Identifier: MIT */
/* Passes an export to a Python function, from a call that has released the GIL. */
#ifndef PFA_PYTHON_WRITER_H
#define PFA_PYTHON_WRITER_H

#include "guard.h"

/* Calls the export function of what `handle` holds. It runs without the GIL. */
typedef pfa_status (*export_function)(struct handle *handle, uint32_t format, const pfa_export_options *options,
				      pfa_writer writer, void *user, pfa_error *error);

/*
 * The method export(format, flags, table, title, write) of histograms, diffs and timelines. Returns None, or NULL with
 * the exception of `write` or that of the failure.
 */
PyObject *run_export(PyObject *object, PyObject *arguments, export_function function);

#endif
