/* SPDX-License-Identifier: MIT */
#include "object/kernel.h"

#include "base/text.h"
#include "files/open.h"
#include "files/search.h"
#include "object/elf_object.h"
#include "object/preload.h"
#include "object/symbol.h"
#include "symtab/kallsyms.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { PAGE = 4096 };

/* A kallsyms file that was read. Modules without files of their own borrow their names from it. */
struct kernel_list {
	struct kallsyms names;
	struct candidate *candidate;
};

static bool is_relocatable(const struct kernel *kernel)
{
	return (kernel->text_address != 0 || kernel->is_standalone) && *kernel->reference_symbol;
}

/* What perf counts offsets from. */
static const struct symbol_entry *start_of_text(const struct symbol_table *table)
{
	const struct symbol_entry *entry = symbol_table_named(table, "_text");

	return entry ? entry : symbol_table_named(table, "_stext");
}

/* Where a table has the symbol that offsets count from. False, with the candidate refused, if it lacks it. */
static bool find_reference(pfa_dso *dso, const struct symbol_table *table, struct candidate *candidate,
			   uint64_t *address)
{
	const struct kernel *kernel = dso->kernel;

	*address = kernel->text_address;
	if (!is_relocatable(kernel))
		return true;

	const struct symbol_entry *entry =
		kernel->is_standalone ? start_of_text(table) : symbol_table_named(table, kernel->reference_symbol);

	if (entry)
		*address = entry->address;
	else
		candidate_refuse(&dso->files, candidate, PFA_REASON_DAMAGED, "it lacks %s, which places it",
				 kernel->reference_symbol);
	return entry != NULL;
}

static void load_vmlinux(pfa_dso *dso)
{
	struct elf_names names = {0};
	struct elf_file file;

	/* Only the caller can know that a kernel which hides its address was not moved. */
	if ((dso->kernel->text_address == 0 && !dso->kernel->is_standalone && !dso->context->options.vmlinux) ||
	    !dso_open_for(dso, NEED_SYMBOLS, &file))
		return;
	if (elf_object_add_symbols(dso, &names, &file, SHT_SYMTAB) > 0 &&
	    find_reference(dso, &names.table, file.candidate, &dso->layout.bias))
		elf_object_keep_names(dso, &names);
	elf_names_exit(&names);
	files_close(&dso->files, &file);
	if (dso->elf_names && dso_open_for(dso, NEED_CODE, &file)) {
		layout_read(&file, &dso->layout);
		files_close(&dso->files, &file);
	}
}

static void free_list(struct kernel_list *list)
{
	if (list)
		kallsyms_exit(&list->names);
	free(list);
}

/* False, with the list's candidate refused, if it has no usable symbols. */
static bool fill_list(pfa_dso *dso, struct kernel_list *list)
{
	struct load_outcome outcome = {0};
	struct input input;

	if (!candidate_open(&dso->files, list->candidate, &input))
		return false;

	const enum pfa_reason reason = preloads_take_kallsyms(dso->preloads, list->candidate, &list->names)
					       ? PFA_REASON_NONE
					       : kallsyms_read(&outcome, &input, &list->names);

	input_close(&input);
	candidate_report(&dso->files, list->candidate, &outcome);
	candidate_release(&dso->files, list->candidate);
	if (reason != PFA_REASON_NONE)
		candidate_refuse(&dso->files, list->candidate, reason, "%s",
				 reason == PFA_REASON_RESTRICTED ? "its addresses are hidden (see kernel.kptr_restrict)"
								 : "it is not a list of kernel symbols");
	return reason == PFA_REASON_NONE;
}

static struct kernel_list *read_list(pfa_dso *dso, struct candidate *candidate)
{
	struct kernel_list *list = candidate && !candidate->examined ? allocate(dso->context, sizeof *list) : NULL;
	uint64_t reference;

	if (!list)
		return NULL;
	candidate->examined = true;
	list->candidate = candidate;
	if (fill_list(dso, list) && find_reference(dso, &list->names.symbols, candidate, &reference))
		return list;
	free_list(list);
	return NULL;
}

/* A list that the caller supplies, or that was saved when the recording was made. */
static struct kernel_list *saved_list(pfa_dso *dso)
{
	const pfa_context *context = dso->context;
	const char *const paths[] = {context->options.kallsyms, dso->files.origin->kallsyms};
	struct kernel *kernel = dso->kernel;

	if (kernel->saved_list_sought)
		return kernel->saved_list;
	kernel->saved_list_sought = true;

	struct kernel_list *list =
		read_list(dso, candidate_from_finder(&dso->files, PFA_FILE_KALLSYMS, dso->path, &dso->build_id));

	for (size_t i = 0; !list && i < LENGTH_OF(paths); i++)
		list = paths[i] ? read_list(dso, candidate_at(&dso->files, "%s", paths[i])) : NULL;
	if (!list && origin_has_other_root(context))
		list = read_list(dso, candidate_at(&dso->files, "%s/proc/kallsyms", context->options.symfs));
	/* The cache keeps the list of the boot that first filled it. */
	if (!list && is_relocatable(kernel))
		list = read_list(dso, candidate_in_cache(&dso->files, &dso->build_id, "kallsyms"));
	return kernel->saved_list = list;
}

