/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_CONTEXT_H
#define PERFANALYSIS_CONTEXT_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup context Contexts
 * Where names are looked for, and the trouble met on the way. Each session has a context of its own. Make one
 * yourself to use objects, maps, the unwinder or the stitcher without a session. One thread at a time uses a
 * context and every handle that came from it. Ids are unique within a context and never reused.
 * @{
 */

/** What a finder is asked for. */
enum pfa_file_kind {
	PFA_FILE_OBJECT = 0,   /**< The ELF file that ran: a program, library, vDSO, vmlinux or module. */
	PFA_FILE_DEBUG = 1,    /**< An ELF file with its symbols or DWARF, or a dwz file. */
	PFA_FILE_KALLSYMS = 2, /**< The recorded kernel's symbol list. */
	PFA_FILE_JIT_MAP = 3,  /**< A `perf-PID.map`. */
	PFA_FILE_JIT_DUMP = 4  /**< A jitdump. */
};

/** The question to a finder. Lent for the call. */
typedef struct pfa_file_request {
	const char *path;	 /**< The recorded path, or "". */
	const uint8_t *build_id; /**< The build id that the file must have, or NULL. */
	size_t build_id_size;	 /**< Its length. */
	int32_t pid;		 /**< A process that mapped the file, or -1. */
	uint32_t kind;		 /**< A ::pfa_file_kind. */
} pfa_file_request;

/** The answer of a finder, allocated by the library. The finder sets one of the three forms. */
typedef struct pfa_file_answer {
	uint64_t size; /**< Set by the library. A field that a later release adds is there only if this covers it. */
	int64_t descriptor;   /**< A descriptor of a regular file, which the library closes. Starts as -1. */
	const char *path;     /**< A path. It must last until the finder is called again or the lookup returns. */
	const uint8_t *bytes; /**< The contents, which must last as long as `path`. They are copied. */
	size_t byte_count;    /**< Their length. */
} pfa_file_answer;

/**
 * Supplies a file before the library searches for it. The answer is checked like any other candidate.
 * A finder must not call the library on handles of this context.
 * @return ::PFA_OK with an answer. Anything else lets the search go on.
 */
typedef pfa_status (*pfa_finder)(void *user, const pfa_file_request *request, pfa_file_answer *answer);

/** Flags of ::pfa_context_options. */
enum pfa_context_flag {
	PFA_CONTEXT_DEBUGINFOD = 1 << 0,  /**< Ask the servers of `DEBUGINFOD_URLS` for missing files. */
	PFA_CONTEXT_SPLIT_DWARF = 1 << 1, /**< Read `.dwo` and `.dwp` files, which libdw opens and maps by itself. */
	PFA_CONTEXT_NO_DEMANGLE = 1 << 2, /**< Leave C++ and Rust names as the linker has them. */
	PFA_CONTEXT_NO_SYSTEM_PATHS = 1 << 3, /**< Skip `/usr/lib/debug`, `/boot` and `~/.debug`. */
	PFA_CONTEXT_FINDER_ONLY = 1 << 4,     /**< Open nothing but what the finder supplies. */
	PFA_CONTEXT_SIGNATURES = 1 << 5	      /**< Name symbols as pfa_symbol_signature() does. @since 1.1 */
};

/** Where to look for names. Strings are copied. */
struct pfa_context_options {
	uint64_t size;			    /**< `sizeof(pfa_context_options)`. */
	uint64_t flags;			    /**< ::pfa_context_flag bits. */
	const char *symfs;		    /**< A folder that stands for the recorded machine's root. */
	const char *kallsyms;		    /**< A copy of the recorded kernel's `/proc/kallsyms`. */
	const char *vmlinux;		    /**< The recorded kernel's ELF image. */
	const char *build_id_cache;	    /**< perf's cache. The default is `$HOME/.debug`. */
	const char *const *debug_paths;	    /**< More folders of objects and debug files; ends with NULL. */
	pfa_finder finder;		    /**< Asked first for every file. */
	void *finder_user;		    /**< Passed to `finder`. */
	void (*finder_destroy)(void *user); /**< Called when the context goes; not if it was never made. */
	uint64_t descriptor_limit;	    /**< The most files kept open for later lookups. The default is 256. */
};

/**
 * Makes a context. Release it with pfa_context_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_MEMORY, ::PFA_ERROR_UNSUPPORTED for a flag that needs a
 * missing feature, or ::PFA_ERROR_NOT_FOUND when `symfs`, `kallsyms` or `vmlinux` does not exist.
 */
PFA_API pfa_status pfa_context_new(const pfa_context_options *options, pfa_context **context, pfa_error *error);

/** Takes a reference and returns `context`. */
PFA_API pfa_context *pfa_context_get(pfa_context *context);

/** Drops a reference. */
PFA_API void pfa_context_put(pfa_context *context);

/** Kinds of trouble that do not stop the work. Later releases may add kinds. */
enum pfa_warning_kind {
	PFA_WARNING_SOURCE = 0,		  /**< From the source, such as a fallback to another event. */
	PFA_WARNING_TRUNCATED = 1,	  /**< The recording was cut short or never finished. */
	PFA_WARNING_DAMAGED = 2,	  /**< A record or a part of the header was skipped. */
	PFA_WARNING_LOST = 3,		  /**< The kernel dropped records. */
	PFA_WARNING_THROTTLED = 4,	  /**< The kernel slowed sampling down. */
	PFA_WARNING_OUT_OF_ORDER = 5,	  /**< Records came too late to be put in order. */
	PFA_WARNING_UNKNOWN_EVENT = 6,	  /**< Records belong to no known event. */
	PFA_WARNING_LIMIT = 7,		  /**< A limit shortened a result. */
	PFA_WARNING_OTHER_BUILD = 8,	  /**< A file is not the one that ran. */
	PFA_WARNING_UNVERIFIED = 9,	  /**< Names come from a file that no build id vouches for. */
	PFA_WARNING_FILE = 10,		  /**< A file of names is unreadable or damaged. */
	PFA_WARNING_NO_CAPABILITIES = 11, /**< Stitching or counters need PMU facts that are absent. */
	PFA_WARNING_INCOMPLETE = 12	  /**< The recording lacks maps, or what was asked for. @since 1.1 */
};

/** One warning, and how often it came up. */
typedef struct pfa_warning {
	uint64_t count;	     /**< Occurrences, or for ::PFA_WARNING_LOST the records lost. */
	const char *message; /**< About the first occurrence. Can quote bytes of the input. */
	uint32_t kind;	     /**< A ::pfa_warning_kind. */
	uint32_t reserved;   /**< Zero. */
} pfa_warning;

/** The number of warnings so far. It only grows, and is bounded: repeats are counted, not listed. */
PFA_API size_t pfa_context_warning_count(const pfa_context *context);

/** Lends a warning for the life of the context. NULL past the last. */
PFA_API const pfa_warning *pfa_context_warning(const pfa_context *context, size_t index);

/** @} */

PFA_END_DECLARATIONS

#endif
