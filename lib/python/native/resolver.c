/* SPDX-License-Identifier: MIT */
#include "resolver.h"

#include "session.h"

PyTypeObject *resolver_type;

/* It has either a file's object or a process's maps. */
struct resolver {
	struct handle handle;
	pfa_context *context;
	pfa_dso *dso;
	pfa_machine *machine;
	pfa_maps *maps;
};

static void release(struct handle *handle)
{
	struct resolver *self = (struct resolver *)handle;

	pfa_maps_put(self->maps);
	pfa_machine_put(self->machine);
	pfa_dso_put(self->dso);
	pfa_context_put(self->context);
}

PyObject *resolver_new(PyObject *Py_UNUSED(module), PyObject *tuple)
{
	pfa_error error = {.size = sizeof error};
	pfa_context_options options;

	if (!parse_context_options(tuple, &options))
		return NULL;

	struct resolver *self = (struct resolver *)handle_new(resolver_type, NULL, release);

	if (self && pfa_context_new(&options, &self->context, &error) != PFA_OK) {
		Py_CLEAR(self);
		raise_failure(&error);
	}
	PyMem_Free((void *)options.debug_paths);
	return (PyObject *)self;
}

static PyObject *open_file(PyObject *object, PyObject *arguments)
{
	struct resolver *self = (struct resolver *)object;
	pfa_error error = {.size = sizeof error};
	const char *path;
	PyObject *id;
	pfa_status status;

	if (!PyArg_ParseTuple(arguments, "O&S", parse_chars, &path, &id) || !enter(&self->handle))
		return NULL;

	const size_t id_size = (size_t)PyBytes_Size(id);
	const uint8_t *id_bytes = id_size > 0 ? (const uint8_t *)PyBytes_AsString(id) : NULL;

	pfa_dso_put(self->dso);
	WITHOUT_GIL(status = pfa_dso_open(self->context, path, id_bytes, id_size, &self->dso, &error));
	leave(&self->handle, NULL);
	return none_or_failure(status, &error);
}

/* Without a pid it reads the kernel's maps. */
static pfa_status refresh(struct resolver *self, const int32_t *pid, pfa_error *error)
{
	pfa_status status = self->machine ? PFA_OK : pfa_machine_new(self->context, &self->machine, error);
	pfa_maps *maps;

	if (status == PFA_OK)
		status = pid ? pfa_machine_open_maps(self->machine, *pid, self->maps, &maps, error)
			     : pfa_machine_open_kernel_maps(self->machine, &maps, error);
	if (status == PFA_OK) {
		pfa_maps_put(self->maps);
		self->maps = maps;
	}
	return status;
}

static PyObject *read_maps(PyObject *object, PyObject *arguments)
{
	struct resolver *self = (struct resolver *)object;
	pfa_error error = {.size = sizeof error};
	pfa_status status;
	int32_t pid;

	if (!PyArg_ParseTuple(arguments, "|i", &pid) || !enter(&self->handle))
		return NULL;

	const bool has_pid = PyTuple_Size(arguments) > 0;

	WITHOUT_GIL(status = refresh(self, has_pid ? &pid : NULL, &error));
	leave(&self->handle, NULL);
	return none_or_failure(status, &error);
}

/* Lends the object whose frames answer for the address, or sets it to NULL if nothing is mapped there. */
static pfa_status look_up(struct resolver *self, uint64_t address, uint32_t flags, pfa_dso **dso, pfa_error *error)
{
	const pfa_map *map = self->maps ? pfa_maps_find(self->maps, address) : NULL;
	const uint64_t offset = map ? address - pfa_map_start(map) + pfa_map_offset(map) : address;
	size_t count;

	*dso = map ? pfa_map_dso(map) : self->dso;
	return *dso ? pfa_dso_resolve(*dso, &offset, 1, flags, &count, error) : PFA_OK;
}

/* The frames of one address, innermost first. */
static PyObject *resolve(PyObject *object, PyObject *arguments)
{
	struct resolver *self = (struct resolver *)object;
	pfa_error error = {.size = sizeof error};
	const pfa_frame *found;
	pfa_status status;
	uint64_t address;
	uint32_t flags;
	pfa_dso *dso;

	if (!PyArg_ParseTuple(arguments, "O&I", parse_u64, &address, &flags) || !enter(&self->handle))
		return NULL;
	WITHOUT_GIL(status = look_up(self, address, flags, &dso, &error));

	PyObject *list = status == PFA_OK ? PyList_New(0) : raise_failure(&error);
	struct names *names = self->handle.guard->names;

	if (list && !dso)
		append_or_clear(&list, frame_of(names, &(pfa_frame){.address = address}));
	for (size_t i = 0; list && dso && (found = pfa_dso_frame(dso, i)); i++) {
		pfa_frame frame = *found;

		frame.address = address;
		append_or_clear(&list, frame_of(names, &frame));
	}
	return leave(&self->handle, list);
}

static PyObject *symbol_of(const pfa_symbol *symbol)
{
	return Py_BuildValue("(NNNN)", text_of(pfa_symbol_name(symbol)), text_of(pfa_symbol_linkage_name(symbol)),
			     number_if(true, pfa_symbol_address(symbol)), number_if(true, pfa_symbol_size(symbol)));
}

static PyObject *list_symbols(PyObject *object, PyObject *Py_UNUSED(nothing))
{
	struct resolver *self = (struct resolver *)object;
	pfa_error error = {.size = sizeof error};
	pfa_status status;
	size_t count;

	if (!enter(&self->handle))
		return NULL;
	WITHOUT_GIL(status = pfa_dso_list_symbols(self->dso, &count, &error));

	PyObject *list = status == PFA_OK ? PyList_New(0) : raise_failure(&error);

	for (size_t i = 0; list && i < count; i++)
		append_or_clear(&list, symbol_of(pfa_dso_symbol(self->dso, i)));
	return leave(&self->handle, list);
}

static PyObject *find_symbol(PyObject *object, PyObject *arguments)
{
	struct resolver *self = (struct resolver *)object;
	pfa_error error = {.size = sizeof error};
	pfa_symbol *symbol;
	pfa_status status;
	const char *name;

	if (!PyArg_ParseTuple(arguments, "s", &name) || !enter(&self->handle))
		return NULL;
	WITHOUT_GIL(status = pfa_dso_find_symbol(self->dso, name, &symbol, &error));
	return leave(&self->handle, status == PFA_OK ? symbol_of(symbol) : raise_failure(&error));
}

static PyObject *list_warnings(PyObject *object, PyObject *Py_UNUSED(nothing))
{
	struct resolver *self = (struct resolver *)object;

	return enter(&self->handle) ? leave(&self->handle, warnings_of(self->context)) : NULL;
}

static PyMethodDef methods[] = {
	{"open_file", open_file, METH_VARARGS, NULL},
	{"read_maps", read_maps, METH_VARARGS, NULL},
	{"resolve", resolve, METH_VARARGS, NULL},
	{"symbols", list_symbols, METH_NOARGS, NULL},
	{"find_symbol", find_symbol, METH_VARARGS, NULL},
	{"warnings", list_warnings, METH_NOARGS, NULL},
	{0},
};

static PyType_Slot slots[] = {SLOT(Py_tp_dealloc, handle_dealloc), {Py_tp_methods, methods}, {0}};

PyType_Spec resolver_spec = {"perfanalysis._native.Resolver", sizeof(struct resolver), 0, SEALED_TYPE, slots};
