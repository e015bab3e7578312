/* SPDX-License-Identifier: MIT */
/*
 * Stops itself many times and writes each state to "snapshots", its maps to "maps" and its vDSO to "vdso".
 * On x86 it stops after every instruction of work(). On AArch64, which has no trap flag, a timer stops it.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "snapshot.h"

#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __clang__
#define KEEP __attribute__((noinline))
#else
#define KEEP __attribute__((noipa))
#endif

enum { TIMED_SNAPSHOTS = 300, TRAP_FLAG = 0x100, LONGEST_CALL = 8, HAS_RESTORER = 0x04000000 };

static volatile long sink = 3;
static volatile sig_atomic_t taken, working;
static int output;
static const char *stack_top, *mode;
static struct snapshot snapshot;

static void save(const char *sp)
{
	snapshot.stack_size = (uint64_t)(stack_top - sp + 7) & ~(uint64_t)7;
	if (write(output, &snapshot, sizeof snapshot) < 0 || write(output, sp, (size_t)snapshot.stack_size) < 0)
		_exit(1);
	taken++;
}

#ifdef __aarch64__
static void on_stop(int number, siginfo_t *info, void *context)
{
	const mcontext_t *machine = &((ucontext_t *)context)->uc_mcontext;

	(void)number, (void)info;
	memcpy(snapshot.registers, machine->regs, sizeof machine->regs);
	snapshot.registers[31] = machine->sp;
	snapshot.registers[32] = machine->pc;
	if (working && taken < TIMED_SNAPSHOTS)
		save((const char *)machine->sp);
}

__asm__(".text\nnop\nbare_restorer: mov x8, #139\nsvc #0\n");
#else
static void on_stop(int number, siginfo_t *info, void *context)
{
#ifdef __x86_64__
	static const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP,
				    REG_RIP, 0,	      0,       0,	0,	 0,	  0,	   0,
				    REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
#else
	static const int order[] = {REG_EAX, REG_EBX, REG_ECX, REG_EDX, REG_ESI, REG_EDI, REG_EBP, REG_ESP, REG_EIP};
#endif
	static const uintptr_t *slots[SNAPSHOT_CALLS];
	greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
	uint64_t last_sp = snapshot.registers[7], last_pc = snapshot.registers[8];
	const uintptr_t *sp;

	(void)number, (void)info;
	memcpy(&sp, &registers[order[7]], sizeof sp);
	for (size_t i = 0; i < sizeof order / sizeof *order; i++)
		snapshot.registers[i] = (uintptr_t)registers[order[i]];
	while (snapshot.call_count > 0 && slots[snapshot.call_count - 1] < sp)
		snapshot.call_count--;
	if ((uintptr_t)(sp + 1) == last_sp && *sp - last_pc <= LONGEST_CALL && *sp != snapshot.registers[8]) {
		slots[snapshot.call_count] = sp;
		snapshot.return_addresses[snapshot.call_count++] = *sp;
	}
	if (working)
		save((const char *)sp);
	registers[REG_EFL] = working ? registers[REG_EFL] | TRAP_FLAG : registers[REG_EFL] & ~TRAP_FLAG;
}

#ifdef __x86_64__
__asm__(".text\nnop\nbare_restorer: mov $15, %rax\nsyscall\n");
#else
__asm__(".text\nbare_restorer: hlt\n");
#endif
#endif

void bare_restorer(void);

KEEP static long leaf(long value)
{
	return value * sink;
}

KEEP static long with_variable_frame(long count)
{
	volatile char *bytes = __builtin_alloca((size_t)count);

	bytes[0] = 1;
	return leaf(count) + bytes[0];
}

KEEP static long with_aligned_frame(long count)
{
	_Alignas(64) volatile long aligned[2] = {count, count};

	return with_variable_frame(aligned[0]) + aligned[1];
}

KEEP static long with_many_registers(long a, long b, long c)
{
	long d = leaf(a), e = leaf(b), f = leaf(c);

	if (d == 0)
		return 1;
	return with_aligned_frame(a) + a * d + b * e + c * f;
}

KEEP static void work(void)
{
	struct timespec now;

	sink += with_many_registers(sink & 7, sink, 5) & 1;
	sink += (long)strlen(mode);
	if (strcmp(mode, "clock") == 0)
		clock_gettime(CLOCK_MONOTONIC, &now);
	sink |= 1;
}

KEEP static void watched(void)
{
	struct sigaction action = {.sa_sigaction = on_stop, .sa_flags = SA_SIGINFO};

#ifdef __aarch64__
	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){{0, 500}, {0, 500}}, NULL);
	for (working = 1; taken < TIMED_SNAPSHOTS;)
		work();
#else
	sigaction(SIGTRAP, &action, NULL);
	working = 1;
	__asm__ volatile("int3" ::: "memory");
	work();
#endif
	working = 0;
}

KEEP static void handler(int number)
{
	watched();
	sink += number;
}

KEEP static void interrupted(void)
{
	/* As the kernel has it. */
	struct {
		void (*handler)(int);
		unsigned long flags;
		void (*restorer)(void);
		uint64_t mask;
	} bare = {handler, HAS_RESTORER, bare_restorer, 0};

	if (strcmp(mode, "bare-signal") == 0)
		syscall(SYS_rt_sigaction, SIGUSR1, &bare, NULL, sizeof bare.mask);
	else
		sigaction(SIGUSR1,
			  &(struct sigaction){.sa_handler = handler,
					      .sa_flags = strcmp(mode, "info-signal") == 0 ? SA_SIGINFO : 0},
			  NULL);
	raise(SIGUSR1);
	sink++;
}

static int create(const char *name)
{
	return open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);
}

int main(int argc, char **argv)
{
	static char text[64 * 1024];
	int maps = open("/proc/self/maps", O_RDONLY), copy = create("maps");
	unsigned long vdso_address = getauxval(AT_SYSINFO_EHDR);
	const ElfW(Ehdr) * vdso;

	for (ssize_t size; (size = read(maps, text, sizeof text)) > 0;)
		sink += write(copy, text, (size_t)size);
	memcpy(&vdso, &vdso_address, sizeof vdso);
	if (vdso)
		sink += write(create("vdso"), vdso, (size_t)vdso->e_shoff + vdso->e_shnum * sizeof(ElfW(Shdr)));
	output = create("snapshots");
	stack_top = (const char *)argv;
	mode = argv[argc - 1];
	if (strstr(mode, "signal"))
		interrupted();
	else
		watched();
	return taken == 0;
}
