/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_ANNOTATION_H
#define PERFANALYSIS_ANNOTATION_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup annotation Annotations
 * Sums samples and recorded branches for each instruction of each named function, per event. Add samples, choose a
 * symbol, then list it. Counts are sparse, and code is read only for the symbol that is listed.
 * @{
 */

/** Flags of ::pfa_annotation_options. */
enum pfa_annotation_flag {
	PFA_ANNOTATION_NO_BRANCHES = 1 << 0 /**< Count sampled addresses only, which is faster with branch stacks. */
};

/** Options of an annotation. */
typedef struct pfa_annotation_options {
	uint64_t size;	    /**< `sizeof(pfa_annotation_options)`. */
	uint64_t flags;	    /**< ::pfa_annotation_flag bits. */
	pfa_filter *filter; /**< Only samples that pass are counted. The annotation takes its own reference. */
} pfa_annotation_options;

/** The totals of one symbol for one event. */
typedef struct pfa_symbol_total {
	uint64_t samples;   /**< Samples that hit it. */
	uint64_t period;    /**< The sum of their periods. */
	uint64_t taken;	    /**< Recorded branches that start in it. */
	uint64_t cycles;    /**< The sum of their cycles. */
	pfa_symbol *symbol; /**< The function. */
} pfa_symbol_total;

/** Flags of a ::pfa_listing. */
enum pfa_listing_flag {
	PFA_LISTING_PARTIAL = 1 << 0,	      /**< The symbol is too large to list: only code near its hits is there. */
	PFA_LISTING_NO_CODE = 1 << 1,	      /**< The code is not at hand: only addresses with counts are there. */
	PFA_LISTING_NO_DISASSEMBLER = 1 << 2, /**< Likewise, as this build cannot decode the architecture. */
	PFA_LISTING_UNDECODABLE_COUNTERS = 1 << 3 /**< Branch counters were recorded, but their width is unknown. */
};

/** What a listing holds. */
typedef struct pfa_listing {
	uint64_t instruction_count;    /**< The number of instructions. */
	uint64_t event_samples;	       /**< Samples of the event that were counted, in any symbol or none. */
	uint64_t event_period;	       /**< The sum of their periods. */
	double ipc;		       /**< Instructions per cycle over the blocks that have an IPC, or 0. */
	double ipc_coverage;	       /**< The share of the listed instructions in such blocks, from 0 to 1. */
	const pfa_symbol_total *total; /**< The symbol, and the sums over its instructions. */
	uint32_t counter_count;	       /**< Branch counters; see pfa_environment_counted_event(). */
	uint32_t flags;		       /**< ::pfa_listing_flag bits. */
} pfa_listing;

/** Flags of a ::pfa_instruction. */
enum pfa_instruction_flag {
	PFA_INSTRUCTION_AFTER_GAP = 1 << 0,   /**< Code before it was left out. */
	PFA_INSTRUCTION_UNDECODED = 1 << 1,   /**< It is not known what it does: `text` only spells its bytes. */
	PFA_INSTRUCTION_JUMP = 1 << 2,	      /**< It is a jump, conditional or not. */
	PFA_INSTRUCTION_CALL = 1 << 3,	      /**< It is a call. */
	PFA_INSTRUCTION_RETURN = 1 << 4,      /**< It is a return. */
	PFA_INSTRUCTION_JUMP_TARGET = 1 << 5, /**< A listed jump or a recorded branch leads here. */
	PFA_INSTRUCTION_INLINED = 1 << 6      /**< `file` and `line` are those of an inlined function. */
};

/** An instruction and its counts. A block is the straight run of code that a recorded branch ends. */
typedef struct pfa_instruction {
	uint64_t address;      /**< Its ELF address, as objdump shows it. */
	uint64_t samples;      /**< Samples that hit it. */
	uint64_t period;       /**< The sum of their periods. */
	uint64_t taken;	       /**< Recorded branches that start here. */
	uint64_t mispredicted; /**< Those that were mispredicted. */
	uint64_t timed;	       /**< Those whose cycles are known. */
	uint64_t cycles;       /**< The sum of their cycles, each since the branch before. */
	uint64_t entered;      /**< Recorded branches that lead here. */
	uint64_t saturated;    /**< Bit i: the sum of counter i is a lower bound. */
	uint64_t target;       /**< The ELF address that a direct jump or call leads to, or 0. */
	/** Instructions per cycle of the blocks that end here, else of the next that run through here, else 0. */
	double ipc;
	const uint64_t *counters;  /**< The listing's `counter_count` sums over the branches taken here, or NULL. */
	const uint8_t *bytes;	   /**< Its code, or NULL. */
	const char *text;	   /**< Its mnemonic and operands, or NULL without `bytes`. */
	const char *file;	   /**< The source file, or NULL. */
	pfa_symbol *target_symbol; /**< The function that holds `target`, or NULL. */
	uint32_t line;		   /**< The source line, or 0. */
	uint16_t byte_count;	   /**< The length of `bytes`. */
	uint16_t flags;		   /**< ::pfa_instruction_flag bits. */
} pfa_instruction;

/**
 * Makes an annotation for the samples of `session`. Release it with pfa_annotation_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_annotation_new(pfa_session *session, const pfa_annotation_options *options,
				      pfa_annotation **annotation, pfa_error *error);

/** Takes a reference and returns `annotation`. */
PFA_API pfa_annotation *pfa_annotation_get(pfa_annotation *annotation);

/** Drops a reference. */
PFA_API void pfa_annotation_put(pfa_annotation *annotation);

/**
 * Counts a sample and its branches, unless the filter refuses it. An LBR call stack does not count as branches.
 * @return ::PFA_OK, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_ARGUMENT, also for a sample of another session.
 */
PFA_API pfa_status pfa_annotation_add(pfa_annotation *annotation, const pfa_sample *sample, pfa_error *error);

/**
 * Multiplies every count by `factor`, from 0 to 1, and releases the symbols that fade out. 0 resets the
 * annotation. It rounds as pfa_histogram_decay() does. What was sorted or listed before stays as it was.
 * @return ::PFA_OK or ::PFA_ERROR_ARGUMENT.
 */
PFA_API pfa_status pfa_annotation_decay(pfa_annotation *annotation, double factor, pfa_error *error);

/**
 * Ranks the symbols that have counts for the event at position `event`, by period and then by branches, and sets
 * `symbol_count`. Read them with pfa_annotation_symbol().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_annotation_sort(pfa_annotation *annotation, size_t event, size_t *symbol_count,
				       pfa_error *error);

/** Lends a symbol's totals, heaviest first, until the next sort. NULL past the last. */
PFA_API const pfa_symbol_total *pfa_annotation_symbol(const pfa_annotation *annotation, size_t index);

/**
 * Lists the code of `symbol` with the counts so far of the event at position `event`, and lends the result until the
 * next call. The symbol can be any of the session's, such as that of a histogram's row, with or without counts.
 * `flags` may have ::PFA_RESOLVE_LINES. Every count is on exactly one instruction, and
 * missing code is no failure: the listing's flags tell. Read on with pfa_annotation_instruction().
 * @return ::PFA_OK, ::PFA_ERROR_MEMORY, or ::PFA_ERROR_ARGUMENT, also for an inlined function or a symbol of
 * another session.
 */
PFA_API pfa_status pfa_annotation_list(pfa_annotation *annotation, pfa_symbol *symbol, size_t event, uint32_t flags,
				       const pfa_listing **listing, pfa_error *error);

/** Lends an instruction of the last listing, in address order, until the next listing. NULL past the last. */
PFA_API const pfa_instruction *pfa_annotation_instruction(const pfa_annotation *annotation, size_t index);

/** @} */

PFA_END_DECLARATIONS

#endif
