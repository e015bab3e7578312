/* SPDX-License-Identifier: MIT */
#ifndef PFA_PROCESS_MACHINE_H
#define PFA_PROCESS_MACHINE_H

#include "format/record.h"
#include "object/dso_table.h"
#include "process/thread.h"

enum { RECENT_THREADS = 64 };

/* The threads, maps and objects of the recorded machine, as of the last record. Its session holds the context. */
struct machine {
	pfa_context *context;
	struct dso_table *dsos;
	pfa_maps *kernel_maps;
	pfa_dso *kernel;
	uint64_t kernel_text;
	struct build_id last_module_id; /* The latest new one, and where its module is. */
	uint64_t last_module_start;
	struct table threads; /* By tid. */
	pfa_thread *recent[RECENT_THREADS];
	size_t exits_since_expiry;
	bool keeps_exited_threads; /* Their samples come at the very end, as with `perf record --off-cpu`. */
};

/* False if memory ran out; machine_exit() is due either way. */
bool machine_init(struct machine *machine, pfa_context *context);
void machine_exit(struct machine *machine);

static inline pfa_thread *machine_find_thread(const struct machine *machine, int32_t tid)
{
	return table_find_number(&machine->threads, (uint32_t)tid);
}

pfa_thread *machine_intern_thread(struct machine *machine, int32_t pid, int32_t tid);

/* Lends the thread if it is known by both numbers, which changes nothing. Else NULL. */
ALWAYS_INLINE pfa_thread *machine_known_thread(struct machine *machine, int32_t pid, int32_t tid)
{
	pfa_thread **recent = &machine->recent[(uint32_t)tid % RECENT_THREADS];

	if (UNLIKELY(!*recent || (*recent)->tid != tid))
		*recent = machine_find_thread(machine, tid);
	return LIKELY(*recent && (*recent)->pid == pid) ? *recent : NULL;
}

/* Lends the thread, which is made at its first mention. NULL if memory ran out. */
ALWAYS_INLINE pfa_thread *machine_thread(struct machine *machine, int32_t pid, int32_t tid)
{
	pfa_thread *thread = machine_known_thread(machine, pid, tid);

	return LIKELY(thread) ? thread : machine_intern_thread(machine, pid, tid);
}

/* A task that was already running does not get its parent's maps, as its own follow. */
void machine_fork(struct machine *machine, const struct task_record *task);
void machine_note_exit(struct machine *machine, pfa_thread *thread, uint64_t time);

/* Drops the threads that exited long enough before `now` for no late sample to be due. */
void machine_expire_threads(struct machine *machine, uint64_t now);

/* Returns the object if it is a file that was not seen before. */
pfa_dso *machine_map_user(struct machine *machine, const struct map_record *map, uint64_t time);
void machine_map_kernel(struct machine *machine, const struct map_record *map, uint64_t time);
void machine_kernel_symbol(struct machine *machine, const struct kernel_symbol_record *symbol);

#endif
