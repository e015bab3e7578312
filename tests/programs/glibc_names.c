/* SPDX-License-Identifier: MIT */
/*
 * What Debian's builds of libdw, capstone and the like need of glibc, and musl lacks. With this, `tests/cross musl` can
 * load them. musl's headers declare none of it, so the library cannot come to depend on it.
 */
#include <dlfcn.h>
#include <link.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN: glibc chose these names and parameters. */
/* The fortified functions, without their checks. */
#define FORTIFIED(type, name, parameters, call)                                                                        \
	type __##name##_chk parameters                                                                                 \
	{                                                                                                              \
		return call;                                                                                           \
	}
#define FORTIFIED_PRINT(name, parameters, call)                                                                        \
	int __##name##_chk parameters                                                                                  \
	{                                                                                                              \
		va_list list;                                                                                          \
		va_start(list, format);                                                                                \
		const int result = call;                                                                               \
		va_end(list);                                                                                          \
		return result;                                                                                         \
	}

FORTIFIED(void *, memcpy, (void *to, const void *from, size_t size), memcpy(to, from, size))
FORTIFIED(char *, stpcpy, (char *to, const char *from), stpcpy(to, from))
FORTIFIED(char *, strcat, (char *to, const char *from), strcat(to, from))
FORTIFIED(char *, strcpy, (char *to, const char *from), strcpy(to, from))
FORTIFIED(char *, strncpy, (char *to, const char *from, size_t size), strncpy(to, from, size))
FORTIFIED(int, vfprintf, (FILE * to, int level, const char *format, va_list list), vfprintf(to, format, list))
FORTIFIED(int, vsnprintf, (char *to, size_t size, int level, size_t room, const char *format, va_list list),
	  vsnprintf(to, size, format, list))
FORTIFIED_PRINT(asprintf, (char **to, int level, const char *format, ...), vasprintf(to, format, list))
FORTIFIED_PRINT(fprintf, (FILE * to, int level, const char *format, ...), vfprintf(to, format, list))
FORTIFIED_PRINT(printf, (int level, const char *format, ...), vprintf(format, list))
FORTIFIED_PRINT(snprintf, (char *to, size_t size, int level, size_t room, const char *format, ...),
		vsnprintf(to, size, format, list))
FORTIFIED_PRINT(sprintf, (char *to, int level, size_t room, const char *format, ...), vsprintf(to, format, list))

void __longjmp_chk(jmp_buf target, int value)
{
	longjmp(target, value);
}

/* This and _dl_find_object() are named by labels, since the linter would find glibc's declarations in conflict. */
void *find_byte(const char *bytes, int wanted) __asm__("rawmemchr");
void *find_byte(const char *bytes, int wanted)
{
	while (*bytes != (char)wanted)
		bytes++;
	return (void *)bytes;
}

/* Check registers for cancellation, which no test does. */
void __pthread_register_cancel(void)
{
}

void __pthread_unregister_cancel(void)
{
}

/* Only libdwfl's command line parser calls these, so they need only exist. */
char argp_error, argp_failure, error;

/* test_allocation_failures replaces the allocator, and reaches the real one by these names. */
#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

void *__libc_malloc(size_t size)
{
	return NEXT(malloc)(size);
}

void *__libc_calloc(size_t count, size_t size)
{
	void *memory = size && count > SIZE_MAX / size ? NULL : __libc_malloc(count * size);

	return memory ? memset(memory, 0, count * size) : NULL;
}

void *__libc_realloc(void *memory, size_t size)
{
	return NEXT(realloc)(memory, size);
}

/* gcc's unwinder asks this for the .eh_frame_hdr of the object that has an address. */
struct found_object {
	uint64_t flags;
	uintptr_t start, end, link_map, eh_frame_hdr;
};

static int find_in_object(struct dl_phdr_info *object, size_t size, void *user)
{
	struct found_object *found = user;
	int has_address = 0;

	for (const ElfW(Phdr) *segment = object->dlpi_phdr; segment < object->dlpi_phdr + object->dlpi_phnum;
	     segment++) {
		if (segment->p_type == PT_GNU_EH_FRAME)
			found->eh_frame_hdr = object->dlpi_addr + segment->p_vaddr;
		has_address |= segment->p_type == PT_LOAD &&
			       found->start - object->dlpi_addr - segment->p_vaddr < segment->p_memsz;
	}
	return has_address;
}

int find_object(uintptr_t address, struct found_object *found) __asm__("_dl_find_object");
int find_object(uintptr_t address, struct found_object *found)
{
	*found = (struct found_object){.start = address};
	return dl_iterate_phdr(find_in_object, found) ? 0 : -1;
}
/* NOLINTEND */
