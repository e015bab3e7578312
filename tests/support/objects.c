/* SPDX-License-Identifier: MIT */
#include "support/objects.h"

#include "files/candidate.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

const char *build_program(const char *name, const char *flags)
{
	write_text("program.c", "static __attribute__((noinline)) int hidden(int n) { return n * 3; }\n"
				"int work(int n) { return hidden(n) + 1; }\n"
				"int main(int count, char **words) { (void)words; return work(count); }\n");
	shell("gcc -g -rdynamic -Wl,--build-id %s program.c -o '%s'", flags, name);
	return scratch_path(name);
}

uint64_t address_in_file(const char *path, const char *symbol)
{
	return strtoull(shell("nm '%s' | grep ' %s$'", path, symbol), NULL, 16);
}

uint64_t offset_in_file(const char *path, const char *symbol)
{
	return strtoull(shell("objdump -F --disassemble=%s '%s' | grep -m1 '<%s> (File' | sed 's/.*: 0x//'", symbol,
			      path, symbol),
			NULL, 16);
}

static const char *build_id_digits(const char *path)
{
	return shell("readelf -n '%s' | sed -n 's/.*Build ID: //p' | tr -d '\\n'", path);
}

struct build_id build_id_of_file(const char *path)
{
	struct build_id id = {0};

	for (const char *digits = build_id_digits(path); *digits; digits += 2)
		id.bytes[id.size++] = (uint8_t)strtoul(format("%.2s", digits), NULL, 16);
	return id;
}

const char *build_id_path(const char *path)
{
	const char *digits = build_id_digits(path);

	return format("%.2s/%s", digits, digits + 2);
}

pfa_context *new_context(pfa_context_options options)
{
	pfa_context *context;

	options.size = sizeof options;
	assert_ok(pfa_context_new(&options, &context, &error));
	return context;
}

pfa_dso *open_object(const char *path, pfa_context_options options)
{
	pfa_context *context = new_context(options);
	pfa_dso *dso;

	assert_ok(pfa_dso_open(context, path, NULL, 0, &dso, &error));
	pfa_context_put(context);
	return dso;
}

const char *name_at_address(pfa_dso *dso, uint64_t elf_address)
{
	size_t count;

	assert_ok(pfa_dso_resolve(dso, &elf_address, 1, PFA_RESOLVE_ELF_ADDRESSES, &count, &error));

	const pfa_symbol *symbol = pfa_dso_frame(dso, 0)->symbol;

	return symbol ? pfa_symbol_name(symbol) : "";
}

const char *name_at_offset(pfa_dso *dso, uint64_t offset, uint64_t time)
{
	const pfa_symbol *symbol = place_symbol(place_intern(dso, offset, time));

	return symbol ? pfa_symbol_name(symbol) : "";
}

const pfa_candidate *candidate_with(const pfa_dso *dso, const char *part)
{
	for (size_t i = 0; i < pfa_dso_candidate_count(dso); i++) {
		if (strstr(pfa_dso_candidate(dso, i)->path, part))
			return pfa_dso_candidate(dso, i);
	}
	ck_abort_msg("no candidate has %s in its path", part);
	return NULL;
}

uint64_t wall_clock(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return nanoseconds_of(now);
}

struct recorded recorded_here(pfa_context_options options)
{
	pfa_context *context = new_context(options);
	struct utsname machine;

	ck_assert_int_eq(uname(&machine), 0);

	struct dso_table *table = dso_table_new(context);
	struct origin *origin = dso_table_origin(table);

	origin->is_recording = true;
	origin->hostname = copy_string(context, machine.nodename);
	origin->release = copy_string(context, machine.release);
	origin->started = origin->finished = wall_clock();
	return (struct recorded){context, table, origin};
}

void recorded_exit(struct recorded *recorded)
{
	dso_table_put(recorded->table);
	ck_assert_uint_eq(recorded->context->open_descriptors, 0);
	pfa_context_put(recorded->context);
}

void recorded_set_host(const struct recorded *recorded, const char *hostname)
{
	free(recorded->origin->hostname);
	recorded->origin->hostname = copy_string(recorded->context, hostname);
}

struct mapped_file mapping_of(const char *path)
{
	int descriptor = open(path, O_RDONLY | O_CLOEXEC);
	struct stat status;
	uint32_t generation[2] = {0}; /* The request is declared with a long, and the kernel writes an int. */

	ck_assert_int_eq(fstat(descriptor, &status), 0);
	/* qemu swaps the bytes of a long. */
	if (!is_emulated() || __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
		(void)control_file(descriptor, FS_IOC_GETVERSION, (uintptr_t)generation);
	close(descriptor);
	return (struct mapped_file){.path = path,
				    .major = major(status.st_dev),
				    .minor = minor(status.st_dev),
				    .inode = status.st_ino,
				    .generation = generation[0],
				    .pid = -1};
}

pfa_dso *recorded_file(const struct recorded *recorded, struct mapped_file file)
{
	return dso_table_file(recorded->table, &file, NULL);
}
