/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_SOURCE_H
#define PERFANALYSIS_SOURCE_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup source Sources
 * Where records come from. Files, pipes, memory, live events and your own inputs all stand behind one vtable.
 * A source hands over bytes; the session decodes and orders them. A source feeds one session, once.
 * @{
 */

/** Commands of pfa_source_control(). */
enum pfa_source_command {
	PFA_SOURCE_PAUSE = 0,  /**< Stop sampling, but keep following processes and maps. */
	PFA_SOURCE_RESUME = 1, /**< Sample again. */
	PFA_SOURCE_STOP = 2    /**< Stop for good. What was already sampled is still delivered. */
};

/** A file that a process has mapped. Lent for the call. */
typedef struct pfa_process_file {
	uint64_t start;	  /**< Where the mapping starts. */
	uint64_t end;	  /**< Where it ends. */
	uint64_t inode;	  /**< The recorded inode, or 0. */
	const char *path; /**< The path in the process's own mount namespace. */
	int32_t pid;	  /**< The process. */
	int32_t tid;	  /**< The thread that made the mapping. */
} pfa_process_file;

/** The vtable of a source. Only `read` is required. `error` is never NULL; see pfa_error_set(). */
typedef struct pfa_source_ops {
	/** `sizeof(pfa_source_ops)`. */
	uint64_t size;
	/**
	 * Describes the events and the machine through the builder functions. Called once, when the session is
	 * made. Without it the records must describe them, as those of a pipe do.
	 */
	pfa_status (*describe)(void *user, pfa_environment *environment, pfa_error *error);
	/**
	 * Stores the next bytes of a stream of perf records in `buffer`, at least one and at most `capacity`, and
	 * sets `size`. A record may be split between calls. Records are held back until the second
	 * FINISHED_ROUND record after them, or the end. Returns ::PFA_OK, ::PFA_END, ::PFA_AGAIN or a failure.
	 */
	pfa_status (*read)(void *user, uint32_t stream, uint8_t *buffer, size_t capacity, size_t *size,
			   pfa_error *error);
	/** Releases `user`, on the last put. */
	void (*destroy)(void *user);
	/** Lends a descriptor that polls readable when a `read` that returned ::PFA_AGAIN is worth repeating. */
	int (*descriptor)(void *user);
	/** Carries out a ::pfa_source_command. */
	pfa_status (*control)(void *user, uint32_t command, pfa_error *error);
	/**
	 * Opens a mapped file while that is still possible. Called when a file is first seen. Returns a
	 * descriptor, which the library closes, or -1.
	 */
	int (*open_process_file)(void *user, const pfa_process_file *file);
} pfa_source_ops;

/**
 * Makes a source from a vtable, which is copied. `name` appears in messages. Release it with pfa_source_put().
 * On failure `destroy` is not called.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_source_new(const pfa_source_ops *ops, void *user, const char *name, pfa_source **source,
				  pfa_error *error);

/** Options of the sources that read recordings. */
typedef struct pfa_source_options {
	uint64_t size;	  /**< `sizeof(pfa_source_options)`. */
	const char *name; /**< What messages call the input. The default is its path or its kind. */
} pfa_source_options;

/**
 * Opens a recording: a perf.data file, a saved or named pipe, or a directory from `perf record --threads` or
 * `--kcore`. Release it with pfa_source_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_NOT_FOUND, ::PFA_ERROR_PERMISSION, ::PFA_ERROR_IO,
 * ::PFA_ERROR_FORMAT, ::PFA_ERROR_LIMIT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_source_open_file(const char *path, const pfa_source_options *options, pfa_source **source,
					pfa_error *error);

/**
 * Opens a recording from a descriptor, at its current position, and waits for the header. The descriptor is
 * duplicated, so the caller keeps its own. A file-format recording that arrives through a pipe is first copied
 * to an unnamed temporary file. Release the source with pfa_source_put().
 * @return As pfa_source_open_file().
 */
PFA_API pfa_status pfa_source_open_descriptor(int descriptor, const pfa_source_options *options, pfa_source **source,
					      pfa_error *error);

/**
 * Opens a recording in memory. The bytes are borrowed until the source and its session are gone.
 * Release it with pfa_source_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_FORMAT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_source_open_memory(const void *bytes, size_t size, const pfa_source_options *options,
					  pfa_source **source, pfa_error *error);

/** Takes a reference and returns `source`. */
PFA_API pfa_source *pfa_source_get(pfa_source *source);

/** Drops a reference. */
PFA_API void pfa_source_put(pfa_source *source);

/** Lends the name that messages use. */
PFA_API const char *pfa_source_name(const pfa_source *source);

/** Lends a descriptor to poll for reading after a pull returned ::PFA_AGAIN. -1 if the source has none. */
PFA_API int pfa_source_descriptor(const pfa_source *source);

/**
 * Pauses, resumes or stops a source; see ::pfa_source_command.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_UNSUPPORTED, or the source's own failure.
 */
PFA_API pfa_status pfa_source_control(pfa_source *source, uint32_t command, pfa_error *error);

/** @} */

PFA_END_DECLARATIONS

#endif
