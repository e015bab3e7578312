/* SPDX-License-Identifier: MIT */
#ifndef PFA_CFI_FRAME_FILE_H
#define PFA_CFI_FRAME_FILE_H

#include "cfi/frame_table.h"

/* A table with the file that owns its bytes. A zeroed one is empty. */
struct frame_file {
	struct elf_file file;
	struct frame_table table;
};

/* Fills in the table from the open file's .eh_frame, or else from its .debug_frame. The file gives up its descriptor.
 */
void frame_file_load(struct frame_file *frames, bool is_eh_frame);
void frame_file_exit(struct frame_file *frames);

#endif
