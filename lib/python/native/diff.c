/* SPDX-License-Identifier: MIT */
#include "diff.h"

#include "histogram.h"
#include "writer.h"

PyTypeObject *diff_type;

struct diff {
	struct handle handle;
	pfa_diff *diff;
};

static void release(struct handle *handle)
{
	pfa_diff_put(((struct diff *)handle)->diff);
}

PyObject *diff_new(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	pfa_diff_options options = {.size = sizeof options};
	pfa_error error = {.size = sizeof error};
	struct histogram *old, *new;

	if (!PyArg_ParseTuple(arguments, "O!O!O&", histogram_type, &old, histogram_type, &new, parse_u64,
			      &options.flags) ||
	    !enter_both(&old->handle, &new->handle))
		return NULL;

	/* A diff shares nothing with its histograms, so it has a guard of its own. */
	struct diff *self = (struct diff *)handle_new(diff_type, NULL, release);

	if (self)
		WITHOUT_GIL(pfa_diff_new(old->histogram, new->histogram, &options, &self->diff, &error));
	leave_both(&old->handle, &new->handle, NULL);
	if (!self || self->diff)
		return (PyObject *)self;
	Py_DECREF(self);
	return raise_failure(&error);
}

static PyObject *change_of(const pfa_diff_change *change)
{
	return Py_BuildValue("(NNNNddddN)", number_if(true, change->old_samples), number_if(true, change->new_samples),
			     number_if(true, change->old_period), number_if(true, change->new_period), change->absolute,
			     change->relative, change->percent, change->chance,
			     bool_of(change->flags & PFA_CHANGE_BEYOND_NOISE));
}

static PyObject *list_warnings(PyObject *object, PyObject *Py_UNUSED(nothing))
{
	struct diff *self = (struct diff *)object;
	const char *warning;

	if (!enter(&self->handle))
		return NULL;

	PyObject *list = PyList_New(0);

	for (size_t i = 0; list && (warning = pfa_diff_warning(self->diff, i)); i++)
		append_or_clear(&list, message_of(warning));
	return leave(&self->handle, list);
}

static PyObject *list_tables(PyObject *object, PyObject *Py_UNUSED(nothing))
{
	struct diff *self = (struct diff *)object;
	const pfa_compared_table *table;

	if (!enter(&self->handle))
		return NULL;

	PyObject *list = PyList_New(0);

	for (size_t i = 0; list && (table = pfa_diff_table(self->diff, i)); i++)
		append_or_clear(&list, Py_BuildValue("(NNdN)", text_of(table->old_event), text_of(table->new_event),
						     table->worst_regression,
						     change_of(pfa_diff_total_change(self->diff, i))));
	return leave(&self->handle, list);
}

/* Overloads get their parameters, so that no two rows look the same. */
static PyObject *value_of(const char *key, const pfa_diff_value *value)
{
	const char *text = value->flags & PFA_DIFF_VALUE_OVERLOADED ? value->signature : value->text;

	if (strcmp(key, "mispredict") == 0 && text)
		return bool_of(*text == 'Y');
	return key_value_of(key, value->kind, value->number, text, value->path);
}

static PyObject *row_of(const pfa_diff *diff, size_t table, size_t row)
{
	PyObject *values = PyList_New(0);
	const char *key;

	for (size_t i = 0; values && (key = pfa_diff_key_name(diff, i)); i++)
		append_or_clear(&values, value_of(key, pfa_diff_row_value(diff, table, row, i)));
	if (!values)
		return NULL;
	return Py_BuildValue("(NNN)", values, change_of(pfa_diff_row_change(diff, table, row, PFA_MEASURE_SELF)),
			     change_of(pfa_diff_row_change(diff, table, row, PFA_MEASURE_CHILDREN)));
}

/* Some rows of a table, from a position on. Empty past the last. */
static PyObject *list_rows(PyObject *object, PyObject *arguments)
{
	struct diff *self = (struct diff *)object;
	unsigned table, first;

	if (!PyArg_ParseTuple(arguments, "II", &table, &first) || !enter(&self->handle))
		return NULL;

	PyObject *list = PyList_New(0);

	for (size_t i = first;
	     list && i - first < ROWS_PER_CALL && pfa_diff_row_change(self->diff, table, i, PFA_MEASURE_SELF); i++)
		append_or_clear(&list, row_of(self->diff, table, i));
	return leave(&self->handle, list);
}

static pfa_status export_diff(struct handle *handle, uint32_t format, const pfa_export_options *options,
			      pfa_writer writer, void *user, pfa_error *error)
{
	return pfa_diff_export(((struct diff *)handle)->diff, format, options, writer, user, error);
}

static PyObject *export(PyObject *object, PyObject *arguments)
{
	return run_export(object, arguments, export_diff);
}

static PyMethodDef methods[] = {
	{"warnings", list_warnings, METH_NOARGS, NULL},
	{"tables", list_tables, METH_NOARGS, NULL},
	{"rows", list_rows, METH_VARARGS, NULL},
	{"export", export, METH_VARARGS, NULL},
	{0},
};

static PyType_Slot slots[] = {SLOT(Py_tp_dealloc, handle_dealloc), {Py_tp_methods, methods}, {0}};

PyType_Spec diff_spec = {"perfanalysis._native.Diff", sizeof(struct diff), 0, SEALED_TYPE, slots};
