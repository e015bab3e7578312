/* SPDX-License-Identifier: MIT */
#ifndef PERFANALYSIS_FRAME_H
#define PERFANALYSIS_FRAME_H

#include <perfanalysis/common.h>

PFA_BEGIN_DECLARATIONS

/**
 * @defgroup frame Frames
 * What is known about one code address. Samples, stacks, branches and objects all answer in frames.
 * @{
 */

/** Why an address has no name. Later releases may add reasons. */
enum pfa_reason {
	PFA_REASON_NONE = 0,	       /**< It has one. */
	PFA_REASON_NO_MAP = 1,	       /**< Nothing is known to be mapped there. */
	PFA_REASON_FILE_NOT_FOUND = 2, /**< No file of names was found. */
	PFA_REASON_OTHER_BUILD = 3,    /**< The file found is not the one that ran. */
	PFA_REASON_UNREADABLE = 4,     /**< The file cannot be opened or read, or is no regular file. */
	PFA_REASON_DAMAGED = 5,	       /**< The file is malformed. */
	PFA_REASON_STRIPPED = 6,       /**< No exported symbol is there, and the others were stripped. */
	PFA_REASON_NO_SYMBOL = 7,      /**< The file's symbols do not cover the address. */
	PFA_REASON_RESTRICTED = 8,     /**< The kernel hides its addresses. */
	PFA_REASON_UNSUPPORTED = 9     /**< Reading the file needs a feature that this build lacks. */
};

/** A static description of a ::pfa_reason. Never NULL. */
PFA_API const char *pfa_reason_text(uint32_t reason);

/** What to work out besides symbols. Either opens the debug information of the objects that are hit. */
enum pfa_resolve_flag {
	PFA_RESOLVE_INLINES = 1 << 0, /**< Add a frame for each inlined call. */
	PFA_RESOLVE_LINES = 1 << 1    /**< Fill in `file` and `line`. */
};

/** Flags of a ::pfa_frame. */
enum pfa_frame_flag {
	PFA_FRAME_RETURN_ADDRESS = 1 << 0, /**< The address follows a call, and was looked up one byte earlier. */
	PFA_FRAME_INLINED = 1 << 1,	   /**< The function was inlined into that of the next frame. */
	PFA_FRAME_STITCHED = 1 << 2,	   /**< The frame was recovered from an earlier sample. */
	PFA_FRAME_KERNEL = 1 << 3	   /**< The address is the kernel's. */
};

/** A frame. Its handles and strings are lent with it; `file` lasts as long as `dso`. */
struct pfa_frame {
	uint64_t address;     /**< The address at run time, unadjusted. */
	uint64_t offset;      /**< Its offset in the object. */
	uint64_t elf_address; /**< The same as objdump shows it, or `offset` if the file is not at hand. */
	pfa_dso *dso;	      /**< The object, or NULL. */
	pfa_symbol *symbol;   /**< The function, or NULL. */
	const char *file;     /**< The source file, or NULL. */
	/**
	 * The line, or 0. With inlined frames it is the line in this frame's own function. Without them it is
	 * the line of the instruction itself, which can be in an inlined function.
	 */
	uint32_t line;
	uint32_t flags;	   /**< ::pfa_frame_flag bits. */
	uint32_t reason;   /**< A ::pfa_reason. */
	uint32_t position; /**< Which address of the stack or batch it came from. Inlined frames share one. */
};

/** @} */

PFA_END_DECLARATIONS

#endif
