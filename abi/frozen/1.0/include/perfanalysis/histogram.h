/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_HISTOGRAM_H
#define PERFANALYSIS_HISTOGRAM_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup histogram Histograms
 * Sums samples into a table of rows for each event. Add samples, sort, then read. All that a histogram lends lasts
 * until it is next sorted, exported or decayed, or goes.
 * @{
 */

/** What rows are told apart by. In a key list each is spelled in lower case, without the prefix. */
enum pfa_key {
	PFA_KEY_NONE = 0,	  /**< No key. */
	PFA_KEY_COMM = 1,	  /**< The thread's name. */
	PFA_KEY_PID = 2,	  /**< The process. */
	PFA_KEY_TID = 3,	  /**< The thread. */
	PFA_KEY_CPU = 4,	  /**< The CPU. */
	PFA_KEY_DSO = 5,	  /**< The object. */
	PFA_KEY_SYMBOL = 6,	  /**< The function. The unnamed addresses of an object share a row. */
	PFA_KEY_ADDRESS = 7,	  /**< The address within its object. */
	PFA_KEY_SRCLINE = 8,	  /**< The source file and line. */
	PFA_KEY_DSO_FROM = 9,	  /**< The object of a branch. The keys from here to `block` count branches. */
	PFA_KEY_DSO_TO = 10,	  /**< The object of its target. */
	PFA_KEY_SYMBOL_FROM = 11, /**< The function of a branch. */
	PFA_KEY_SYMBOL_TO = 12,	  /**< The function of its target. */
	PFA_KEY_MISPREDICT = 13,  /**< Whether it was mispredicted. */
	PFA_KEY_CYCLES = 14,	  /**< Its cycles. */
	PFA_KEY_BLOCK = 15	  /**< The straight run of code that it ends. Periods are then cycles. */
};

/** The static name of a ::pfa_key in a key list. NULL for any other value. */
PFA_API const char *pfa_key_name(uint32_t key);

/** Flags of ::pfa_histogram_options. */
enum pfa_histogram_flag {
	PFA_HISTOGRAM_STACKS = 1 << 0,	 /**< Keep stacks, for call trees and exports. */
	PFA_HISTOGRAM_CHILDREN = 1 << 1, /**< Keep stacks, give callers rows too, and sort by children totals. */
	PFA_HISTOGRAM_INLINES = 1 << 2,	 /**< Count inlined calls as frames of those stacks. */
	/** Count each branch as a sample of period 1. A branch key implies it; other keys describe the source. */
	PFA_HISTOGRAM_BRANCHES = 1 << 3,
	/** Keep stacks with the exact address of each frame, not only its function. pprof exports then have lines. */
	PFA_HISTOGRAM_FRAME_ADDRESSES = 1 << 4
};

/** Options of a histogram. */
typedef struct pfa_histogram_options {
	uint64_t size;	    /**< `sizeof(pfa_histogram_options)`. */
	uint64_t flags;	    /**< ::pfa_histogram_flag bits. */
	pfa_filter *filter; /**< Only what passes is counted. The histogram takes its own reference. */
} pfa_histogram_options;

/** The totals of one event. */
typedef struct pfa_table {
	uint64_t samples;	   /**< Samples counted, which is the sum over the rows. */
	uint64_t period;	   /**< The sum of their periods. */
	uint64_t row_count;	   /**< The number of rows. */
	uint64_t filtered_samples; /**< Samples of the event that the filter refused. */
	uint64_t filtered_period;  /**< The sum of their periods. */
	const char *event;	   /**< The event's name. */
} pfa_table;

/** A row. What its keys do not settle is 0 or NULL, and -1 for `pid`, `tid` and `cpu`. */
typedef struct pfa_row {
	uint64_t samples;	   /**< Samples that hit it. */
	uint64_t period;	   /**< The sum of their periods. */
	uint64_t children_samples; /**< Samples that hit it or have it in their stack, each counted once. */
	uint64_t children_period;  /**< The sum of their periods. */
	/**
	 * The ELF address; for a block, that of its last instruction. Without an object it is the sampled address,
	 * or 0 in the one row for all callers outside every map.
	 */
	uint64_t address;
	uint64_t block_start;  /**< The ELF address at which the block's longest run starts, or 0 if unknown. */
	const char *comm;      /**< The thread's name. */
	pfa_dso *dso;	       /**< The object, or that of the branch. */
	pfa_symbol *symbol;    /**< The function, or that of the branch. */
	const char *file;      /**< The source file. */
	pfa_dso *dso_to;       /**< The object of the branch's target. */
	pfa_symbol *symbol_to; /**< The function of the branch's target. */
	int32_t pid;	       /**< The process. */
	int32_t tid;	       /**< The thread. */
	int32_t cpu;	       /**< The CPU. */
	uint32_t line;	       /**< The source line. */
	uint32_t flags;	       /**< ::PFA_FRAME_INLINED and ::PFA_FRAME_KERNEL. */
	uint16_t branch_flags; /**< ::PFA_BRANCH_MISPREDICTED or ::PFA_BRANCH_PREDICTED. */
	uint16_t cycles;       /**< The branch's cycles. */
} pfa_row;

/**
 * Makes a histogram for the samples of `session`. `keys` is a list of ::pfa_key names with commas between them;
 * NULL stands for "comm,dso,symbol". Without a session it can only be merged into.
 * Release it with pfa_histogram_put().
 * @return ::PFA_OK, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_ARGUMENT, also for an unknown or repeated key.
 */
PFA_API pfa_status pfa_histogram_new(pfa_session *session, const char *keys, const pfa_histogram_options *options,
				     pfa_histogram **histogram, pfa_error *error);

/** Takes a reference and returns `histogram`. */
PFA_API pfa_histogram *pfa_histogram_get(pfa_histogram *histogram);

/** Drops a reference. */
PFA_API void pfa_histogram_put(pfa_histogram *histogram);

/** The ::pfa_key at a position of its key list. ::PFA_KEY_NONE past the last. */
PFA_API uint32_t pfa_histogram_key(const pfa_histogram *histogram, size_t index);

/**
 * Counts a sample, unless the filter refuses it.
 * @return ::PFA_OK, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_ARGUMENT, also for a sample of another session.
 */
PFA_API pfa_status pfa_histogram_add(pfa_histogram *histogram, const pfa_sample *sample, pfa_error *error);

/**
 * Pulls and counts all the samples that are left in `session`, which spares a binding a call for each.
 * @return ::PFA_OK at the end of the input; otherwise as pfa_session_next_sample() or pfa_histogram_add().
 * What was counted before a failure stays.
 */
PFA_API pfa_status pfa_histogram_add_all(pfa_histogram *histogram, pfa_session *session, pfa_error *error);

/**
 * Adds the counts of `other`, which has the same keys and flags and may be of any session. Events are matched by
 * name, and objects by build id, or by path if they have none. Nothing of `other` is held afterwards, and no other
 * thread may use either during the call.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_histogram_merge(pfa_histogram *histogram, pfa_histogram *other, pfa_error *error);

/**
 * Works out the tables from the counts so far. Rows come heaviest first, and ties in the order of their keys.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_histogram_sort(pfa_histogram *histogram, pfa_error *error);

/** The number of tables at the last sort: one for each event, in the recording's order. */
PFA_API size_t pfa_histogram_table_count(const pfa_histogram *histogram);

/** Lends a table. NULL past the last. */
PFA_API const pfa_table *pfa_histogram_table(const pfa_histogram *histogram, size_t table);

/** Lends a row of a table. NULL past the last. */
PFA_API const pfa_row *pfa_histogram_row(const pfa_histogram *histogram, size_t table, size_t row);

/** The kinds of call tree. */
enum pfa_tree_kind {
	PFA_TREE_CALLEES = 0,	  /**< What a row calls. */
	PFA_TREE_CALLERS = 1,	  /**< Who calls it, over the samples of its children total. */
	PFA_TREE_SELF_CALLERS = 2 /**< Who calls it, over the samples that hit it. */
};

/** A function in a call tree. */
typedef struct pfa_tree_node {
	uint64_t samples;   /**< Samples whose stack follows the path from the root to here. */
	uint64_t period;    /**< The sum of their periods. */
	pfa_dso *dso;	    /**< The object, or NULL. */
	pfa_symbol *symbol; /**< The function, or NULL. */
	uint32_t depth;	    /**< 0 for a root, which is the row itself. */
	uint32_t flags;	    /**< ::PFA_FRAME_INLINED, ::PFA_FRAME_STITCHED and ::PFA_FRAME_KERNEL. */
} pfa_tree_node;

/**
 * Builds a row's ::pfa_tree_kind, without the nodes whose period is below `min_period`, and sets `node_count`.
 * With recursion a sample counts once, at the row's outermost frame. Read it with pfa_histogram_tree_node().
 * @return ::PFA_OK, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_ARGUMENT, also if the histogram keeps no stacks.
 */
PFA_API pfa_status pfa_histogram_tree(pfa_histogram *histogram, size_t table, size_t row, uint32_t kind,
				      uint64_t min_period, size_t *node_count, pfa_error *error);

/** Lends a node of the last tree until the next: depth first, the heaviest branch first. NULL past the last. */
PFA_API const pfa_tree_node *pfa_histogram_tree_node(const pfa_histogram *histogram, size_t index);

/**
 * Multiplies every count by `factor`, from 0 to 1, and releases the rows and stacks that fade out. 0 resets the
 * histogram. Fractions of samples are rounded up or down so that shares hold on average. It has no tables until the
 * next sort.
 * @return ::PFA_OK or ::PFA_ERROR_ARGUMENT.
 */
PFA_API pfa_status pfa_histogram_decay(pfa_histogram *histogram, double factor, pfa_error *error);

/** @} */

PFA_END_DECLARATIONS

#endif
