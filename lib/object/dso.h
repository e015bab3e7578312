/* SPDX-License-Identifier: MIT */
#ifndef PFA_OBJECT_DSO_H
#define PFA_OBJECT_DSO_H

#include "base/build_id.h"
#include "base/context.h"
#include "files/layout.h"
#include "files/object_files.h"

#include <perfanalysis/dso.h>
#include <perfanalysis/frame.h>

struct place;

/* All that differs between the kinds of object. The rows are in object/kinds.c. What a kind has no use for is NULL. */
struct dso_operations {
	bool has_elf_files;
	bool has_file_offsets;	     /* Its offsets are those of a file, which segments turn into ELF addresses. */
	bool is_mapped_by_processes; /* Its file can be overwritten while it runs, and be reached through /proc. */
	bool comes_with_kernel;	     /* Its names or its file depend on the kernel's main image, which it holds. */
	bool is_never_swept;
	bool is_identified_by_size; /* It has no build id to tell it from others of its name. */
	bool has_interrupt_entries;
	struct search_rules search;
	/* False if memory ran out. `exit` runs in any case. */
	bool (*init)(pfa_dso *dso);
	void (*exit)(pfa_dso *dso);
	/* Fills in the layout, names and reason, once. A kind without it is never loaded. */
	void (*load)(pfa_dso *dso);
	/* Names it from the symbols that the recording carries; see object/recorded_names.h. */
	void (*use_recorded_names)(pfa_dso *dso);
	/* Names an address that the object's symbol table does not. */
	pfa_symbol *(*find_other_symbol)(pfa_dso *dso, uint64_t elf_address, uint64_t time);
	/* NULL if the source position is unknown. */
	const struct source_level *(*find_levels)(struct place *place);
	/* Never returns NULL. */
	const struct unwind_rule *(*find_unwind_rule)(struct place *place);
	/* Copies code from within a symbol, and returns how much it got. */
	size_t (*read_code)(const pfa_symbol *symbol, uint64_t elf_address, uint8_t *buffer, size_t size);
};

/* The symbol table that names an object, and the handles that were made from it. */
struct dso_names {
	const struct symbol_table *table; /* NULL without one. A module can borrow it from the kernel's list. */
	uint64_t shift;			  /* An address in the table plus this is an ELF address. */
	pfa_symbol **hits;		  /* For each of the table's ranges, its symbol from the first hit on. */
};

struct pfa_dso {
	struct refcount refs;
	pfa_context *context;
	uint64_t id;
	uint64_t salt; /* A seeded hash of the id. */
	enum pfa_dso_kind_code kind;
	bool names_change; /* The name at an offset depends on the time, or on a file that is still growing. */
	bool loaded;
	bool adopted; /* It came from a merge, and no map of this context has named it. */
	const struct dso_operations *operations;
	struct layout layout;
	struct dso_names names;
	struct place *unnamed_representative; /* See place_of_function(). */
	struct table places;		      /* See object/place.h. */

	const char *path, *name;
	struct build_id build_id;
	struct table *build_id_index; /* Its table's, or NULL once that is gone; see object/build_id_index.h. */
	struct preloads *preloads;    /* Likewise; see object/preload.h. */
	struct origin *origin;	      /* Counted. NULL without a table. */
	struct object_files files;
	struct recorded_names *recorded_names; /* Counted. NULL unless the recording carries symbols. */
	enum pfa_reason reason;

	struct arena arena;		 /* Whatever lives exactly as long as the object, such as symbols and places. */
	struct symbol_table *elf_names;	 /* NULL if no ELF file gave names. */
	struct table symbols;		 /* Those that were made, by range and name. */
	struct table file_names;	 /* See place_file_name(). */
	struct lines *lines;		 /* Made when first needed; see object/lines.h. */
	struct call_frames *call_frames; /* Made when first needed; see object/call_frames.h. */
	struct go_code *go;		 /* NULL unless it has Go code; see object/elf_object.h. */
	struct symbol_list *symbol_list; /* Made when first needed; see object/symbol_list.h. */
	struct kernel *kernel;		 /* Of the kernel's main image; see object/kernel.h. */
	struct jit *jit;		 /* See object/jit.h. */
	struct frame_list *batch;	 /* The result of pfa_dso_resolve(). */
};

/* Only this folder uses the fields. The layers above it use these accessors. */
static inline pfa_context *dso_context(const pfa_dso *dso)
{
	return dso->context;
}

static inline uint64_t dso_id(const pfa_dso *dso)
{
	return dso->id;
}

