/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_ENVIRONMENT_H
#define PERFANALYSIS_ENVIRONMENT_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup environment Environments
 * The recorded machine and its events. A session lends its environment. A source fills one in with the builder
 * functions, which copy all that they are given. A pipe describes itself as it is read, so its environment is
 * complete by the first sample, and what it lent before then can change.
 * @{
 */

/** A performance monitoring unit. */
typedef struct pfa_pmu {
	const char *name;	       /**< Such as "cpu_core". */
	const char *cpus;	       /**< Its CPUs, such as "0-7", or NULL. */
	int64_t type;		       /**< Its `perf_event_attr.type`, or -1. */
	uint32_t branch_depth;	       /**< Slots of its branch ring, or 0 if unknown. */
	uint32_t branch_counter_width; /**< Bits of a branch counter, or 0 if unknown. */
} pfa_pmu;

/** An event. */
struct pfa_event {
	uint64_t config;	       /**< From the attr. */
	uint64_t sample_type;	       /**< From the attr: `PERF_SAMPLE_*` bits. */
	uint64_t branch_sample_type;   /**< From the attr: `PERF_SAMPLE_BRANCH_*` bits. */
	uint64_t period;	       /**< The fixed period, or 0. */
	uint64_t frequency;	       /**< The frequency in Hz, or 0. */
	uint64_t samples;	       /**< Samples delivered so far. */
	uint64_t lost_samples;	       /**< Samples that the recording says this event lost, so far. */
	uint64_t throttles;	       /**< Times that the kernel throttled it, so far. */
	const char *name;	       /**< As recorded, or made from the attr. Never NULL. */
	const char *group_name;	       /**< NULL outside a group, and in one without a name. */
	const pfa_pmu *pmu;	       /**< The PMU that counts it, or NULL if unknown. */
	const uint8_t *attr;	       /**< The `perf_event_attr`, aligned and in this machine's byte order. */
	uint32_t attr_size;	       /**< Its recorded length. At least 144 bytes can be read; the rest are 0. */
	uint32_t type;		       /**< From the attr. */
	uint32_t index;		       /**< Its position in the environment. */
	uint32_t leader;	       /**< The position of its group's leader; its own outside a group. */
	uint32_t group_size;	       /**< Events in its group, which follow the leader; 1 outside a group. */
	uint32_t branch_counter_count; /**< Events of its group that are logged in branch counters. */
};

/** The build id that a recording lists for a path. */
typedef struct pfa_build_id {
	const char *path;     /**< As in the recording's maps. */
	const uint8_t *bytes; /**< The id. Old recordings pad a shorter one to 20 bytes with zeros. */
	size_t byte_count;    /**< Its length. */
} pfa_build_id;

/** The number of events. */
PFA_API size_t pfa_environment_event_count(const pfa_environment *environment);

/** Lends an event for the life of the session. NULL past the last. */
PFA_API const pfa_event *pfa_environment_event(const pfa_environment *environment, size_t index);

/** Lends the event that owns a branch counter in samples of `event`. NULL past the last. */
PFA_API const pfa_event *pfa_environment_counted_event(const pfa_environment *environment, const pfa_event *event,
						       size_t counter);

/** The number of PMUs. */
PFA_API size_t pfa_environment_pmu_count(const pfa_environment *environment);

/** Lends a PMU for the life of the session. NULL past the last. */
PFA_API const pfa_pmu *pfa_environment_pmu(const pfa_environment *environment, size_t index);

/** Lends the value of a PMU's capability, such as "max_precise". NULL if the PMU or the capability is unknown. */
PFA_API const char *pfa_environment_capability(const pfa_environment *environment, const char *pmu, const char *name);

/** The number of listed build ids. Those that travel in map records are on their objects instead. */
PFA_API size_t pfa_environment_build_id_count(const pfa_environment *environment);

/** Lends a build id for the life of the session. NULL past the last. */
PFA_API const pfa_build_id *pfa_environment_build_id(const pfa_environment *environment, size_t index);

/**
 * Lends a fact about the machine or the recording, as text. NULL if it is unknown.
 *
 * | Name | Value |
 * |---|---|
 * | `hostname`, `release`, `arch` | As from `uname`. |
 * | `cpu_description`, `cpu_id` | The processor. |
 * | `cpus_available`, `cpus_online`, `memory_kib` | Decimal numbers. |
 * | `perf_version`, `command` | The recorder and its command line. |
 * | `first_sample_time`, `last_sample_time` | Nanoseconds on the samples' clock. |
 * | `clock_id`, `clock_time`, `clock_wall_time` | That clock, and one moment on it and on the wall clock. |
 * | `started`, `finished` | Wall-clock nanoseconds at which the recording's file was made and last written. |
 * | `record_bytes` | The size of all streams together, for showing progress. |
 * | `branch_mode` | "1" if the recording asks to be shown by branch. |
 * | `kallsyms` | The path of a kernel symbol list that came with the recording. |
 */
PFA_API const char *pfa_environment_fact(const pfa_environment *environment, const char *name);

/**
 * Lends the bytes of a perf.data feature section, in the recording's byte order, and sets `size`.
 * NULL if it is absent.
 */
PFA_API const uint8_t *pfa_environment_section(const pfa_environment *environment, uint32_t id, size_t *size);

/**
 * Turns the time of a sample or a record into nanoseconds since 1970. 0 if the recording does not tie its clock to the
 * wall clock. Live sources do, and `perf record` does with `-k CLOCK_MONOTONIC`.
 * @since 1.1
 */
PFA_API uint64_t pfa_environment_wall_time(const pfa_environment *environment, uint64_t time);

/**
 * Lends the path of a `pfa_sample::cgroup` for the life of the session. NULL if no record has named it so far.
 * `perf record --all-cgroups` records both.
 * @since 1.1
 */
PFA_API const char *pfa_environment_cgroup_path(const pfa_environment *environment, uint64_t id);

/** The socket of a `pfa_sample::cpu`, or -1 if unknown. @since 1.1 */
PFA_API int32_t pfa_environment_cpu_socket(const pfa_environment *environment, int32_t cpu);

/** Flags of an environment. */
enum pfa_environment_flag {
	/** Attrs, sections and records are in the other byte order. Set it before adding any. */
	PFA_ENVIRONMENT_SWAPPED = 1 << 0,
	/** This machine is producing the records now: files of names can grow, and dead entries are swept. */
	PFA_ENVIRONMENT_LIVE = 1 << 1,
	/** The recording was closed properly, so a record that its end cuts is damage. */
	PFA_ENVIRONMENT_FINISHED = 1 << 2
};

/** The ::pfa_environment_flag bits. */
PFA_API uint64_t pfa_environment_flags(const pfa_environment *environment);

/** Builder: adds ::pfa_environment_flag bits. Cannot fail. */
PFA_API void pfa_environment_add_flags(pfa_environment *environment, uint64_t flags);

/**
 * Builder: appends an event. `attr` is a `perf_event_attr` of `attr_size` bytes, `name` may be NULL, and `ids`,
 * in this machine's byte order, are the ids that its records carry.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_FORMAT, ::PFA_ERROR_LIMIT, ::PFA_ERROR_MEMORY, or
 * ::PFA_ERROR_UNSUPPORTED for sample fields that this release does not know.
 */
PFA_API pfa_status pfa_environment_add_event(pfa_environment *environment, const void *attr, size_t attr_size,
					     const char *name, const uint64_t *ids, size_t id_count, pfa_error *error);

/**
 * Builder: makes `count` events, from position `leader` on, a group. `name` may be NULL.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_environment_add_group(pfa_environment *environment, const char *name, uint32_t leader,
					     uint32_t count, pfa_error *error);

/**
 * Builder: adds a PMU, or adds to what is known of one. `type` may be -1 and `cpus` NULL.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_LIMIT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_environment_add_pmu(pfa_environment *environment, const char *name, int64_t type,
					   const char *cpus, pfa_error *error);

/**
 * Builder: sets a capability of a PMU, as sysfs spells it.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_LIMIT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_environment_add_capability(pfa_environment *environment, const char *pmu, const char *name,
						  const char *value, pfa_error *error);

/**
 * Builder: sets the build id of a path. The kernel's path is "[kernel.kallsyms]".
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_LIMIT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_environment_add_build_id(pfa_environment *environment, const char *path, const uint8_t *bytes,
						size_t byte_count, pfa_error *error);

/**
 * Builder: sets the socket of a CPU, whose number is below 65,536.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_LIMIT or ::PFA_ERROR_MEMORY.
 * @since 1.1
 */
PFA_API pfa_status pfa_environment_add_cpu_socket(pfa_environment *environment, uint32_t cpu, int32_t socket,
						  pfa_error *error);

/**
 * Builder: sets a fact; see pfa_environment_fact().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_LIMIT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_environment_add_fact(pfa_environment *environment, const char *name, const char *value,
					    pfa_error *error);

/**
 * Builder: keeps a perf.data feature section and learns what it says.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_LIMIT, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_FORMAT, in which
 * case what came before the damage is kept.
 */
PFA_API pfa_status pfa_environment_add_section(pfa_environment *environment, uint32_t id, const uint8_t *bytes,
					       size_t size, pfa_error *error);

/**
 * Builder: describes the fields of a tracepoint. `text` is its file `events/SYSTEM/NAME/format` in tracefs. It applies
 * to the tracepoint events whose `config` is its ID, and names those that have no name. The first for an ID stays.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_LIMIT, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_FORMAT without an ID.
 * @since 1.1
 */
PFA_API pfa_status pfa_environment_add_tracepoint_format(pfa_environment *environment, const char *system,
							 const char *text, size_t size, pfa_error *error);

/**
 * Builder: appends a stream of records. Messages call it `name` and count its bytes from `first_offset`.
 * A source that adds none has one stream. Several streams are merged by time, and their round markers ignored.
 * The merge waits for the stream that is furthest behind, so a live source has one stream, with round markers.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_LIMIT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_environment_add_stream(pfa_environment *environment, const char *name, uint64_t first_offset,
					      pfa_error *error);

/**
 * Builder: adds a warning of a ::pfa_warning_kind to the session's context. After one of kind
 * ::PFA_WARNING_DAMAGED, a recording ends in ::PFA_ERROR_FORMAT in place of ::PFA_END. Cannot fail.
 */
PFA_API void pfa_environment_add_warning(pfa_environment *environment, uint32_t kind, const char *message);

/** @} */

PFA_END_DECLARATIONS

#endif
