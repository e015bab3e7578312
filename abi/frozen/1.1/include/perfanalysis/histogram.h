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

/**
 * What rows are told apart by. In a key list each is spelled in lower case, without the prefix. These are the keys
 * that ::pfa_row has fields for; @ref page_histograms lists all.
 */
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
	PFA_KEY_BLOCK = 15,	  /**< The straight run of code that it ends. Periods are then cycles. */
	PFA_KEY_OTHER = 16 /**< Any other key; see pfa_histogram_key_name() and pfa_histogram_value(). @since 1.1 */
};

/** The static name of a ::pfa_key in a key list. NULL for ::PFA_KEY_OTHER and for unknown values. */
PFA_API const char *pfa_key_name(uint32_t key);

/** Lists the static names of all keys, for help and completion. NULL past the last. @since 1.1 */
PFA_API const char *pfa_known_key_name(size_t index);

/** Flags of ::pfa_histogram_options. */
enum pfa_histogram_flag {
	PFA_HISTOGRAM_STACKS = 1 << 0,	 /**< Keep stacks, for call trees and exports. */
	PFA_HISTOGRAM_CHILDREN = 1 << 1, /**< Keep stacks, give callers rows too, and sort by children totals. */
	/** Count inlined calls as callers. It does nothing without stacks or children. */
	PFA_HISTOGRAM_INLINES = 1 << 2,
	/** Count each branch as a sample of period 1. A branch key implies it; other keys describe the source. */
	PFA_HISTOGRAM_BRANCHES = 1 << 3,
	/** Keep stacks with the exact address of each frame, not only its function. pprof exports then have lines. */
	PFA_HISTOGRAM_FRAME_ADDRESSES = 1 << 4,
	/**
	 * The rows of ::PFA_HISTOGRAM_CHILDREN without its stacks, and so without call trees and exports. Memory then
	 * grows only with the rows, however many distinct stacks there are.
	 * @since 1.1
	 */
	PFA_HISTOGRAM_CHILDREN_TOTALS = 1 << 5,
	/**
	 * Take an unknown key for a tracepoint's field even if no event has that field: without a session, or for a
	 * pipe before its first sample. It counts only in pfa_histogram_new(), and is not kept. @since 1.1
	 */
	PFA_HISTOGRAM_ANY_FIELD = 1 << 6,
	/** Count a sample's `weight`, such as a load's latency, as its period; 1 if it has none. @since 1.1 */
	PFA_HISTOGRAM_BY_WEIGHT = 1 << 7,
	/** Count the samples without a parent as filtered out. It needs the key `parent`. @since 1.1 */
	PFA_HISTOGRAM_EXCLUDE_OTHER = 1 << 8
};

/** Options of a histogram. */
typedef struct pfa_histogram_options {
	uint64_t size;	       /**< `sizeof(pfa_histogram_options)`. */
	uint64_t flags;	       /**< ::pfa_histogram_flag bits. */
	pfa_filter *filter;    /**< Only what passes is counted. The histogram takes its own reference. */
	uint64_t time_quantum; /**< The nanoseconds in a row of the key `time`. The default is 100 ms. @since 1.1 */
	/**
	 * A POSIX extended regular expression. The key `parent` is the innermost function of a sample's stack whose
	 * name matches it. The default is "^sys_|^do_page_fault". @since 1.1
	 */
	const char *parent;
} pfa_histogram_options;

/** The totals of one event. */
typedef struct pfa_table {
	uint64_t samples;	   /**< Samples counted, which is the sum over the rows. */
	uint64_t period;	   /**< The sum of their periods. */
	uint64_t row_count;	   /**< The number of rows. */
	uint64_t filtered_samples; /**< Samples of the event that the filter refused. */
	uint64_t filtered_period;  /**< The sum of their periods. */
	const char *event;	   /**< The event's name. */
	uint64_t stack_count;	   /**< How many pfa_histogram_stack() lends. @since 1.1 */
} pfa_table;

/** Flags of a ::pfa_row, besides ::PFA_FRAME_INLINED and ::PFA_FRAME_KERNEL. @since 1.1 */
enum pfa_row_flag {
	PFA_ROW_HAS_BLOCK_START = 1 << 16 /**< `block_start` is known, even if it is 0. */
};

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
	uint32_t flags;	       /**< ::PFA_FRAME_INLINED, ::PFA_FRAME_KERNEL and ::pfa_row_flag bits. */
	uint16_t branch_flags; /**< ::PFA_BRANCH_MISPREDICTED or ::PFA_BRANCH_PREDICTED. */
	uint16_t cycles;       /**< The branch's cycles. */
} pfa_row;

/**
 * Makes a histogram for the samples of `session`. `keys` is a list of at most 32 names with commas between them;
 * NULL stands for "comm,dso,symbol". A field of one of its tracepoints is a key too; see @ref page_records.
 * Without a session it takes merges and the caller's own samples.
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
 * Lends the name of the key at a position of its key list, for the life of the histogram. NULL past the last.
 * @since 1.1
 */
