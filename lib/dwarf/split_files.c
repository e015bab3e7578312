/* SPDX-License-Identifier: MIT */
#include "dwarf/split_files.h"

#include "base/text.h"

#include <elfutils/libdwfl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

#define FIRST_RELEASE_WITH_PACKAGES "0.191"
#define RELEASE_WITH_SINGLE_FILES "0.196"

/* The release that runs can be later than the one that the library was built with. */
static bool libdw_reads_packages(void)
{
	return strverscmp(dwfl_version(NULL), FIRST_RELEASE_WITH_PACKAGES) >= 0;
}

/* Adds the size of the file if there is one. */
static bool is_regular_or_absent(const char *path, uint64_t *size)
{
	struct stat status;

	if (stat(path, &status) != 0)
		return true;
	*size += (uint64_t)status.st_size;
	return S_ISREG(status.st_mode);
}

void split_files_init(struct split_files *files, struct elf_file *skeletons)
{
	pfa_context *context = &skeletons->outcome.context;
	char link[32], path[PATH_MAX];

	*files = (struct split_files){0};
	snprintf(link, sizeof link, "/proc/self/fd/%d", skeletons->input.descriptor);
	if (skeletons->input.bytes || !realpath(link, path))
		return;
	files->folder = copy_substring(context, path, (size_t)(base_name(path) - path));
	files->package_path = format_string(context, "%s.dwp", path);
	if (files->package_path)
		files->package_is_irregular = !is_regular_or_absent(files->package_path, &files->package_size);
}

void split_files_exit(struct split_files *files)
{
	free(files->folder);
	free(files->package_path);
}

static bool check_unit_in(const char *base, const char *folder, const char *name, uint64_t *size)
{
	char path[PATH_MAX];

	if (name[0] == '/')
		base = folder = "";
	else if (folder[0] == '/')
		base = "";
	return !base || (snprintf(path, sizeof path, "%s%s/%s", base, folder, name) < (int)sizeof path &&
			 is_regular_or_absent(path, size));
}

struct split_unit_file split_files_find_unit(const struct split_files *files, const char *unit_folder, const char *name)
{
	struct split_unit_file dwo = {0};

	dwo.may_be_opened = !(files->package_is_irregular && libdw_reads_packages()) &&
			    check_unit_in(files->folder, "", name, &dwo.size) &&
			    check_unit_in(files->folder, unit_folder ? unit_folder : "", name, &dwo.size);
	return dwo;
}

void split_files_explain(const struct split_files *files, const char *name, struct split_unit_file dwo,
			 struct load_outcome *outcome)
{
	const bool has_package = files->package_size > 0 || files->package_is_irregular;

	if (has_package && !libdw_reads_packages())
		outcome_add_trouble(outcome, PFA_REASON_NONE,
				    "inlined calls are missing, as %s needs libdw " FIRST_RELEASE_WITH_PACKAGES
				    ", and this is %s",
				    path_for_message(files->package_path), dwfl_version(NULL));
	else if (has_package)
		outcome_add_trouble(outcome, PFA_REASON_NONE,
				    "inlined calls are missing, as %s is of another build or unusable",
				    path_for_message(files->package_path));
	else if (ends_with(name, ".o") && dwo.size > 0 && strverscmp(dwfl_version(NULL), RELEASE_WITH_SINGLE_FILES) < 0)
		outcome_add_trouble(
			outcome, PFA_REASON_NONE,
			"inlined calls are missing, as this libdw cannot read what -gsplit-dwarf=single leaves in %s; "
			"use -gsplit-dwarf=split, or libdw " RELEASE_WITH_SINGLE_FILES,
			path_for_message(name));
	else
		outcome_add_trouble(outcome, PFA_REASON_NONE, "inlined calls are missing, as %s is absent or unusable",
				    path_for_message(name));
}