static inline uint64_t dso_salt(const pfa_dso *dso)
{
	return dso->salt;
}

static inline enum pfa_dso_kind_code dso_kind(const pfa_dso *dso)
{
	return dso->kind;
}

static inline const char *dso_path(const pfa_dso *dso)
{
	return dso->path;
}

static inline const char *dso_name(const pfa_dso *dso)
{
	return dso->name;
}

static inline const struct build_id *dso_build_id(const pfa_dso *dso)
{
	return &dso->build_id;
}

static inline bool dso_is_loaded(const pfa_dso *dso)
{
	return dso->loaded;
}

static inline bool dso_names_change(const pfa_dso *dso)
{
	return dso->names_change;
}

static inline bool dso_has_go_code(const pfa_dso *dso)
{
	return dso->go != NULL;
}

const struct dso_operations *dso_operations_of(enum pfa_dso_kind_code kind);

/* A new reference, or NULL if memory ran out. */
pfa_dso *dso_new(pfa_context *context, enum pfa_dso_kind_code kind, const char *path);

/* Gives an object the operations of a kind. False if memory ran out. */
bool dso_set_kind(pfa_dso *dso, enum pfa_dso_kind_code kind);

/* For sort_items() over pointers to objects: the one that was seen first comes first. */
int dso_compare_ages(const void *left, const void *right);

/* Takes the build id from the file that ran if none was recorded, without loading names. */
void dso_find_build_id(pfa_dso *dso);
/* For a recorded build id, which overrides one that was found. */
void dso_set_build_id(pfa_dso *dso, const struct build_id *id);

/* Reads the layout and the names, once. */
void dso_load(pfa_dso *dso);

/* Loads a program or library and lends its layout. NULL for other objects, such as a file that is mapped as data. */
const struct layout *dso_program_layout(pfa_dso *dso);

/* Names an object from its `recorded_names`, unless the files that were loaded for it have done better. */
void dso_apply_recorded_names(pfa_dso *dso);

/* Lends the symbol at an ELF address of a loaded object that is no JIT, or NULL. */
pfa_symbol *dso_symbol_at(pfa_dso *dso, uint64_t elf_address);

/* For a kind's `load`: names the object from a table that outlives it. */
void dso_use_names(pfa_dso *dso, const struct symbol_table *table, uint64_t shift);

/* files_open_for() after loading the object. False for the kinds that have no ELF files. */
bool dso_open_for(pfa_dso *dso, enum file_need need, struct elf_file *file);

static inline bool dso_has_file_offsets(const pfa_dso *dso)
{
	return dso->operations->has_file_offsets;
}

/* Lends the symbol at a file offset, or NULL. Loads the names on first use. Only a JIT uses `time`. */
pfa_symbol *dso_find_symbol(pfa_dso *dso, uint64_t offset, uint64_t time);

/* Sets what dso_elf_address() gives. False if that is only the offset, because no segment holds it. */
bool dso_locate(pfa_dso *dso, uint64_t offset, uint64_t *elf_address);

/* These return their argument where the object has no segments to go by. */
uint64_t dso_file_offset(pfa_dso *dso, uint64_t elf_address);

ALWAYS_INLINE uint64_t dso_elf_address(pfa_dso *dso, uint64_t offset)
{
	uint64_t address;

	if (UNLIKELY(!layout_locate_code(&dso->layout, offset, &address)))
		dso_locate(dso, offset, &address);
	return address;
}

/* Its EM_* number, or EM_NONE if no file is at hand. */
uint16_t dso_machine(pfa_dso *dso);

/* Copies the code at an ELF address. Returns how much of it the object's file has. */
size_t dso_read_code(pfa_dso *dso, uint64_t elf_address, uint8_t *buffer, size_t size);

/* The same from an address in a symbol. A JIT reuses addresses, so its code can only be read in this way. */
size_t dso_read_symbol_code(const pfa_symbol *symbol, uint64_t elf_address, uint8_t *buffer, size_t size);

/* Hands over a descriptor of the file that ran. It is closed at once if the context has no room for it. */
void dso_keep_descriptor(pfa_dso *dso, int descriptor);

/* Tells a JIT object when the recording saw its first map being made. */
static inline void dso_set_first_map_time(pfa_dso *dso, uint64_t time)
{
	dso->files.mapping.time = time;
}

/* Tells a JIT object of the jitdump that its process mapped at `time`. */
void dso_add_jit_dump(pfa_dso *dso, const char *path, uint64_t time);

#endif