PFA_API const char *pfa_histogram_key_name(const pfa_histogram *histogram, size_t index);

/** Its ::pfa_histogram_flag bits, with ::PFA_HISTOGRAM_BRANCHES if a key implies that. @since 1.1 */
PFA_API uint64_t pfa_histogram_flags(const pfa_histogram *histogram);

/**
 * Counts a sample, unless the filter refuses it.
 * @return ::PFA_OK, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_ARGUMENT, also for a sample of another session.
 */
PFA_API pfa_status pfa_histogram_add(pfa_histogram *histogram, const pfa_sample *sample, pfa_error *error);

/**
 * Pulls and counts all the samples that are left in `session`. That is faster than a call for each.
 * @return ::PFA_OK at the end of the input; otherwise as pfa_session_next_sample() or pfa_histogram_add().
 * What was counted before a failure stays.
 */
PFA_API pfa_status pfa_histogram_add_all(pfa_histogram *histogram, pfa_session *session, pfa_error *error);

/**
 * The same for `milliseconds`, whether samples keep coming or none does. The session's own timeout plays no part.
 * A signal that interrupts a wait ends the call early, and so does a source that has nothing and no descriptor.
 * @return ::PFA_AGAIN when the time is up, ::PFA_END at the end of the input, or a failure as pfa_histogram_add_all().
 * @since 1.1
 */
PFA_API pfa_status pfa_histogram_add_for(pfa_histogram *histogram, pfa_session *session, uint32_t milliseconds,
					 pfa_error *error);

/** Which numbers a ::pfa_own_sample has. One without its flag is unknown, and must be 0. @since 1.1 */
enum pfa_own_sample_flag {
	PFA_OWN_SAMPLE_HAS_PID = 1 << 0, /**< `pid` is set. */
	PFA_OWN_SAMPLE_HAS_TID = 1 << 1, /**< `tid` is set. */
	PFA_OWN_SAMPLE_HAS_CPU = 1 << 2	 /**< `cpu` is set. */
};

/** A sample that the caller made. Everything in it is borrowed for the call. @since 1.1 */
typedef struct pfa_own_sample {
	uint64_t size;	      /**< `sizeof(pfa_own_sample)`. */
	uint64_t period;      /**< Its weight, such as nanoseconds or bytes. */
	uint64_t samples;     /**< How many samples make up that weight. The default is 1. */
	uint64_t label_count; /**< The number of pairs in `labels`. */
	pfa_stack *stack;     /**< Its stack, of any context. NULL stands for an unknown one. */
	const char *event;    /**< The name of its table, of which there can be 256. The default is "weight". */
	const char *comm;     /**< The thread's name, or NULL. */
	/** Names and values in turn. The key `label:NAME` tells rows apart by one, and pprof exports then have it. */
	const char *const *labels;
	int32_t pid;	/**< The process. */
	int32_t tid;	/**< The thread. */
	int32_t cpu;	/**< The CPU. */
	uint32_t flags; /**< ::pfa_own_sample_flag bits. */
} pfa_own_sample;

/**
 * Counts a sample of the caller's, with or without a session. The stack's names are looked up now and copied, so
 * nothing of its context is held afterwards, and no other thread may use that context during the call.
 * @return ::PFA_OK, ::PFA_ERROR_MEMORY, ::PFA_ERROR_LIMIT, or ::PFA_ERROR_ARGUMENT, also if the histogram filters
 * or counts branches.
 * @since 1.1
 */
PFA_API pfa_status pfa_histogram_add_own(pfa_histogram *histogram, const pfa_own_sample *sample, pfa_error *error);

/**
 * Adds the counts of `other`, which has the same keys and options and may be of any session. Events are matched by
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

/** What a ::pfa_key_value is. Later releases may add kinds, each of which has its `text`. @since 1.1 */
enum pfa_key_value_kind {
	PFA_KEY_VALUE_UNKNOWN = 0,  /**< There is no value, as for the symbol of an address without a name. */
	PFA_KEY_VALUE_TEXT = 1,	    /**< Text alone. */
	PFA_KEY_VALUE_UNSIGNED = 2, /**< A number. */
	PFA_KEY_VALUE_SIGNED = 3,   /**< A number that is to be read as an `int64_t`. */
	PFA_KEY_VALUE_ADDRESS = 4   /**< A number that is shown in hexadecimal. */
};

/** Flags of a ::pfa_key_value. @since 1.1 */
enum pfa_key_value_flag {
	/** It describes the whole sample, as a thread's name does, and not a frame. */
	PFA_KEY_VALUE_OF_SAMPLE = 1 << 0
};

