/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_COMMON_H
#define PERFANALYSIS_COMMON_H

#include <stddef.h>
#include <stdint.h>

/** @cond */
#ifdef __cplusplus
#define PFA_BEGIN_DECLARATIONS extern "C" {
#define PFA_END_DECLARATIONS }
#else
#define PFA_BEGIN_DECLARATIONS
#define PFA_END_DECLARATIONS
#endif

#ifdef __GNUC__
#define PFA_API __attribute__((visibility("default")))
#else
#define PFA_API
#endif
/** @endcond */

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup common Statuses, errors and the library itself
 * @{
 */

typedef struct pfa_annotation pfa_annotation;	/**< Counted; see @ref annotation. */
typedef struct pfa_context pfa_context;		/**< Counted; see @ref context. */
typedef struct pfa_dso pfa_dso;			/**< Counted; see @ref dso. */
typedef struct pfa_environment pfa_environment; /**< Lent by its session; see @ref environment. */
typedef struct pfa_filter pfa_filter;		/**< Counted; see @ref filter. */
typedef struct pfa_histogram pfa_histogram;	/**< Counted; see @ref histogram. */
typedef struct pfa_map pfa_map;			/**< Counted; see @ref maps. */
typedef struct pfa_maps pfa_maps;		/**< Counted; see @ref maps. */
typedef struct pfa_session pfa_session;		/**< Counted; see @ref session. */
typedef struct pfa_source pfa_source;		/**< Counted; see @ref source. */
typedef struct pfa_stack pfa_stack;		/**< Counted; see @ref stack. */
typedef struct pfa_stitcher pfa_stitcher;	/**< Counted; see @ref stitcher. */
typedef struct pfa_symbol pfa_symbol;		/**< Counted; see @ref symbol. */
typedef struct pfa_thread pfa_thread;		/**< Counted; see @ref thread. */
typedef struct pfa_unwinder pfa_unwinder;	/**< Counted; see @ref unwinder. */

typedef struct pfa_branch pfa_branch;			/**< Lent by a sample. */
typedef struct pfa_context_options pfa_context_options; /**< Allocated by the caller. */
typedef struct pfa_event pfa_event;			/**< Lent by an environment. */
typedef struct pfa_frame pfa_frame;			/**< Lent by a sample, a stack or a dso. */
typedef struct pfa_location pfa_location;		/**< Allocated by the caller; holds references. */
typedef struct pfa_registers pfa_registers;		/**< Lent by a sample. */
typedef struct pfa_sample pfa_sample;			/**< Lent by a session. */

/** One of ::pfa_status_code. Every failure is negative, and later releases may add failures. */
typedef int32_t pfa_status;

/** What a call returns. */
enum pfa_status_code {
	PFA_OK = 0,		    /**< Done. */
	PFA_END = 1,		    /**< The input has ended. */
	PFA_AGAIN = 2,		    /**< Nothing yet; call again later. */
	PFA_ERROR_MEMORY = -1,	    /**< Memory ran out. Handles of that context can only be read and put. */
	PFA_ERROR_ARGUMENT = -2,    /**< The caller passed something invalid. */
	PFA_ERROR_IO = -3,	    /**< A system call or a callback failed. */
	PFA_ERROR_FORMAT = -4,	    /**< The input is not what it should be, or is damaged. */
	PFA_ERROR_UNSUPPORTED = -5, /**< This build, machine or release cannot do that. */
	PFA_ERROR_LIMIT = -6,	    /**< A documented limit was passed. */
	PFA_ERROR_PERMISSION = -7,  /**< The system refused. */
	PFA_ERROR_NOT_FOUND = -8    /**< There is no such file, process or event. */
};

/**
 * Why a call failed. The caller allocates it and sets `size`; it owns nothing, so there is nothing to free.
 * It is written only when a call fails. Every call accepts NULL in its place.
 */
typedef struct pfa_error {
	uint64_t size;	      /**< `sizeof(pfa_error)`. */
	pfa_status code;      /**< The status that the call returned. */
	int32_t system_error; /**< The `errno` behind the failure, or 0. */
	char message[1008];   /**< The file, the offset and the cause. Can quote bytes of the input. */
} pfa_error;

/**
 * Fills in an error, for sources and callbacks that report their own. The message is copied.
 * @return `code`.
 */
PFA_API pfa_status pfa_error_set(pfa_error *error, pfa_status code, const char *message);

/** A static description of a status. Never NULL. */
PFA_API const char *pfa_status_text(pfa_status status);

/** The release of the running library, such as "1.0.0", as a static string. */
PFA_API const char *pfa_version(void);

/** The same as 10000 * major + 100 * minor + patch. It tells which fields the structs that it lends have. */
PFA_API uint32_t pfa_version_number(void);

/** Optional parts of a build. */
enum pfa_feature {
	PFA_FEATURE_ZSTD = 1 << 0,	  /**< Compressed recordings, and zstd sections and modules. */
	PFA_FEATURE_LZMA = 1 << 1,	  /**< MiniDebugInfo and xz modules. */
	PFA_FEATURE_ZLIB = 1 << 2,	  /**< pprof export and gzip modules. */
	PFA_FEATURE_DEMANGLE = 1 << 3,	  /**< C++ and Rust names. */
	PFA_FEATURE_DISASSEMBLE = 1 << 4, /**< Instruction text and lengths. */
	PFA_FEATURE_DEBUGINFOD = 1 << 5,  /**< Remote debug files, on request. */
	PFA_FEATURE_LEAK_CHECK = 1 << 6	  /**< pfa_leak_report() works. */
};

/** The ::pfa_feature bits of the running library. Cannot fail. */
PFA_API uint64_t pfa_features(void);

/**
 * Counts the references that anyone in this process still holds, in a build with ::PFA_FEATURE_LEAK_CHECK.
 * `report`, which may be NULL, receives their types and the code that took them, cut to `capacity` bytes.
 * @return The count, or ::PFA_ERROR_UNSUPPORTED in other builds.
 */
PFA_API int64_t pfa_leak_report(char *report, size_t capacity);

/** Flags of pfa_text_escape(). */
enum pfa_escape_flag {
	PFA_ESCAPE_KEEP_CONTROLS = 1 << 0 /**< Only repair UTF-8, for formats that quote controls, as JSON does. */
};

/**
 * Makes a name from a profile safe to show. Such names are arbitrary bytes. Each byte that is not UTF-8, or is
 * part of a control character or a text-direction override, becomes `\xNN`.
 * At most `capacity` bytes are written to the caller's `buffer`, the last of them a NUL.
 * @return The length of the whole result, which is at most four times that of `text`. Cannot fail.
 */
PFA_API size_t pfa_text_escape(const char *text, uint32_t flags, char *buffer, size_t capacity);

/** @} */

PFA_END_DECLARATIONS

#endif