/* Refuses the candidate unless the running kernel can be the recorded one. */
static bool may_be_running_kernel(pfa_dso *dso, struct candidate *candidate, const struct build_id *running)
{
	char running_text[BUILD_ID_TEXT_SIZE], recorded_text[BUILD_ID_TEXT_SIZE];
	bool comparable = running->size > 0 && dso->build_id.size > 0;

	if (comparable && !build_id_matches(running, &dso->build_id)) {
		candidate_refuse(&dso->files, candidate, PFA_REASON_OTHER_BUILD,
				 "the running kernel's build id is %s, not %s", build_id_text(running, running_text),
				 build_id_text(&dso->build_id, recorded_text));
	} else if (!comparable && !origin_matches_this_machine(dso->files.origin)) {
		candidate_refuse(&dso->files, candidate, PFA_REASON_OTHER_BUILD,
				 "the recording is of another host or kernel release");
	} else if (!is_relocatable(dso->kernel) && !origin_is_this_boot(dso->files.origin)) {
		candidate_refuse(&dso->files, candidate, PFA_REASON_RESTRICTED,
				 "the recording lacks the kernel's address, and is not known to be from this boot");
	} else {
		return true;
	}
	return false;
}

static struct kernel_list *running_list(pfa_dso *dso)
{
	struct kernel *kernel = dso->kernel;
	uint64_t reference;

	if (kernel->running_list_sought)
		return kernel->running_list;
	kernel->running_list_sought = true;

	struct candidate *candidate = candidate_at(&dso->files, "/proc/kallsyms");

	if (!candidate)
		return NULL;

	struct build_id running = running_build_id("/sys/kernel/notes");
	struct kernel_list *list = may_be_running_kernel(dso, candidate, &running) ? read_list(dso, candidate) : NULL;

	if (!list || dso->files.origin->live || kernel->is_standalone ||
	    (kernel->build_id_recorded && running.size > 0))
		return kernel->running_list = list;
	if (find_reference(dso, &list->names.symbols, candidate, &reference) && reference != kernel->text_address) {
		candidate_refuse(&dso->files, candidate, PFA_REASON_OTHER_BUILD,
				 "the running kernel is at 0x%" PRIx64 ", not 0x%" PRIx64
				 ", and no build id was recorded",
				 reference, kernel->text_address);
		free_list(list);
		return NULL;
	}
	context_warn(dso->context, PFA_WARNING_UNVERIFIED,
		     "no build id identifies the recorded kernel; the running one's names are used, as nothing "
		     "recorded differs");
	return kernel->running_list = list;
}

bool kernel_is_running(pfa_dso *main_image)
{
	dso_load(main_image);
	return running_list(main_image) != NULL;
}

static void use_list(pfa_dso *dso, const struct kernel_list *list, const struct symbol_table *table, uint64_t shift)
{
	list->candidate->public.uses |= PFA_USE_SYMBOLS;
	dso_use_names(dso, table, shift);
	dso->reason = PFA_REASON_NO_SYMBOL;
}

/* `perf record --kcore` saves the kernel's text beside its list, at the addresses that it had. */
static void use_saved_text(pfa_dso *dso)
{
	const char *list_path = dso->files.origin->kallsyms;
	struct candidate *core =
		list_path ? candidate_at(&dso->files, "%.*skcore", (int)(base_name(list_path) - list_path), list_path)
			  : NULL;
	struct elf_file file;

	if (core && candidate_open_elf(&dso->files, core, &file)) {
		layout_read(&file, &dso->layout);
		files_close(&dso->files, &file);
		files_end_search(&dso->files, core);
	}
}

static void use_main_list(pfa_dso *dso)
{
	struct kernel_list *list = saved_list(dso);
	uint64_t reference;

	if (!list && !dso->elf_names)
		list = running_list(dso);
	if (list && find_reference(dso, &list->names.symbols, list->candidate, &reference)) {
		if (dso->kernel->is_standalone && !dso->elf_names)
			dso->layout.bias = reference;
		use_list(dso, list, &list->names.symbols, dso->layout.bias - reference);
		dso->kernel->list = list;
		dso->layout.known = true;
	}
}

/* The caller should hear that a file which it named was passed over, even though another gave names. */
static void warn_if_refused(pfa_dso *dso, const char *path)
{
	for (size_t i = 0; path && i < dso->files.candidates.count; i++) {
		if (strcmp(dso->files.candidates.items[i]->public.path, path) == 0 &&
		    dso->files.candidates.items[i]->public.reason != PFA_REASON_NONE)
			candidate_warn(&dso->files, dso->files.candidates.items[i]);
	}
}