/** The value of one key in one row. @since 1.1 */
typedef struct pfa_key_value {
	uint64_t number;    /**< The number, or 0. */
	uint32_t kind;	    /**< A ::pfa_key_value_kind. */
	uint32_t flags;	    /**< ::pfa_key_value_flag bits. */
	const char *text;   /**< The value as a report shows it, not yet escaped. NULL if it is unknown. */
	pfa_dso *dso;	    /**< The object that it is in, or NULL. */
	pfa_symbol *symbol; /**< The symbol that it is in, or NULL. */
} pfa_key_value;

/**
 * Lends a row's value for the key at position `key`, until the next call. It serves every key. NULL past the last.
 * @since 1.1
 */
PFA_API const pfa_key_value *pfa_histogram_value(pfa_histogram *histogram, size_t table, size_t row, size_t key);

/**
 * The samples of one row that have one stack. Frames are given as the numbers of sites. A site is a frame as all
 * processes share it, and stacks have few between them, so a writer can work out the text of each just once.
 * @since 1.1
 */
typedef struct pfa_counted_stack {
	uint64_t samples;      /**< Samples that have this row and stack. */
	uint64_t period;       /**< The sum of their periods. */
	uint64_t row;	       /**< The position of the row in its table. */
	uint64_t site_count;   /**< The length of `sites`. */
	const uint32_t *sites; /**< The stack, leaf first. Each is below pfa_histogram_site_count(). */
} pfa_counted_stack;

/**
 * Lends a stack of a table, in the order that they were first seen, until the next call or until anything is added.
 * A table's stacks add up to its totals. A histogram that keeps no stacks has an empty one for each row.
 * NULL past the last.
 * @since 1.1
 */
PFA_API const pfa_counted_stack *pfa_histogram_stack(pfa_histogram *histogram, size_t table, size_t index);

/** The number of sites, over all tables. They keep their numbers until a decay. @since 1.1 */
PFA_API size_t pfa_histogram_site_count(const pfa_histogram *histogram);

/**
 * Names a site and sets `frame_count`. It gives one frame, after those inlined there. Read them with
 * pfa_histogram_frame(). `flags` are ::pfa_resolve_flag bits, which count only where the histogram has
 * ::PFA_HISTOGRAM_INLINES, ::PFA_HISTOGRAM_FRAME_ADDRESSES or a key of source lines. A frame's `address` is 0. Where
 * stacks are kept by function, its `offset` is that of the function's start, or 0 if it has no name.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 * @since 1.1
 */
PFA_API pfa_status pfa_histogram_resolve_site(pfa_histogram *histogram, uint32_t site, uint32_t flags,
					      size_t *frame_count, pfa_error *error);

/**
 * Lends a frame of the site that was resolved last, until the next is or a tree is built. NULL past the last.
 * @since 1.1
 */
PFA_API const pfa_frame *pfa_histogram_frame(const pfa_histogram *histogram, size_t index);

/** The kinds of call tree. */
enum pfa_tree_kind {
	PFA_TREE_CALLEES = 0,	   /**< What a row calls. */
	PFA_TREE_CALLERS = 1,	   /**< Who calls it, over the samples of its children total. */
	PFA_TREE_SELF_CALLERS = 2, /**< Who calls it, over the samples that hit it. */
	PFA_TREE_SELF_PATHS = 3	   /**< The stacks that hit it, from their outermost frames down. @since 1.1 */
};

/** One of these can be added to a ::pfa_tree_kind, with ::PFA_HISTOGRAM_FRAME_ADDRESSES. @since 1.1 */
enum pfa_tree_detail {
	PFA_TREE_BY_LINE = 1 << 8,   /**< A function has a node for each source line. */
	PFA_TREE_BY_ADDRESS = 1 << 9 /**< It has one for each address. */
};

/** A function in a call tree. */
typedef struct pfa_tree_node {
	uint64_t samples;     /**< Samples whose stack follows the path from the root to here. */
	uint64_t period;      /**< The sum of their periods. */
	pfa_dso *dso;	      /**< The object, or NULL. */
	pfa_symbol *symbol;   /**< The function, or NULL. */
	uint32_t depth;	      /**< 0 for a root, which is the row itself or an outermost frame. */
	uint32_t flags;	      /**< ::PFA_FRAME_INLINED, ::PFA_FRAME_STITCHED and ::PFA_FRAME_KERNEL. */
	uint64_t own_samples; /**< Those of `samples` whose path ends here. @since 1.1 */
	uint64_t own_period;  /**< The sum of their periods. @since 1.1 */
	uint64_t elf_address; /**< With ::PFA_TREE_BY_ADDRESS, as in ::pfa_frame; else 0. @since 1.1 */
	const char *file;     /**< With a ::pfa_tree_detail, the source file, or NULL. @since 1.1 */
	uint32_t line;	      /**< The line in it, or 0. @since 1.1 */
	uint32_t reserved;    /**< Zero. */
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
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_histogram_decay(pfa_histogram *histogram, double factor, pfa_error *error);

/** @} */

PFA_END_DECLARATIONS

#endif
