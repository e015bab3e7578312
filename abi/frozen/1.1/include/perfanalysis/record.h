/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_RECORD_H
#define PERFANALYSIS_RECORD_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup record Records
 * What pfa_session_next_record() lends, until the next pull. Numbers are in this machine's byte order, and names can
 * hold any bytes. See @ref page_records.
 * @{
 */

/** `PERF_RECORD_FORK` or `PERF_RECORD_EXIT`. The record's own task is the child, or the one that exits. @since 1.1 */
typedef struct pfa_task_record {
	int32_t parent_pid;	  /**< The process that forked it; in an exit, its parent by then. */
	int32_t parent_tid;	  /**< The thread of that process. */
	uint32_t already_running; /**< 1 if the recorder found the task running, so that this is no real fork. */
	uint32_t reserved;	  /**< Zero. */
} pfa_task_record;

/** `PERF_RECORD_COMM`. @since 1.1 */
typedef struct pfa_comm_record {
	const char *name;  /**< The thread's new name. */
	uint32_t is_exec;  /**< 1 if the name comes from an exec, else 0. */
	uint32_t reserved; /**< Zero. */
} pfa_comm_record;

/** Flags of a ::pfa_map_record. @since 1.1 */
enum pfa_map_record_flag {
	PFA_MAP_RECORD_EXECUTABLE = 1 << 0, /**< It can hold code. */
	PFA_MAP_RECORD_KERNEL = 1 << 1,	    /**< It is the kernel's, and no process's. */
	PFA_MAP_RECORD_INCOMPLETE = 1 << 2  /**< The recorder gave up on the rest of this process's maps. */
};

/** `PERF_RECORD_MMAP` or `PERF_RECORD_MMAP2`. What the record does not have is 0 or NULL. @since 1.1 */
typedef struct pfa_map_record {
	uint64_t start;		 /**< The first address. */
	uint64_t end;		 /**< The first address past it. */
	uint64_t offset;	 /**< Where it starts in the file, in bytes. */
	uint64_t inode;		 /**< The file's inode. */
	uint64_t generation;	 /**< That inode's generation. */
	const char *path;	 /**< As recorded, such as "/bin/sh", "//anon" or "[kernel.kallsyms]_text". */
	const uint8_t *build_id; /**< The file's build id, which a record has in place of the device and inode. */
	uint32_t build_id_size;	 /**< Its length. */
	uint32_t major;		 /**< The file's device. */
	uint32_t minor;		 /**< The same. */
	uint32_t protection;	 /**< `PROT_*` bits, as the recorded machine numbers them. */
	uint32_t map_flags;	 /**< `MAP_*` bits, likewise. */
	uint32_t flags;		 /**< ::pfa_map_record_flag bits. */
} pfa_map_record;

/**
 * `PERF_RECORD_SWITCH` or `PERF_RECORD_SWITCH_CPU_WIDE`. The record's own task leaves its CPU or gets one.
 * @since 1.1
 */
typedef struct pfa_switch_record {
	int32_t other_pid;  /**< The process that runs next, or ran before. -1 unless the record is CPU-wide. */
	int32_t other_tid;  /**< Its thread, likewise. */
	uint32_t out;	    /**< 1 if the task leaves the CPU, 0 if it gets it. */
	uint32_t preempted; /**< 1 if it leaves although it could still run, else 0. Linux tells this from 4.17 on. */
} pfa_switch_record;

/** `PERF_RECORD_LOST`, for records of any type, or `PERF_RECORD_LOST_SAMPLES`. @since 1.1 */
typedef struct pfa_lost_record {
	uint64_t count;	   /**< How many were lost. */
	uint64_t id;	   /**< The id of the event that lost them, or 0. */
	uint32_t filtered; /**< 1 if a BPF filter dropped them on purpose, else 0. */
	uint32_t reserved; /**< Zero. */
} pfa_lost_record;

/** `PERF_RECORD_THROTTLE` or `PERF_RECORD_UNTHROTTLE`. @since 1.1 */
typedef struct pfa_throttle_record {
	uint64_t time;	    /**< When it happened, even if records have no times. */
	uint64_t id;	    /**< The event's id. */
	uint64_t stream_id; /**< The id of its inherited copy. */
	uint32_t throttled; /**< 1 if sampling stops, 0 if it goes on again. */
	uint32_t reserved;  /**< Zero. */
} pfa_throttle_record;

/** `PERF_RECORD_CGROUP`. @since 1.1 */
typedef struct pfa_cgroup_record {
	uint64_t id;	  /**< As in `pfa_sample::cgroup`. */
	const char *path; /**< From the root of the hierarchy. */
} pfa_cgroup_record;

/** `PERF_RECORD_NAMESPACES`. The kernel's order is net, uts, ipc, pid, user, mnt, cgroup. @since 1.1 */
typedef struct pfa_namespaces_record {
	const uint64_t *devices; /**< The device of each namespace of the task. */
	const uint64_t *inodes;	 /**< The inode of each. */
	uint32_t count;		 /**< The length of both, at most 32. */
	uint32_t reserved;	 /**< Zero. */
} pfa_namespaces_record;

/** `PERF_RECORD_KSYMBOL`: code that the kernel made or dropped, such as a BPF program. @since 1.1 */
typedef struct pfa_ksymbol_record {
	uint64_t address;      /**< Its start. */
	const char *name;      /**< Its name. */
	uint32_t length;       /**< Its bytes. */
	uint32_t type;	       /**< `PERF_RECORD_KSYMBOL_TYPE_*`. */
	uint32_t unregistered; /**< 1 if it is dropped, 0 if it is made. */
	uint32_t reserved;     /**< Zero. */
} pfa_ksymbol_record;

/**
 * A record of any type. Of `sample` and the pointers from `task` on, the one that fits its type is set and the others
 * are NULL. All are NULL for other types, and for a record that is too short for its fields. A sample that
 * ::PFA_SESSION_OFF_CPU has made has no bytes. The fields from `id` on, and their types, are there since 1.1.
 */
typedef struct pfa_record {
	uint64_t time;		     /**< Nanoseconds, or 0 if it has none. */
	const uint8_t *bytes;	     /**< The record, header included, in the recording's byte order. Unaligned. */
	const pfa_event *event;	     /**< Its event; NULL for the recorder's own records and for unknown ids. */
	const pfa_sample *sample;    /**< The decoded form of a sample, else NULL. */
	uint32_t type;		     /**< `PERF_RECORD_*`. */
	uint16_t misc;		     /**< `PERF_RECORD_MISC_*`. */
	uint16_t byte_count;	     /**< Its length. */
	uint64_t id;		     /**< The id of its event as recorded, or 0. */
	int32_t pid;		     /**< The process that it is about, or else the one that ran; -1 if unknown. */
	int32_t tid;		     /**< The thread, likewise. */
	int32_t cpu;		     /**< The CPU, or -1. */
	uint32_t reserved;	     /**< Zero. */
	pfa_thread *thread;	     /**< That thread, as the record has left it. NULL if unknown. */
	const pfa_task_record *task; /**< A fork or an exit; `type` says which. */
	const pfa_comm_record *comm; /**< A new name. */
	const pfa_map_record *map;   /**< A new map. */
	const pfa_switch_record *context_switch; /**< A context switch. */
	const pfa_lost_record *lost;		 /**< Lost records or samples. */
	const pfa_throttle_record *throttle;	 /**< The start or the end of throttling. */
	const pfa_cgroup_record *cgroup;	 /**< A cgroup's path. */
	const pfa_namespaces_record *namespaces; /**< A task's namespaces. */
	const pfa_ksymbol_record *ksymbol;	 /**< Kernel code that comes or goes. */
} pfa_record;

/** @} */

PFA_END_DECLARATIONS

#endif
