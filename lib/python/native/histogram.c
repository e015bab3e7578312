/* SPDX-License-Identifier: MIT */
#include "histogram.h"

#include "sample.h"
#include "writer.h"

PyTypeObject *histogram_type;

static void release(struct handle *handle)
{
	pfa_histogram_put(((struct histogram *)handle)->histogram);
}

static PyObject *make(struct session *session, const char *keys, pfa_histogram_options options, PyObject *filter)
{
	struct histogram *self =
		(struct histogram *)handle_new(histogram_type, session ? &session->handle : NULL, release);
	pfa_error error = {.size = sizeof error};

	if (self && make_filter(filter, &options.filter) &&
	    pfa_histogram_new(session ? session->session : NULL, keys, &options, &self->histogram, &error) != PFA_OK)
		raise_failure(&error);
	pfa_filter_put(options.filter);
	if (self && !self->histogram)
		Py_CLEAR(self);
	return (PyObject *)self;
}

PyObject *histogram_new(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	pfa_histogram_options options = {.size = sizeof options};
	struct session *session = NULL;
	const char *keys;
	PyObject *filter;

	if (!PyArg_ParseTuple(arguments, "sO&O&zO|O!", &keys, parse_u64, &options.flags, parse_u64,
			      &options.time_quantum, &options.parent, &filter, session_type, &session))
		return NULL;
	if (!session)
		return make(NULL, keys, options, filter);
	return enter(&session->handle) ? leave(&session->handle, make(session, keys, options, filter)) : NULL;
}

static PyObject *add(PyObject *object, PyObject *arguments)
{
	struct histogram *self = (struct histogram *)object;
	pfa_error error = {.size = sizeof error};
	PyObject *result = NULL;
	struct sample *sample;

	if (!PyArg_ParseTuple(arguments, "O!", sample_type, &sample) ||
	    !enter_both(&self->handle, &sample->session->handle))
		return NULL;
	if (check_lent(sample))
		result = none_or_failure(pfa_histogram_add(self->histogram, sample->lent, &error), &error);
	return leave_both(&self->handle, &sample->session->handle, result);
}

static PyObject *add_for(PyObject *object, PyObject *arguments)
{
	struct histogram *self = (struct histogram *)object;
	pfa_error error = {.size = sizeof error};
	struct session *session;
	uint32_t milliseconds;
	pfa_status status;

	if (!PyArg_ParseTuple(arguments, "O!I", session_type, &session, &milliseconds) ||
	    !enter_both(&self->handle, &session->handle))
		return NULL;
	session->pulls++;
	WITHOUT_GIL(status = pfa_histogram_add_for(self->histogram, session->session, milliseconds, &error));
	leave_both(&self->handle, &session->handle, NULL);
	return status < 0 ? raise_failure(&error) : PyLong_FromLong(status);
}

static PyObject *merge(PyObject *object, PyObject *arguments)
{
	struct histogram *self = (struct histogram *)object, *other;
	pfa_error error = {.size = sizeof error};
	pfa_status status;

	if (!PyArg_ParseTuple(arguments, "O!", histogram_type, &other) || !enter_both(&self->handle, &other->handle))
		return NULL;
	WITHOUT_GIL(status = pfa_histogram_merge(self->histogram, other->histogram, &error));
	leave_both(&self->handle, &other->handle, NULL);
	return none_or_failure(status, &error);
}

static PyObject *decay(PyObject *object, PyObject *arguments)
{
	struct histogram *self = (struct histogram *)object;
	pfa_error error = {.size = sizeof error};
	pfa_status status;
	double factor;

	if (!PyArg_ParseTuple(arguments, "d", &factor) || !enter(&self->handle))
		return NULL;
	WITHOUT_GIL(status = pfa_histogram_decay(self->histogram, factor, &error));
	leave(&self->handle, NULL);
	return none_or_failure(status, &error);
}

static PyObject *list_keys(PyObject *object, PyObject *Py_UNUSED(nothing))
{
	struct histogram *self = (struct histogram *)object;
	const char *name;

	if (!enter(&self->handle))
		return NULL;

	PyObject *list = PyList_New(0);

	for (size_t i = 0; list && (name = pfa_histogram_key_name(self->histogram, i)); i++)
		append_or_clear(&list, text_of(name));
	return leave(&self->handle, list);
}

/* Sorts, and returns the totals of each table. */
static PyObject *sort(PyObject *object, PyObject *Py_UNUSED(nothing))
{
	struct histogram *self = (struct histogram *)object;
	pfa_error error = {.size = sizeof error};
	const pfa_table *table;
	pfa_status status;

	if (!enter(&self->handle))
		return NULL;
	WITHOUT_GIL(status = pfa_histogram_sort(self->histogram, &error));

	PyObject *list = status == PFA_OK ? PyList_New(0) : raise_failure(&error);

	for (size_t i = 0; list && (table = pfa_histogram_table(self->histogram, i)); i++)
		append_or_clear(&list,
				Py_BuildValue("(NNNNN)", text_of(table->event), number_if(true, table->samples),
					      number_if(true, table->period), number_if(true, table->filtered_samples),
					      number_if(true, table->filtered_period)));
	return leave(&self->handle, list);
}

PyObject *key_value_of(const char *key, uint32_t kind, uint64_t number, const char *text, const char *path)
{
	const bool is_task = strcmp(key, "pid") == 0 || strcmp(key, "tid") == 0 || strcmp(key, "cpu") == 0;

	if (kind == PFA_KEY_VALUE_UNKNOWN || (is_task && (int64_t)number < 0))
		Py_RETURN_NONE;
	if (kind == PFA_KEY_VALUE_UNSIGNED || kind == PFA_KEY_VALUE_SIGNED || kind == PFA_KEY_VALUE_ADDRESS)
		return integer_of(number, kind == PFA_KEY_VALUE_SIGNED);
	/* Reports show an object's short name, but samples and JSON have its path. */
	return text_of(path && strncmp(key, "dso", strlen("dso")) == 0 ? path : text);
}

