/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_MACHINE_H
#define PERFANALYSIS_MACHINE_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup machine The running machine
 * Reads the maps of running processes and of the running kernel, for a profiler that collects addresses by itself.
 * All maps from one handle share their objects, so a library's names are read once. See @ref page_own_stacks.
 * @since 1.1
 * @{
 */

/**
 * Makes a handle, which reads nothing yet. Release it with pfa_machine_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_machine_new(pfa_context *context, pfa_machine **machine, pfa_error *error);

/** Takes a reference and returns `machine`. */
PFA_API pfa_machine *pfa_machine_get(pfa_machine *machine);

/** Drops a reference. Maps that came from it stay valid. */
PFA_API void pfa_machine_put(pfa_machine *machine);

/**
 * Reads the maps of code that a process has now. Release them with pfa_maps_put(). They are a snapshot: to refresh
 * them, call again and pass them as `earlier`, so that the names of generated code need not be read again. `earlier`
 * may be NULL, and stays yours. Files that are deleted or in a container are opened now, and so outlast the process.
 * @return ::PFA_OK, ::PFA_ERROR_NOT_FOUND, ::PFA_ERROR_PERMISSION, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_machine_open_maps(pfa_machine *machine, int32_t pid, const pfa_maps *earlier, pfa_maps **maps,
					 pfa_error *error);

/**
 * Reads the maps of the kernel, its modules and its BPF programs, as a snapshot too. Release them with pfa_maps_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_machine_open_kernel_maps(pfa_machine *machine, pfa_maps **maps, pfa_error *error);

/** @} */

PFA_END_DECLARATIONS

#endif
