/* SPDX-License-Identifier: MIT */
#ifndef PFA_OBJECT_DSO_TABLE_H
#define PFA_OBJECT_DSO_TABLE_H

#include "object/dso.h"
#include "object/place.h"

/*
 * The objects of a session or of a merged histogram. It holds a reference to each and lends them; NULL means that
 * memory ran out. Its owner keeps the context alive.
 */
struct dso_table;

/* A file as a map record identifies it. What the record lacks is 0. */
struct mapped_file {
	const char *path;
	struct build_id build_id;
	uint32_t major, minor;
	uint64_t inode, generation;
	uint64_t start, end;
	uint64_t offset;
	uint64_t time;
	int32_t pid;
	bool executable, made_by_tool;
};

struct dso_table *dso_table_new(pfa_context *context);
struct dso_table *dso_table_get(struct dso_table *table);
void dso_table_put(struct dso_table *table);
size_t dso_table_count(const struct dso_table *table);
/* Lends what its objects know of the recorded machine, for the session to fill in. */
struct origin *dso_table_origin(const struct dso_table *table);

/* A hint that lets a worker read the kernel's names before the first sample comes. */
void dso_table_expect_kernel_names(struct dso_table *table);

/* A hint that lets workers read unwind tables. */
void dso_table_expect_unwinding(struct dso_table *table);

/* A hint that lets workers read the debug information of objects as soon as those are hit. */
void dso_table_expect_lines(struct dso_table *table);

/* Drops the objects that only the table holds. */
void dso_table_sweep(struct dso_table *table);

/* A build id that the recording lists for a path, before or after the path is mapped. */
void dso_table_list_build_id(struct dso_table *table, const char *path, const struct build_id *id);

/* Reads the symbols that the recording itself carries, for the objects that are made from now on. */
void dso_table_learn_names(struct dso_table *table, const pfa_environment *environment);

/* A program, a library or "[vdso]". `is_new` tells whether this call made it. */
pfa_dso *dso_table_file(struct dso_table *table, const struct mapped_file *file, bool *is_new);
/* Memory without a file or names, such as "[heap]" or "[vsyscall]". */
pfa_dso *dso_table_memory(struct dso_table *table, const char *name);
/* A new object for the generated code of one process image. Its offsets are run-time addresses. */
pfa_dso *dso_table_jit(struct dso_table *table, int32_t pid);

/*
 * The main image, whose offsets are run-time addresses less `text_address`, which is where `reference_symbol`
 * ("_text", "_stext" or "") was. A `text_address` of 0 means that the kernel hid it.
 */
pfa_dso *dso_table_kernel(struct dso_table *table, const char *reference_symbol, uint64_t text_address,
			  const struct build_id *build_id);
/* A module, whose offsets count from file->start. */
pfa_dso *dso_table_module(struct dso_table *table, const struct mapped_file *file);
/* A BPF program or the like, which is one symbol from offset 0 on. */
pfa_dso *dso_table_kernel_code(struct dso_table *table, const char *name, uint64_t size);

/* The object that matches one of another context, or a new one with its identity and nothing else. */
pfa_dso *dso_table_counterpart(struct dso_table *table, const pfa_dso *foreign);

/*
 * This table's counterpart of something from another context, which keeps no reference to it. Objects match by
 * build id, else by kind and path. Names and, with `with_lines`, lines and inlined calls are copied, not looked up
 * again.
 */
pfa_dso *dso_table_adopt(struct dso_table *table, pfa_dso *foreign);
pfa_symbol *dso_table_adopt_symbol(struct dso_table *table, const pfa_symbol *foreign);
struct place *dso_table_adopt_place(struct dso_table *table, struct place *foreign, bool with_lines);

#endif
