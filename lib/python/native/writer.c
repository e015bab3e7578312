/* SPDX-License-Identifier: MIT */
#include "writer.h"

struct writer {
	PyObject *write;
	PyThreadState *thread;
};

static pfa_status pass_to_python(void *user, const uint8_t *bytes, size_t size, pfa_error *error)
{
	struct writer *writer = user;

	if (size == 0)
		return PFA_OK;
	PyEval_RestoreThread(writer->thread);

	const bool goes_on = !PyErr_Occurred() && PyErr_CheckSignals() == 0;
	PyObject *result = goes_on ? PyObject_CallFunction(writer->write, "N", bytes_of(bytes, size)) : NULL;
	const bool took_them = result != NULL;

	Py_XDECREF(result);
	writer->thread = PyEval_SaveThread();
	return took_them ? PFA_OK : pfa_error_set(error, PFA_ERROR_IO, "the writer raised an exception");
}

PyObject *run_export(PyObject *object, PyObject *arguments, export_function function)
{
	struct handle *handle = (struct handle *)object;
	pfa_export_options options = {.size = sizeof options};
	pfa_error error = PFA_ERROR_INIT;
	struct writer writer;
	uint32_t format;

	if (!PyArg_ParseTuple(arguments, "IO&O&zO", &format, parse_u64, &options.flags, parse_u64, &options.table,
			      &options.title, &writer.write) ||
	    !enter(handle))
		return NULL;
	writer.thread = PyEval_SaveThread();

	const pfa_status status = function(handle, format, &options, pass_to_python, &writer, &error);

	PyEval_RestoreThread(writer.thread);
	return leave(handle, PyErr_Occurred() ? NULL : none_or_failure(status, &error));
}
