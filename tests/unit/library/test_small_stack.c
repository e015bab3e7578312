/* SPDX-License-Identifier: MIT */
/* The library must fit on the stack of a small thread, whatever the input. */
#include "support/analysis.h"
#include "support/sessions.h"
#include "support/specimen.h"
#include "symtab/demangle.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#ifdef __s390x__
enum { STATED_STACK = 192 * 1024 };
#else
enum { STATED_STACK = 64 * 1024 };
#endif
enum { AMPLE_STACK = 4 * 1024 * 1024, PAINT = 0xa5 };

struct task {
	void (*run)(void);
	uintptr_t top;
};

static void *run_task(void *argument)
{
	struct task *task = argument;

	task->top = (uintptr_t)__builtin_frame_address(0);
	task->run();
	return NULL;
}

static void run_on_thread(struct task *task, pthread_attr_t *attributes)
{
	pthread_t thread;

	ck_assert_int_eq(pthread_create(&thread, attributes, run_task, task), 0);
	pthread_join(thread, NULL);
	pthread_attr_destroy(attributes);
}

__attribute__((no_sanitize_address, no_sanitize_thread)) static uintptr_t lowest_used(const uint8_t *stack)
{
	while (*stack == PAINT)
		stack++;
	return (uintptr_t)stack;
}

