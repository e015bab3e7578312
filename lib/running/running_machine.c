/* SPDX-License-Identifier: MIT */
/* Maps from /proc, by way of the records that a live source makes of it, so that both see the same objects. */
#include "files/origin.h"
#include "process/machine.h"
#include "source/live/running_kernel.h"
#include "source/live/running_tasks.h"
#include "source/live/system/process_files.h"
#include "source/live/system/system_files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <perfanalysis/machine.h>
#include <stdio.h>
#include <sys/utsname.h>
#include <unistd.h>

enum { KERNEL_PID = -1 };

struct pfa_machine {
	struct refcount refs;
	pfa_context *context;
	struct dso_table *dsos;
};

static void describe_origin(pfa_context *context, struct origin *origin)
{
	struct utsname names;

	origin->is_recording = origin->live = true;
	if (uname(&names) != 0)
		return;
	origin->hostname = copy_string(context, names.nodename);
	origin->release = copy_string(context, names.release);
	origin->arch = copy_string(context, names.machine);
}

pfa_status pfa_machine_new(pfa_context *context, pfa_machine **machine, pfa_error *error)
{
	if (machine)
		*machine = NULL;
	if (!context || !machine)
		return fail_null(error);

	pfa_machine *made = allocate(context, sizeof *made);

	if (!made)
		return fail_memory(error);
	refcount_init(&made->refs, "machine");
	made->context = pfa_context_get(context);
	made->dsos = dso_table_new(context);
	if (made->dsos)
		describe_origin(context, dso_table_origin(made->dsos));
	if (context->exhausted) {
		pfa_machine_put(made);
		return fail_memory(error);
	}
	*machine = made;
	return PFA_OK;
}

pfa_machine *pfa_machine_get(pfa_machine *machine)
{
	if (machine)
		refcount_take(&machine->refs);
	return machine;
}

void pfa_machine_put(pfa_machine *machine)
{
	if (!machine || !refcount_drop(&machine->refs))
		return;
	if (machine->dsos)
		dso_table_put(machine->dsos);
	pfa_context_put(machine->context);
	free(machine);
}

static void map_user_code(struct machine *state, const struct map_record *map)
{
	const pfa_process_file file = {map->start, map->start + map->length, map->inode, map->path, map->pid, map->tid};
	pfa_dso *new_file = machine_map_user(state, map, 0);
	const int descriptor = new_file ? open_mapped_file_at_risk(&this_machine, &file, time(NULL)) : -1;

	if (descriptor >= 0)
		dso_keep_descriptor(new_file, descriptor);
}

static void apply_records(struct machine *state, const struct record_queue *queue)
{
	static const pfa_environment native;
	struct kernel_symbol_record symbol;
	struct map_record map;

	for (size_t offset = 0; offset < queue->bytes.count;) {
		const struct record record = record_at(queue->bytes.items + offset, false);

		offset += record.size;
		if (record.type == PERF_RECORD_KSYMBOL && record_decode_kernel_symbol(&native, &record, &symbol))
			machine_kernel_symbol(state, &symbol);
		else if (record.type != PERF_RECORD_MMAP2 || !record_decode_map(&native, &record, &map))
			continue;
		else if (map.of_kernel)
			machine_map_kernel(state, &map, 0);
		else
			map_user_code(state, &map);
	}
}

static pfa_status check_process(int32_t pid, pfa_error *error)
{
	const int descriptor = open_system_file(O_RDONLY, "%s/%" PRId32 "/maps", this_machine.proc, pid);
	const int cause = errno == ENOENT ? ESRCH : errno;
	char what[sizeof "the maps of process -2147483648"];

	if (descriptor >= 0) {
		close(descriptor);
		return PFA_OK;
	}
	snprintf(what, sizeof what, "the maps of process %" PRId32, pid);
	return fail_system(error, cause, what);
}

/* Lends the maps that `state` has for the target. NULL if memory ran out. */
static pfa_maps *read_maps(struct machine *state, int32_t pid, const pfa_maps *earlier)
{
	pfa_thread *thread = pid == KERNEL_PID ? NULL : machine_thread(state, pid, pid);
	struct record_queue queue = {0};

	if (thread && earlier && earlier->jit && earlier->jit->files.pid == pid)
		maps_set_jit(&thread->process->maps, earlier->jit);
	if (pid == KERNEL_PID)
		describe_running_kernel(&queue, &this_machine);
	else
		describe_running_maps(&queue, &this_machine, pid);
	state->context->exhausted |= queue.exhausted;
	if (!state->context->exhausted)
		apply_records(state, &queue);
	record_queue_exit(&queue);
	return state->context->exhausted ? NULL : thread ? thread->process->maps : state->kernel_maps;
}

static pfa_status open_maps(pfa_machine *machine, int32_t pid, const pfa_maps *earlier, pfa_maps **maps,
			    pfa_error *error)
{
	struct machine state = {.context = machine->context,
				.dsos = dso_table_get(machine->dsos),
				.kernel_maps = maps_new_for_session(machine->context)};

	*maps = state.kernel_maps ? pfa_maps_get(read_maps(&state, pid, earlier)) : NULL;
	machine_exit(&state);
	/* An agent meets new programs for weeks, and those of the maps that it has put must go. */
	dso_table_sweep(machine->dsos);
	return *maps ? PFA_OK : fail_memory(error);
}

pfa_status pfa_machine_open_maps(pfa_machine *machine, int32_t pid, const pfa_maps *earlier, pfa_maps **maps,
				 pfa_error *error)
{
	if (maps)
		*maps = NULL;
	if (!machine || !maps)
		return fail_null(error);
	if (earlier && earlier->context != machine->context)
		return fail(error, PFA_ERROR_ARGUMENT, "the earlier maps and the machine belong to different contexts");

	const pfa_status status = check_process(pid, error);

	return status == PFA_OK ? open_maps(machine, pid, earlier, maps, error) : status;
}

pfa_status pfa_machine_open_kernel_maps(pfa_machine *machine, pfa_maps **maps, pfa_error *error)
{
	if (maps)
		*maps = NULL;
	return machine && maps ? open_maps(machine, KERNEL_PID, NULL, maps, error) : fail_null(error);
}