/* In the forms of pfa-report's JSON. */
static PyObject *value_in_row(pfa_histogram *histogram, size_t table, size_t index, size_t key)
{
	const pfa_row *row = pfa_histogram_row(histogram, table, index);
	const pfa_key_value *value;

	switch (pfa_histogram_key(histogram, key)) {
	case PFA_KEY_ADDRESS:
		return number_if(row->dso || row->address != 0, row->address);
	case PFA_KEY_SRCLINE:
		return row->file ? format_text("%s:%d", Py_BuildValue("(NI)", text_of(row->file), row->line))
				 : Py_NewRef(Py_None);
	case PFA_KEY_MISPREDICT:
		return row->branch_flags ? bool_of(row->branch_flags & PFA_BRANCH_MISPREDICTED) : Py_NewRef(Py_None);
	case PFA_KEY_CYCLES:
		return number_if(row->cycles > 0, row->cycles);
	case PFA_KEY_BLOCK:
		return Py_BuildValue("{sNsN}", "start",
				     number_if(row->flags & PFA_ROW_HAS_BLOCK_START, row->block_start), "end",
				     number_if(true, row->address));
	default:
		if (!(value = pfa_histogram_value(histogram, table, index, key)))
			return PyErr_NoMemory();
		return key_value_of(pfa_histogram_key_name(histogram, key), value->kind, value->number, value->text,
				    pfa_dso_path(value->dso));
	}
}

static PyObject *row_of(pfa_histogram *histogram, size_t table, size_t index, const pfa_row *row)
{
	PyObject *values = PyList_New(0);

	for (size_t i = 0; values && pfa_histogram_key_name(histogram, i); i++)
		append_or_clear(&values, value_in_row(histogram, table, index, i));
	if (!values)
		return NULL;
	return Py_BuildValue("(NNNNNN)", values, number_if(true, row->samples), number_if(true, row->period),
			     number_if(true, row->children_samples), number_if(true, row->children_period),
			     bool_of(row->flags & PFA_FRAME_INLINED));
}

/* Some rows of a table, from a position on. Empty past the last. */
static PyObject *list_rows(PyObject *object, PyObject *arguments)
{
	struct histogram *self = (struct histogram *)object;
	unsigned table, first;
	const pfa_row *row;

	if (!PyArg_ParseTuple(arguments, "II", &table, &first) || !enter(&self->handle))
		return NULL;

	PyObject *list = PyList_New(0);

	for (size_t i = first;
	     list && i - first < ROWS_PER_CALL && (row = pfa_histogram_row(self->histogram, table, i)); i++)
		append_or_clear(&list, row_of(self->histogram, table, i, row));
	return leave(&self->handle, list);
}

static PyObject *node_of(const pfa_tree_node *node)
{
	return Py_BuildValue("(INNNNNN)", node->depth, text_of(pfa_dso_path(node->dso)),
			     text_of(pfa_symbol_name(node->symbol)), number_if(true, node->samples),
			     number_if(true, node->period), bool_of(node->flags & PFA_FRAME_INLINED),
			     bool_of(node->flags & PFA_FRAME_STITCHED));
}

static PyObject *build_tree(PyObject *object, PyObject *arguments)
{
	struct histogram *self = (struct histogram *)object;
	pfa_error error = {.size = sizeof error};
	unsigned table, row, kind;
	uint64_t min_period;
	pfa_status status;
	size_t count;

	if (!PyArg_ParseTuple(arguments, "IIIO&", &table, &row, &kind, parse_u64, &min_period) || !enter(&self->handle))
		return NULL;
	WITHOUT_GIL(status = pfa_histogram_tree(self->histogram, table, row, kind, min_period, &count, &error));

	PyObject *list = status == PFA_OK ? PyList_New(0) : raise_failure(&error);

	for (size_t i = 0; list && i < count; i++)
		append_or_clear(&list, node_of(pfa_histogram_tree_node(self->histogram, i)));
	return leave(&self->handle, list);
}

static pfa_status export_histogram(struct handle *handle, uint32_t format, const pfa_export_options *options,
				   pfa_writer writer, void *user, pfa_error *error)
{
	return pfa_histogram_export(((struct histogram *)handle)->histogram, format, options, writer, user, error);
}

static PyObject *export(PyObject *object, PyObject *arguments)
{
	return run_export(object, arguments, export_histogram);
}

static PyMethodDef methods[] = {
	{"add", add, METH_VARARGS, NULL},	 {"add_for", add_for, METH_VARARGS, NULL},
	{"merge", merge, METH_VARARGS, NULL},	 {"decay", decay, METH_VARARGS, NULL},
	{"keys", list_keys, METH_NOARGS, NULL},	 {"sort", sort, METH_NOARGS, NULL},
	{"rows", list_rows, METH_VARARGS, NULL}, {"tree", build_tree, METH_VARARGS, NULL},
	{"export", export, METH_VARARGS, NULL},	 {0},
};

static PyType_Slot slots[] = {SLOT(Py_tp_dealloc, handle_dealloc), {Py_tp_methods, methods}, {0}};

PyType_Spec histogram_spec = {"perfanalysis._native.Histogram", sizeof(struct histogram), 0, SEALED_TYPE, slots};
