/* SPDX-License-Identifier: MIT */
#ifndef PFA_OBJECT_PRELOAD_H
#define PFA_OBJECT_PRELOAD_H

#include "cfi/frame_file.h"
#include "dwarf/line_index.h"
#include "files/candidate.h"
#include "symtab/kallsyms.h"

/*
 * Tables that workers load before they are needed, from the files that a search is likely to choose. The search still
 * runs on the context's thread. It takes a table only if it chose the very same files and the loader met no trouble,
 * and otherwise loads as if there were no workers. So results and warnings do not depend on this module.
 *
 * Everything here accepts NULL for `preloads`, and does nothing without workers.
 */
struct preloads;

struct preloads *preloads_new(pfa_context *context, const struct origin *origin);
void preloads_free(struct preloads *preloads);

/* Notes an object that the recording lists as having samples. */
void preloads_note_listed(struct preloads *preloads, const char *path, const struct build_id *id, bool is_kernel);
/* Starts on the names of those objects. It is called when the first name is wanted, as a caller may want none. */
void preloads_start_names(struct preloads *preloads);
/* The same for the kernel alone, which takes long to print its list. */
void preloads_start_kallsyms(struct preloads *preloads);

/* Starts on the names and the unwind tables of those objects. */
void preloads_expect_unwinding(struct preloads *preloads);

/* Says that lines will be wanted for the objects that are hit. */
void preloads_expect_lines(struct preloads *preloads);
/* If so, starts on those of an object whose names were just loaded. */
void preloads_start_lines(struct preloads *preloads, const struct object_files *files, uint64_t object_id);
/* The same before its names are loaded, if the system has a debug file for its build id. */
void preloads_start_debug_file(struct preloads *preloads, const struct build_id *id, uint64_t object_id);
/* Says that a function of that object was hit there, so that a worker can decode it. False if none will. */
bool preloads_note_function(struct preloads *preloads, uint64_t object_id, uint64_t elf_address);

/* A version of a file. Zeroed for no file. */
struct file_version {
	uint64_t device, inode, size, modified;
};

/* `candidate` may be NULL. */
bool file_version_is_of(const struct file_version *version, const struct candidate *candidate);

/* The names of an ordinary program or library. */
struct preloaded_names {
	struct symbol_table table;
	struct file_version debug_file; /* The one with the .symtab, if that is not in the file that ran. */
	bool has_own_symtab, has_exports;
};

/* A debug file whose sections are in memory. Its index is NULL if that still needs a dwz file. */
struct debug_file {
	struct elf_file file, supplement;
	struct line_index *index;
};

/* Accepts NULL. */
void debug_file_free(struct debug_file *debug);

/* These hand over what was loaded from the candidate's file, waiting if need be. False or NULL if nothing was. */
bool preloads_take_names(struct preloads *preloads, const struct candidate *code, struct preloaded_names *names);
bool preloads_take_kallsyms(struct preloads *preloads, const struct candidate *candidate, struct kallsyms *list);
bool preloads_take_eh_frame(struct preloads *preloads, const struct candidate *candidate, struct frame_file *frames);
struct debug_file *preloads_take_lines(struct preloads *preloads, const struct candidate *candidate);

#endif
