/* SPDX-License-Identifier: MIT */
#include "timeline.h"

#include "session.h"
#include "writer.h"

PyTypeObject *timeline_type;

enum { RECORDS_PER_CALL = 2048 };

struct timeline {
	struct handle handle;
	struct session *session; /* The handle's parent. */
	pfa_timeline *timeline;
	pfa_filter *filter;
};

static void release(struct handle *handle)
{
	struct timeline *self = (struct timeline *)handle;

	pfa_timeline_put(self->timeline);
	pfa_filter_put(self->filter);
}

PyObject *timeline_new(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	pfa_timeline_options options = {.size = sizeof options};
	pfa_error error = {.size = sizeof error};
	struct session *session;
	PyObject *filter;

	if (!PyArg_ParseTuple(arguments, "O!O", session_type, &session, &filter) || !enter(&session->handle))
		return NULL;

	struct timeline *self = (struct timeline *)handle_new(timeline_type, &session->handle, release);

	if (self) {
		self->handle.parent = (struct handle *)Py_NewRef((PyObject *)session);
		self->session = session;
		options.resolve_flags = session->resolve_flags;
		if (make_filter(filter, &self->filter) &&
		    pfa_timeline_new(session->session, &options, &self->timeline, &error) != PFA_OK)
			raise_failure(&error);
		if (!self->timeline)
			Py_CLEAR(self);
	}
	return leave(&session->handle, (PyObject *)self);
}

static pfa_status add_records(struct timeline *self, pfa_error *error)
{
	pfa_status status = PFA_OK;

	for (size_t i = 0; status == PFA_OK && i < RECORDS_PER_CALL; i++) {
		const pfa_record *record;
		int passes = 1;

		status = pfa_session_next_record(self->session->session, &record, error);
		if (status == PFA_OK && record->sample)
			status = pfa_filter_test(self->filter, record->sample, &passes, error);
		if (status == PFA_OK && passes)
			status = pfa_timeline_add_record(self->timeline, record, error);
	}
	return status;
}

/* Adds some records, and returns the status. */
static PyObject *pull(PyObject *object, PyObject *Py_UNUSED(nothing))
{
	struct timeline *self = (struct timeline *)object;
	pfa_error error = {.size = sizeof error};
	pfa_status status;

	if (!enter(&self->handle))
		return NULL;
	self->session->pulls++;
	WITHOUT_GIL(status = add_records(self, &error));
	leave(&self->handle, NULL);
	return status < 0 ? raise_failure(&error) : PyLong_FromLong(status);
}

static pfa_status export_timeline(struct handle *handle, uint32_t format, const pfa_export_options *options,
				  pfa_writer writer, void *user, pfa_error *error)
{
	return pfa_timeline_export(((struct timeline *)handle)->timeline, format, options, writer, user, error);
}

static PyObject *export(PyObject *object, PyObject *arguments)
{
	return run_export(object, arguments, export_timeline);
}

static PyMethodDef methods[] = {{"pull", pull, METH_NOARGS, NULL}, {"export", export, METH_VARARGS, NULL}, {0}};

static PyType_Slot slots[] = {SLOT(Py_tp_dealloc, handle_dealloc), {Py_tp_methods, methods}, {0}};

PyType_Spec timeline_spec = {"perfanalysis._native.Timeline", sizeof(struct timeline), 0, SEALED_TYPE, slots};
