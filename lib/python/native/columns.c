/* SPDX-License-Identifier: MIT */
#include "columns.h"

#include "session.h"

#include <time.h>

PyTypeObject *columns_type;

enum { MOST_COLUMNS = 256, ROWS_PER_PULL = 1024, FIRST_CAPACITY = 4 * ROWS_PER_PULL, STACKS_PER_CALL = 1024 };

/* Python sees the bytearrays only once take() has given them away, so nothing can resize them during a pull. */
struct column {
	PyObject *values;
	PyObject *known; /* NULL for names, where -1 says the same. */
	char *value_bytes, *known_bytes;
	uint32_t first_kind;
	uint64_t pulled[ROWS_PER_PULL]; /* Codes, before they become what Python gets. */
};

struct columns {
	struct handle handle;
	struct session *session; /* The handle's parent. */
	pfa_columns *columns;
	struct column *list;
	size_t count, rows, capacity;
};

/* The codes of names get 32 bits, as pandas and Arrow want them. A field that turns out to be one has 64. */
static size_t width_of(const struct column *column)
{
	return column->first_kind == PFA_COLUMN_NAME ? sizeof(int32_t) : sizeof(uint64_t);
}

static void drop_arrays(struct columns *self)
{
	for (size_t i = 0; i < self->count; i++) {
		Py_CLEAR(self->list[i].values);
		Py_CLEAR(self->list[i].known);
	}
	self->rows = self->capacity = 0;
}

static void release(struct handle *handle)
{
	struct columns *self = (struct columns *)handle;

	drop_arrays(self);
	PyMem_Free(self->list);
	pfa_columns_put(self->columns);
}

static bool start(struct columns *self, const char *names, PyObject *filter_tuple)
{
	pfa_error error = {.size = sizeof error};
	pfa_filter *filter;
	size_t count = 0;

	if (!make_filter(filter_tuple, &filter))
		return false;
	pfa_columns_new(self->session->session, names,
			&(pfa_columns_options){.size = sizeof(pfa_columns_options), .filter = filter}, &self->columns,
			&error);
	pfa_filter_put(filter);
	if (!self->columns) {
		raise_failure(&error);
		return false;
	}
	while (count < MOST_COLUMNS && pfa_columns_kind(self->columns, count) != PFA_COLUMN_NONE)
		count++;
	if (!(self->list = PyMem_Calloc(count, sizeof *self->list))) {
		PyErr_NoMemory();
		return false;
	}
	for (self->count = 0; self->count < count; self->count++)
		self->list[self->count].first_kind = pfa_columns_kind(self->columns, self->count);
	return true;
}

PyObject *columns_new(PyObject *Py_UNUSED(module), PyObject *arguments)
{
	struct session *session;
	const char *names;
	PyObject *filter;

	if (!PyArg_ParseTuple(arguments, "O!sO", session_type, &session, &names, &filter) || !enter(&session->handle))
		return NULL;

	struct columns *self = (struct columns *)handle_new(columns_type, &session->handle, release);

	if (self) {
		self->handle.parent = (struct handle *)Py_NewRef((PyObject *)session);
		self->session = session;
		if (!start(self, names, filter))
			Py_CLEAR(self);
	}
	return leave(&session->handle, (PyObject *)self);
}

static bool resize_array(PyObject **array, size_t size, char **bytes)
{
	if (!*array && !(*array = PyByteArray_FromStringAndSize(NULL, 0)))
		return false;
	if (PyByteArray_Resize(*array, (Py_ssize_t)size) < 0)
		return false;
	*bytes = PyByteArray_AsString(*array);
	return true;
}

static bool resize(struct columns *self, size_t capacity)
{
	self->capacity = self->rows;
	for (size_t i = 0; i < self->count; i++) {
		struct column *column = &self->list[i];

		if (!resize_array(&column->values, capacity * width_of(column), &column->value_bytes) ||
		    (column->first_kind != PFA_COLUMN_NAME &&
		     !resize_array(&column->known, capacity, &column->known_bytes)))
			return false;
	}
	self->capacity = capacity;
	return true;
}

static void store_codes(struct columns *self, size_t index, size_t count)
{
	const struct column *column = &self->list[index];

	if (column->first_kind == PFA_COLUMN_NAME) {
		int32_t *codes = (int32_t *)column->value_bytes + self->rows;

		for (size_t i = 0; i < count; i++)
			codes[i] = (int32_t)column->pulled[i];
	} else if (column->first_kind == PFA_COLUMN_STACK) {
		/* Ids, unlike codes, mean the same in all chunks. */
		uint64_t *ids = (uint64_t *)column->value_bytes + self->rows;

		for (size_t i = 0; i < count; i++)
			ids[i] = pfa_stack_id(pfa_columns_code_stack(self->columns, index, column->pulled[i]));
	}
}

