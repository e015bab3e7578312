/* SPDX-License-Identifier: MIT */
#include "files/replacement.h"

#include "base/file_times.h"

#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>

/* An overlay puts the number of its layer into the high bits. */
static bool same_inode_number(const struct mapping *mapping, const struct stat *status)
{
	return (uint32_t)mapping->inode == (uint32_t)status->st_ino;
}

static bool same_device(const struct mapping *mapping, const struct stat *status)
{
	return mapping->major == major(status->st_dev) && mapping->minor == minor(status->st_dev);
}

/* A new file often gets the inode number of the one just deleted, but not its generation. */
static bool same_inode(const struct mapping *mapping, int descriptor, const struct stat *status)
{
	union {
		long declared;
		uint32_t written;
	} generation = {0};

	return same_inode_number(mapping, status) &&
	       (mapping->generation == 0 || control_file(descriptor, FS_IOC_GETVERSION, (uintptr_t)&generation) != 0 ||
		generation.written == 0 || generation.written == (uint32_t)mapping->generation);
}

bool is_mapped_file(const struct object_files *files, const struct input *input)
{
	struct stat status;

	return files->mapping.inode != 0 && fstat(input->descriptor, &status) == 0 &&
	       same_inode(&files->mapping, input->descriptor, &status);
}

/* A file that was mapped cannot be younger than the recording, whose date must then have been set back. */
static bool is_written_after(const struct origin *origin, int descriptor, const struct stat *status)
{
	return !origin->live && origin->finished != 0 && nanoseconds_of(status->st_mtim) > origin->finished &&
	       file_times_of(descriptor).created <= origin->finished;
}

static bool can_compare_inodes(const struct object_files *files)
{
	return !files->mapping.has_build_id && files->mapping.inode != 0 && !files->context->options.symfs &&
	       origin_matches_this_machine(files->origin);
}

bool listed_id_is_doubtful(const struct object_files *files, const struct input *input)
{
	struct stat status;

	if (!can_compare_inodes(files) || !origin_is_this_boot(files->origin) ||
	    fstat(input->descriptor, &status) != 0 || same_inode(&files->mapping, input->descriptor, &status))
		return false;

	const uint64_t birth = file_times_of(input->descriptor).created;

	/* perf cannot have read the build id from a file that was made after the recording. */
	return birth != 0 && (files->origin->finished == 0 || birth <= files->origin->finished);
}

const char *sign_of_replacement(const struct object_files *files, const struct input *input)
{
	const struct origin *origin = files->origin;
	const struct mapping *mapping = &files->mapping;
	struct stat status;

	if (!can_compare_inodes(files) || fstat(input->descriptor, &status) != 0)
		return NULL;

	bool has_id = files->build_id->size > 0;
	uint64_t changed = nanoseconds_of(status.st_ctim);

	if (same_inode(mapping, input->descriptor, &status)) {
		if (mapping->overwritten)
			return "it was overwritten after it was mapped";
		if (!has_id && is_written_after(origin, input->descriptor, &status))
			return "it was written to after the recording, which has no build id for it";
		return NULL;
	}
	/*
	 * perf reads the build ids that it lists when it finishes, so they are those of the replacements. It links them
	 * into its cache then, which counts as a change too.
	 */
	if (origin_is_while_recording(origin, changed) ||
	    origin_is_while_recording(origin, file_times_of(input->descriptor).created))
		return "it was replaced during the recording, or what ran was under another root";
	if (!has_id && (same_device(mapping, &status) || origin_is_this_boot(files->origin)))
		return "it has another inode than the file that was mapped, and no build id was recorded";
	return NULL;
}