/* Sanitizers enlarge a small stack without saying so. The use is therefore also measured, on a painted stack. */
static void run_within_stated_stack(void (*run)(void))
{
	uint8_t *stack = mmap(NULL, AMPLE_STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct task task = {run, 0};
	pthread_attr_t attributes;

	ck_assert(stack != MAP_FAILED);
	memset(stack, PAINT, AMPLE_STACK);
	pthread_attr_init(&attributes);
	ck_assert_int_eq(pthread_attr_setstack(&attributes, stack, AMPLE_STACK), 0);
	run_on_thread(&task, &attributes);
	ck_assert_uint_le(task.top - lowest_used(stack), STATED_STACK);
	munmap(stack, AMPLE_STACK);

	pthread_attr_init(&attributes);
	ck_assert_int_eq(pthread_attr_setstacksize(&attributes, (size_t)MAX(STATED_STACK, PTHREAD_STACK_MIN)), 0);
	run_on_thread(&task, &attributes);
}

/* Each way in which a name can nest: `open` and `close` are repeated around `middle`. */
static const struct nesting {
	const char *head, *open, *middle, *close, *tail;
} nestings[] = {
	{"_Z4spinI", "3boxI", "i", "E", "Evm"},
	{"_Z4spinI", "P", "i", "", "Evv"},
	{"_Z4spinI", "PK", "i", "", "Evv"},
	{"_Z4spinI", "PF", "i", "vE", "Evv"},
	{"_Z4spinI", "PFv", "i", "E", "Evv"},
	{"_Z4spinI", "F", "i", "vE", "Evv"},
	{"_Z4spinI", "Fv", "i", "E", "Evv"},
	{"_Z4spinI", "Dp", "i", "", "Evv"},
	{"_Z4spinI", "N1aI", "i", "EE", "Evv"},
	{"_Z4spinI", "L_Z1aI", "i", "EE", "Evv"},
	{"_Z4spinI", "DTcv", "i", "Li1EE", "Evv"},
	{"_Z4spinI", "A1_", "i", "", "Evv"},
	{"_Z4spinI", "M1a", "i", "", "Evv"},
	{"_Z4spinI", "J", "i", "E", "Evv"},
	{"_Z4spinI", "i", "i", "", "Evv"},
	{"_Z4spinIX", "ng", "Li1E", "", "EEvv"},
	{"_Z4spinIX", "pl", "Li1E", "Li1E", "EEvv"},
	{"_Z4spinIX", "cl", "1a", "E", "EEvv"},
	{"_Z4spinI", "DTst", "i", "E", "Evv"},
	{"_Z4spin", "i", "i", "", ""},
	{"_Z4spin", "PFv", "i", "E", ""},
	{"_Z4spinIiEv", "3boxI", "RT_", "E", ""},
	{"_Z4spinv", ".a", "", "", ""},
	{"_ZN", "1a", "1b", "", "Ev"},
	{"_Z", "Z", "1av", "E1bv", ""},
	{"_ZZ", "Z", "1av", "E1bIiEvRT_", "E1c"},
	{"_ZZ1avE", "UlZ1avE", "1b", "E_", ""},
	{"_Z", "Th0_", "1av", "", ""},
	{"_R", "Nv", "C1a", "1b", ""},
	{"_RINvC1a1b", "R", "l", "", "E"},
	{"_RINvC1a1b", "T", "l", "E", "E"},
	{"_RINvC1a1b", "FE", "l", "", "E"},
	{"_RINvC1a1b", "INtC1a1c", "l", "E", "E"},
	{"_RINvC1a1b", "DINtC1a1c", "l", "EEL_", "E"},
};

static const char *nested_name(const struct nesting *nesting, size_t depth)
{
	static char name[32 * 1024];
	char *end = stpcpy(name, nesting->head);

	for (size_t i = 0; i < depth; i++)
		end = stpcpy(end, nesting->open);
	end = stpcpy(end, nesting->middle);
	for (size_t i = 0; i < depth; i++)
		end = stpcpy(end, nesting->close);
	stpcpy(end, nesting->tail);
	return name;
}

static void demangle_every_depth(void)
{
	enum { ORDINARY_DEPTH = 8 };

	for (size_t i = 0; i < LENGTH_OF(nestings); i++) {
		for (size_t depth = 1; depth < 2000; depth += 1 + depth / 32) {
			char *demangled = demangle(NULL, nested_name(&nestings[i], depth));

			if (!demangled && depth <= ORDINARY_DEPTH)
				ck_abort_msg("%s stays mangled", nested_name(&nestings[i], depth));
			free(demangled);
			free(demangle_signature(NULL, nested_name(&nestings[i], depth)));
		}
	}
}

START_TEST(names_of_any_depth_fit)
{
	skip_without_feature(PFA_FEATURE_DEMANGLE);
	run_within_stated_stack(demangle_every_depth);
}
END_TEST

static struct specimen specimen;
static const struct bytes *recording;

static void analyse_recording(void)
{
	struct findings findings;

	assert_ok(analyse_memory(recording->items, recording->count, &specimen.session, &findings, &error));
	ck_assert_uint_gt(findings.named_frames, 0);
}

START_TEST(names_lines_unwinding_and_exports_fit)
{
	struct recorder recorder = {0};

	specimen_init(&specimen);
	record_specimen(&recorder);
	recording = as_file(&recorder);
	run_within_stated_stack(analyse_recording);
	specimen_exit(&specimen);
	recorder_exit(&recorder);
}
END_TEST

static void count_recording(void)
{
	pfa_session *session = open_bytes(recording, test_options());
	pfa_histogram *histogram = histogram_of(session, "comm", PFA_HISTOGRAM_STACKS);

	ck_assert_uint_gt(pfa_histogram_table(histogram, 0)->stack_count, 100);
	pfa_histogram_put(histogram);
	pfa_session_put(session);
}

/* Names are demangled in the midst of batches of samples, of chains and of stacks that are unwound. */
START_TEST(deep_names_fit_while_samples_are_counted)
{
	enum { PID = 10, FUNCTIONS = 240, SP_AND_IP = 3 << 7 };
	const bool is_unwound = _i == 1;
	struct recorder recorder = {0};
	struct bytes names = {0};

	skip_without_feature(PFA_FEATURE_DEMANGLE);
	for (size_t i = 0; i < FUNCTIONS; i++) {
		const char *name = nested_name(&nestings[i % 4 < 2 ? 0 : LENGTH_OF(nestings) - 1], 1 + i / 4 * 3);

		put_bytes(&names, name, strlen(name));
		put_bytes(&names, i + 1 < FUNCTIONS ? " " : "", 1);
	}
	add_usual_event(&recorder, is_unwound ? PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER : PERF_SAMPLE_CALLCHAIN);
	recorder.events[0].attr.sample_regs_user = is_unwound ? SP_AND_IP : 0;
	recorder.events[0].attr.sample_stack_user = is_unwound ? 8 : 0;
	add_functions(&recorder, PID, (const char *)names.items);
	for (size_t i = 0; i < FUNCTIONS; i += 2)
		add_sample(&recorder, (struct test_sample){.pid = PID,
							   .ip = FUNCTION(i),
							   CHAIN(PERF_CONTEXT_USER, FUNCTION(i), FUNCTION(i + 1) + 8),
							   .registers = (const uint64_t[]){0x7000, FUNCTION(i)},
							   .stack = (const uint8_t[8]){0},
							   .stack_size = 8});
	recording = as_file(&recorder);
	run_within_stated_stack(count_recording);
	recorder_exit(&recorder);
	free(names.items);
}
END_TEST

enum { MOST_BOXES = 160 };

/* Resolves every byte of `work`, into which ever deeper templates are inlined. */
static void resolve_deep_templates(void)
{
	size_t count, demangled = 0, mangled = 0;
	pfa_context *context;
	pfa_dso *dso;

	assert_ok(pfa_context_new(NULL, &context, &error));
	assert_ok(pfa_dso_open(context, scratch_path("deep.so"), NULL, 0, &dso, &error));
	for (uint64_t offset = 0; offset < 0x4000; offset++) {
		if (pfa_dso_resolve(dso, &offset, 1, PFA_RESOLVE_INLINES | PFA_RESOLVE_LINES, &count, NULL) != PFA_OK)
			ck_abort();
		for (size_t i = 0; i + 1 < count; i++) {
			const char *name = pfa_symbol_name(pfa_dso_frame(dso, i)->symbol);

			demangled += strncmp(name, "spin<box<", 9) == 0;
			mangled += strncmp(name, "_Z4spin", 7) == 0;
		}
	}
	ck_assert(demangled > 0 && mangled > 0);
	pfa_dso_put(dso);
	pfa_context_put(context);
}

START_TEST(deep_templates_in_a_separate_debug_file_fit)
{
	skip_without_feature(PFA_FEATURE_DEMANGLE);
	skip_without_program("g++");
	write_text("deep.cc", format("template <class T> struct box { enum { depth = T::depth + 1 }; };\n"
				     "struct core { enum { depth = 0 }; };\n"
				     "volatile int sink;\n"
				     "template <class T> inline __attribute__((always_inline)) void spin() {\n"
				     "  sink = T::depth;\n"
				     "  if constexpr (T::depth < %d) spin<box<T>>();\n"
				     "}\n"
				     "void work() { spin<core>(); }\n",
				     MOST_BOXES));
	shell("g++ -std=c++17 -O1 -g -gz -shared -fPIC deep.cc -o deep.so && objcopy --only-keep-debug deep.so "
	      "deep.debug "
	      "&& objcopy -S --add-gnu-debuglink=deep.debug deep.so");
	run_within_stated_stack(resolve_deep_templates);
}
END_TEST

void add_tests(TCase *tests)
{
	tcase_add_test(tests, names_of_any_depth_fit);
	tcase_add_test(tests, names_lines_unwinding_and_exports_fit);
	tcase_add_loop_test(tests, deep_names_fit_while_samples_are_counted, 0, 2);
	tcase_add_test(tests, deep_templates_in_a_separate_debug_file_fit);
}
