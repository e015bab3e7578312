/* SPDX-License-Identifier: MIT */
#ifndef PFA_SYMBOL_DSO_H
#define PFA_SYMBOL_DSO_H

#include "base/build_id.h"
#include "base/context.h"

#include <perfanalysis/dso.h>
#include <perfanalysis/frame.h>

struct pfa_dso {
	struct refcount refs;
	pfa_context *context;
	uint64_t id;
	enum pfa_dso_kind kind;
	const char *path, *name;
	struct build_id build_id;
	int32_t pid;		  /* The process of a JIT; otherwise one that mapped it, or -1. */
	bool names_change;	  /* The name at an offset depends on the time, or on a file that is still growing. */
	struct arena arena;	  /* Whatever lives exactly as long as the object: symbols, places, unwind rules. */
	struct table places;	  /* See symbol/place.h. */
	struct line_index *lines; /* Made when first needed; see symbol/lines.h. */
	struct call_frames *call_frames; /* Made when first needed; see symbol/call_frames.h. */
};

/* Lends the symbol at a file offset, or NULL. Loads the object's names at first. Only a JIT uses `time`. */
pfa_symbol *dso_find_symbol(pfa_dso *dso, uint64_t offset, uint64_t time);

/* These return their argument where the object has no segments to go by. */
uint64_t dso_elf_address(pfa_dso *dso, uint64_t offset);
uint64_t dso_file_offset(pfa_dso *dso, uint64_t elf_address);

/* Its EM_* number, or EM_NONE if no file is at hand. */
uint16_t dso_machine(pfa_dso *dso);

/* Copies the code at an ELF address. Returns how much of it the object's file has. */
size_t dso_read_code(pfa_dso *dso, uint64_t elf_address, uint8_t *buffer, size_t size);

/* Hands over a descriptor of the file that ran. It is closed at once if the context has no room for it. */
void dso_keep_descriptor(pfa_dso *dso, int descriptor);

/* Tells a JIT object of the jitdump that its process mapped at `time`. */
void dso_add_jit_dump(pfa_dso *dso, const char *path, uint64_t time);

#endif