static pfa_status pull_once(struct columns *self, size_t room, pfa_error *error)
{
	uint64_t *values[MOST_COLUMNS];
	uint8_t *known[MOST_COLUMNS];
	size_t count;

	for (size_t i = 0; i < self->count; i++) {
		struct column *column = &self->list[i];
		const bool has_codes = column->first_kind == PFA_COLUMN_NAME || column->first_kind == PFA_COLUMN_STACK;

		values[i] = has_codes ? column->pulled : (uint64_t *)column->value_bytes + self->rows;
		known[i] = column->known ? (uint8_t *)column->known_bytes + self->rows : NULL;
	}

	const pfa_status status = pfa_columns_pull(self->columns, values, known, room, &count, error);

	for (size_t i = 0; i < self->count; i++)
		store_codes(self, i, count);
	self->rows += count;
	return status;
}

static int64_t milliseconds_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static pfa_status pull_slice(struct columns *self, size_t most_rows, pfa_error *error)
{
	const int64_t deadline = milliseconds_now() + SLICE_MILLISECONDS;
	pfa_status status = PFA_OK;

	while (status == PFA_OK && self->rows < most_rows && milliseconds_now() < deadline)
		status = pull_once(self, Py_MIN(most_rows - self->rows, (size_t)ROWS_PER_PULL), error);
	return status;
}

/* Pulls for a while, until there are so many rows. Returns the status and the number of rows. */
static PyObject *pull(PyObject *object, PyObject *argument)
{
	struct columns *self = (struct columns *)object;
	pfa_error error = {.size = sizeof error};
	uint64_t most_rows;
	pfa_status status;

	if (!parse_u64(argument, &most_rows) || !enter(&self->handle))
		return NULL;
	if (self->rows == self->capacity && self->rows < most_rows &&
	    !resize(self, (size_t)Py_MIN(most_rows, Py_MAX(2 * self->rows, (size_t)FIRST_CAPACITY))))
		return leave(&self->handle, NULL);
	self->session->pulls++;
	WITHOUT_GIL(status = pull_slice(self, (size_t)Py_MIN(most_rows, self->capacity), &error));
	return leave(&self->handle,
		     status < 0 ? raise_failure(&error) : Py_BuildValue("(in)", status, (Py_ssize_t)self->rows));
}

static PyObject *categories_of(const struct columns *self, size_t index)
{
	PyObject *list = PyList_New(0);
	const char *name;

	for (uint64_t code = 0; list && (name = pfa_columns_code_name(self->columns, index, code)); code++)
		append_or_clear(&list, text_of(name));
	return list;
}

/* Gives away the rows so far: the kind, width, values, known flags and names of each column. */
static PyObject *take(PyObject *object, PyObject *Py_UNUSED(nothing))
{
	struct columns *self = (struct columns *)object;

	if (!enter(&self->handle))
		return NULL;

	PyObject *list = resize(self, self->rows) ? PyList_New(0) : NULL;

	for (size_t i = 0; list && i < self->count; i++) {
		const struct column *column = &self->list[i];

		append_or_clear(&list, Py_BuildValue("(InOON)", pfa_columns_kind(self->columns, i),
						     (Py_ssize_t)width_of(column), column->values,
						     column->known ? column->known : Py_None, categories_of(self, i)));
	}
	drop_arrays(self);
	pfa_columns_reset(self->columns);
	return leave(&self->handle, list);
}

static pfa_status resolve_stacks(struct columns *self, size_t column, uint64_t first, pfa_error *error)
{
	pfa_status status = PFA_OK;
	pfa_stack *stack;
	size_t count;

	for (uint64_t i = 0; status == PFA_OK && i < STACKS_PER_CALL &&
			     (stack = pfa_columns_code_stack(self->columns, column, first + i));
	     i++)
		status = pfa_stack_resolve(stack, self->session->resolve_flags, &count, error);
	return status;
}

/* The id and frames of some stacks, from a code on. Empty past the last. */
static PyObject *list_stacks(PyObject *object, PyObject *arguments)
{
	struct columns *self = (struct columns *)object;
	pfa_error error = {.size = sizeof error};
	const pfa_stack *stack;
	pfa_status status;
	unsigned column;
	uint64_t first;

	if (!PyArg_ParseTuple(arguments, "IO&", &column, parse_u64, &first) || !enter(&self->handle))
		return NULL;
	WITHOUT_GIL(status = resolve_stacks(self, column, first, &error));

	PyObject *list = status == PFA_OK ? PyList_New(0) : raise_failure(&error);
	/* So many new lists would start one collection after another, and none is garbage. */
	const bool was_collecting = PyGC_Disable();

	for (uint64_t i = 0;
	     list && i < STACKS_PER_CALL && (stack = pfa_columns_code_stack(self->columns, column, first + i)); i++)
		append_or_clear(&list, Py_BuildValue("(NN)", number_if(true, pfa_stack_id(stack)),
						     frames_of_stack(self->handle.guard->names, stack)));
	if (was_collecting)
		PyGC_Enable();
	return leave(&self->handle, list);
}

static PyMethodDef methods[] = {
	{"pull", pull, METH_O, NULL},
	{"take", take, METH_NOARGS, NULL},
	{"stacks", list_stacks, METH_VARARGS, NULL},
	{0},
};

static PyType_Slot slots[] = {SLOT(Py_tp_dealloc, handle_dealloc), {Py_tp_methods, methods}, {0}};

PyType_Spec columns_spec = {"perfanalysis._native.Columns", sizeof(struct columns), 0, SEALED_TYPE, slots};
