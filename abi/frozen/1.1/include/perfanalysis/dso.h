/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_DSO_H
#define PERFANALYSIS_DSO_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup dso Objects
 * A program, library, kernel or body of generated code, shared by all processes that map it. Its files are
 * searched for and read when a name is first needed.
 * @{
 */

/** What an object is. Later releases may add kinds. */
enum pfa_dso_kind_code {
	PFA_DSO_FILE = 0,	 /**< A program or library. */
	PFA_DSO_VDSO = 1,	 /**< The code that the kernel maps into processes. */
	PFA_DSO_KERNEL = 2,	 /**< The kernel's main image. Offsets count from the start of its text. */
	PFA_DSO_MODULE = 3,	 /**< A kernel module. Offsets count from the start of its text. */
	PFA_DSO_KERNEL_CODE = 4, /**< A BPF program or another piece of code that the kernel generated. */
	PFA_DSO_JIT = 5,	 /**< One process's generated code. Offsets are run-time addresses. */
	PFA_DSO_MEMORY = 6	 /**< Memory that has neither a file nor names. */
};

/**
 * Opens an object without a session, by path, by build id or by both; the other may be NULL. Files are searched
 * for as in a session. A vmlinux, or the path "[kernel.kallsyms]", gives a ::PFA_DSO_KERNEL, which takes the offsets
 * that a session gave for the kernel. Release it with pfa_dso_put().
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT, ::PFA_ERROR_MEMORY, ::PFA_ERROR_NOT_FOUND if no file or only another
 * build was found, ::PFA_ERROR_IO or ::PFA_ERROR_FORMAT.
 */
PFA_API pfa_status pfa_dso_open(pfa_context *context, const char *path, const uint8_t *build_id, size_t build_id_size,
				pfa_dso **dso, pfa_error *error);

/** Takes a reference and returns `dso`. */
PFA_API pfa_dso *pfa_dso_get(pfa_dso *dso);

/** Drops a reference. */
PFA_API void pfa_dso_put(pfa_dso *dso);

/** Its id, which is never reused. */
PFA_API uint64_t pfa_dso_id(const pfa_dso *dso);

/** Its ::pfa_dso_kind_code. */
PFA_API uint32_t pfa_dso_kind(const pfa_dso *dso);

/** Lends its recorded path for the life of the object. Generated code has `/tmp/perf-PID.map`, as in perf. */
PFA_API const char *pfa_dso_path(const pfa_dso *dso);

/** Lends a short name, such as "libc.so.6" or "[ext4]", for the life of the object. */
PFA_API const char *pfa_dso_name(const pfa_dso *dso);

/**
 * Lends its build id for the life of the object, and sets `size`. If none was recorded, this looks for the object's
 * file and reads the id there, but no names. NULL if that has none either.
 */
PFA_API const uint8_t *pfa_dso_build_id(const pfa_dso *dso, size_t *size);

/** Flags of pfa_dso_resolve(), besides the ::pfa_resolve_flag bits. */
enum pfa_dso_resolve_flag {
	PFA_RESOLVE_ELF_ADDRESSES = 1 << 8 /**< The values are ELF addresses, not file offsets. */
};

/**
 * Names a batch of file offsets and sets `frame_count`. Each gives one frame, after those inlined there.
 * Read them with pfa_dso_frame(). A missing name is no failure: the frame says why.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 */
PFA_API pfa_status pfa_dso_resolve(pfa_dso *dso, const uint64_t *offsets, size_t count, uint32_t flags,
				   size_t *frame_count, pfa_error *error);

/**
 * Lends a frame of the last batch until the next. NULL past the last.
 * @warning The batch lives in the object, which all its holders share. Copy the frames before other code can resolve.
 */
PFA_API const pfa_frame *pfa_dso_frame(const pfa_dso *dso, size_t index);

/**
 * Lists the object's functions and variables in address order, and sets `symbol_count`. Read them with
 * pfa_dso_symbol(). They are the symbols that frames have, so aliases are one symbol. Generated code lists none.
 * @return ::PFA_OK, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 * @since 1.1
 */
PFA_API pfa_status pfa_dso_list_symbols(pfa_dso *dso, size_t *symbol_count, pfa_error *error);

/** Lends a listed symbol for the life of the object. NULL past the last. @since 1.1 */
PFA_API pfa_symbol *pfa_dso_symbol(const pfa_dso *dso, size_t index);

/**
 * Lends the symbol with that name for the life of the object. The name can be that of any alias as the file has it,
 * with or without a version such as "@@GLIBC_2.34", or the demangled one. Of several, it is the lowest in memory.
 * @return ::PFA_OK, ::PFA_ERROR_NOT_FOUND, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 * @since 1.1
 */
PFA_API pfa_status pfa_dso_find_symbol(pfa_dso *dso, const char *name, pfa_symbol **symbol, pfa_error *error);

/**
 * Copies up to `capacity` bytes from an ELF address, and sets `size`. That is less where the segment ends. Generated
 * code gives the function that was last at the address, up to its end.
 * @return ::PFA_OK, ::PFA_ERROR_NOT_FOUND if no byte is at hand, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 * @since 1.1
 */
PFA_API pfa_status pfa_dso_read_code(pfa_dso *dso, uint64_t elf_address, uint8_t *buffer, size_t capacity, size_t *size,
				     pfa_error *error);

/**
 * Decodes the code from the ELF address `start`, where an instruction must begin, and stores the address of each
 * instruction that begins before `end`. It stores up to `capacity` of them, and sets `count`. To go on after a full
 * array, start again at its last address. Room for `end - start` is always enough.
 * @return ::PFA_OK, ::PFA_ERROR_NOT_FOUND if no code is at hand, ::PFA_ERROR_UNSUPPORTED if this build cannot decode
 * the architecture, ::PFA_ERROR_ARGUMENT or ::PFA_ERROR_MEMORY.
 * @since 1.1
 */
PFA_API pfa_status pfa_dso_find_instructions(pfa_dso *dso, uint64_t start, uint64_t end, uint64_t *addresses,
					     size_t capacity, size_t *count, pfa_error *error);

/** What a file was used for. */
enum pfa_use_flag {
	PFA_USE_SEGMENTS = 1 << 0, /**< Turning offsets into ELF addresses. */
	PFA_USE_SYMBOLS = 1 << 1,  /**< Names. */
	PFA_USE_LINES = 1 << 2,	   /**< Lines and inlined calls. */
	PFA_USE_UNWINDING = 1 << 3 /**< Call frame information. */
};

/** A file that was tried for an object. */
typedef struct pfa_candidate {
	const char *path;   /**< Where it was looked for. */
	const char *detail; /**< More about the outcome, such as both build ids, or "". */
	uint32_t reason;    /**< The ::pfa_reason that it was refused for, or ::PFA_REASON_NONE. */
	uint32_t uses;	    /**< ::pfa_use_flag bits. */
} pfa_candidate;

/** The number of files tried so far. */
PFA_API size_t pfa_dso_candidate_count(const pfa_dso *dso);

/** Lends a file that was tried, in the order of the search, for the life of the object. NULL past the last. */
PFA_API const pfa_candidate *pfa_dso_candidate(const pfa_dso *dso, size_t index);

/** The ::pfa_reason that applies to this object's unnamed addresses, as far as it has been searched. */
PFA_API uint32_t pfa_dso_reason(const pfa_dso *dso);

/** @} */

PFA_END_DECLARATIONS

#endif