void kernel_load(pfa_dso *dso)
{
	const pfa_context_options *options = &dso->context->options;

	if (dso->files.standalone) {
		dso->kernel->is_standalone = true;
		dso->kernel->reference_symbol = "_text";
	}
	dso->kernel->build_id_recorded = dso->build_id.size > 0;
	if (!dso->layout.known)
		dso->layout.bias = dso->kernel->text_address;
	load_vmlinux(dso);
	if (dso->elf_names) {
		dso->reason = PFA_REASON_NO_SYMBOL;
		dso->layout.known = true;
	} else {
		/* An image that cannot be placed would give the code and lines of other addresses. */
		files_end_search(&dso->files, NULL);
		use_saved_text(dso);
	}
	if (!dso->elf_names || (options->kallsyms && !options->vmlinux))
		use_main_list(dso);
	if (dso->reason == PFA_REASON_NO_SYMBOL) {
		warn_if_refused(dso, options->vmlinux);
		warn_if_refused(dso, options->kallsyms);
	}
}

void kernel_recognise(pfa_dso *dso)
{
	const struct symbol_table *table = dso->kind == PFA_DSO_FILE && !dso->go ? dso->elf_names : NULL;

	if (!table || !(starts_with(dso->name, "vmlinux") || symbol_table_named(table, "linux_banner")))
		return;

	const struct symbol_entry *start = start_of_text(table);

	if (start && dso_set_kind(dso, PFA_DSO_KERNEL)) {
		dso->layout.bias = start->address;
		dso->layout.code = (struct segment){0};
		dso->layout.known = true;
	}
}

static bool use_listed_module(pfa_dso *dso, struct kernel_list *list)
{
	const struct listed_module *module = list ? kallsyms_module(&list->names, dso->name) : NULL;

	if (!module || module->symbols.range_count == 0)
		return false;

	/* In a list of another boot, the module's text starts on the page of its first function. */
	uint64_t first = module->symbols.starts[0];
	bool in_place = first >= dso->files.mapping.start && first < dso->files.mapping.end &&
			(origin_is_this_boot(dso->files.origin) || first - dso->files.mapping.start < PAGE);
	struct candidate *noted = candidate_at(&dso->files, "%s", list->candidate->public.path);

	use_list(dso, list, &module->symbols, -(in_place ? dso->files.mapping.start : first - first % PAGE));
	if (noted)
		noted->public.uses |= PFA_USE_SYMBOLS;
	return true;
}

static bool is_other_module_loaded(pfa_dso *dso)
{
	char path[PATH_MAX];

	if (dso->build_id.size == 0 || (dso->context->options.flags & PFA_CONTEXT_FINDER_ONLY))
		return false;
	snprintf(path, sizeof path, "/sys/module/%.*s/notes/.note.gnu.build-id", (int)strcspn(dso->name + 1, "]/"),
		 dso->name + 1);

	struct build_id loaded = running_build_id(path);

	return loaded.size > 0 && !build_id_matches(&loaded, &dso->build_id);
}

void module_load(pfa_dso *dso)
{
	pfa_dso *main_image = dso->files.kernel;

	elf_object_load(dso);
	if (dso->reason == PFA_REASON_NO_SYMBOL || !main_image)
		return;
	dso_load(main_image);
	if (use_listed_module(dso, saved_list(main_image)) ||
	    (!is_other_module_loaded(dso) && use_listed_module(dso, running_list(main_image))))
		return;
	if (main_image->reason == PFA_REASON_RESTRICTED)
		dso->reason = PFA_REASON_RESTRICTED;
}

/* A recording that lacks the kernel's address lacks the maps of modules too, so their code falls to the main image. */
pfa_symbol *kernel_find_module_symbol(pfa_dso *dso, uint64_t elf_address, uint64_t time)
{
	const struct kernel_list *list = dso->kernel->list;
	size_t position = 0;

	(void)time;
	if (!list || dso->kernel->text_address != 0)
		return NULL;
	for (const struct listed_module *module; (module = table_next(&list->names.modules, &position));) {
		const struct symbol_entry *entry = symbol_table_find(&module->symbols, elf_address);

		if (entry)
			return symbol_intern(dso, entry->address, entry->size, entry->name);
	}
	return NULL;
}

/* Names a module "[name]" after a path such as "/lib/modules/.../name.ko.xz". */
bool module_init(pfa_dso *dso)
{
	const char *file = base_name(dso->path), *suffix = strstr(file, ".ko");

	if (dso->path[0] == '[')
		file = dso->path + 1;

	size_t length = dso->path[0] == '[' || !suffix ? strcspn(file, "]") : (size_t)(suffix - file);
	char *name = arena_allocate(dso->context, &dso->arena, length + sizeof "[]");

	if (!name)
		return false;
	name[0] = '[';
	memcpy(name + 1, file, length);
	name[length + 1] = ']';
	for (char *dash = name; (dash = strchr(dash, '-'));)
		*dash = '_';
	dso->name = name;
	return true;
}

bool kernel_init(pfa_dso *dso)
{
	dso->kernel = arena_allocate(dso->context, &dso->arena, sizeof *dso->kernel);
	if (dso->kernel)
		dso->kernel->reference_symbol = "";
	return dso->kernel != NULL;
}

void kernel_exit(pfa_dso *dso)
{
	if (!dso->kernel)
		return;
	free_list(dso->kernel->saved_list);
	free_list(dso->kernel->running_list);
}
