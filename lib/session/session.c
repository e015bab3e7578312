/* SPDX-License-Identifier: MIT */
/* A session's making and unmaking, and what it lends besides records. */
#include "session/session.h"

#include "base/io.h"
#include "base/sized.h"
#include "base/workers.h"
#include "stitch/stitcher.h"

#include <time.h>

#define DEFAULT_ORDER_MEMORY (256 * MIB)

static void learn_text(pfa_session *session, char **known, const char *fact)
{
	const char *value = pfa_environment_fact(&session->environment, fact);

	if (value && !*known)
		*known = copy_string(session->context, value);
}

void session_learn_environment(pfa_session *session)
{
	const pfa_environment *environment = &session->environment;
	struct origin *origin = dso_table_origin(session->machine.dsos);

	origin->is_recording = true;
	origin->live = environment->flags & PFA_ENVIRONMENT_LIVE;
	learn_text(session, &origin->hostname, "hostname");
	learn_text(session, &origin->release, "release");
	learn_text(session, &origin->arch, "arch");
	learn_text(session, &origin->kallsyms, "kallsyms");
	origin->started = environment_number(environment, "started");
	origin->finished = environment_number(environment, "finished");
	origin->last_sample_time = environment_number(environment, "last_sample_time");
	origin->tsc_shift = environment->tsc_shift;
	origin->tsc_multiplier = environment->tsc_multiplier;
	origin->tsc_zero = environment->tsc_zero;
	if (environment->events.count > 0) {
		const struct perf_event_attr *attr = environment->events.items[0]->attr;

		origin->clock_is_monotonic = attr->use_clockid && attr->clockid == CLOCK_MONOTONIC;
	}
	dso_table_learn_names(session->machine.dsos, environment);
	while (session->build_ids_listed < environment->build_ids.count) {
		const pfa_build_id *listed = environment->build_ids.items[session->build_ids_listed++];
		const struct build_id id = build_id_from(listed->bytes, listed->byte_count);

		if (id.size > 0)
			dso_table_list_build_id(session->machine.dsos, listed->path, &id);
	}
}

static pfa_status start(pfa_session *session, const pfa_session_options *options, pfa_error *error)
{
	pfa_environment *environment = &session->environment;

	environment->context = session->context;
	session->timeout = -1;
	session->failure = LOCAL_ERROR;
	session->raw_stack.limit = options->max_stack ? (size_t)options->max_stack : DEFAULT_MAX_STACK;
	session->stacks = stack_table_new(session->context);
	if (!session->stacks || !machine_init(&session->machine, session->context) ||
	    !workers_start(session->context, (size_t)options->worker_count))
		return fail_memory(error);
	if ((options->flags & PFA_SESSION_STITCH_LBR) && !(session->stitcher = stitcher_new(session->stacks, 0)))
		return fail_memory(error);
	if ((options->flags & PFA_SESSION_JOIN_STACKS) && !(session->joiner = joiner_new(session->stacks)))
		return fail_memory(error);
	session->source->used = true;

	pfa_status status = source_describe(session->source, environment, error);

	if (status == PFA_OK)
		status = environment_update(environment, error);
	if (status != PFA_OK)
		return status;
	session_learn_environment(session);
	if (options->flags & PFA_SESSION_OFF_CPU)
		off_cpu_init(&session->off_cpu, environment, &session->machine, &session->deferred);
	off_cpu_prepare(&session->off_cpu);
	session->statistics.total_bytes = environment_number(environment, "record_bytes");
	reader_init(&session->reader, session->source, environment,
		    options->order_memory ? (size_t)MIN(options->order_memory, SIZE_MAX) : DEFAULT_ORDER_MEMORY);
	return context_status(session->context, error);
}

static pfa_status read_options(pfa_session_options *given, const pfa_session_options *options, pfa_error *error)
{
	pfa_status status = read_sized(given, sizeof *given, options, "pfa_session_options", error);

	if (status == PFA_OK && given->max_stack > LARGEST_MAX_STACK)
		return fail(error, PFA_ERROR_ARGUMENT, "a stack can have at most %d frames", LARGEST_MAX_STACK);
	if (status == PFA_OK && given->worker_count > MOST_WORKERS)
		return fail(error, PFA_ERROR_ARGUMENT, "a session can have at most %d workers", MOST_WORKERS);
	return status == PFA_OK ? check_flags(given->flags,
					      PFA_SESSION_JOIN_STACKS | PFA_SESSION_OFF_CPU | PFA_SESSION_STITCH_LBR,
					      "pfa_session_options", error)
				: status;
}

pfa_status pfa_session_new(pfa_source *source, const pfa_session_options *options, pfa_session **session,
			   pfa_error *error)
{
	pfa_session_options given;
	pfa_context *context;

	if (session)
		*session = NULL;
	if (!source || !session)
		return fail_null(error);
	if (source->used)
		return fail(error, PFA_ERROR_ARGUMENT, "%s: this source has already fed a session",
			    path_for_message(source->name));

	pfa_status status = read_options(&given, options, error);

	if (status != PFA_OK || (status = pfa_context_new(given.context, &context, error)) != PFA_OK)
		return status;

	pfa_session *made = allocate(context, sizeof *made);

	if (made) {
		refcount_init(&made->refs, "session");
		made->context = pfa_context_get(context);
		made->source = pfa_source_get(source);
	}
	status = made ? start(made, &given, error) : fail_memory(error);
	if (status == PFA_OK) {
		*session = made;
	} else {
		/* After a failure the finder's state is still the caller's. */
		context->options.finder_destroy = NULL;
		pfa_session_put(made);
	}
	pfa_context_put(context);
	return status;
}

pfa_session *pfa_session_get(pfa_session *session)
{
	if (session)
		refcount_take(&session->refs);
	return session;
}

void pfa_session_put(pfa_session *session)
{
	if (!session || !refcount_drop(&session->refs))
		return;
	workers_stop(session->context);
	pfa_stack_put(session->lent_stack);
	pfa_stitcher_put(session->stitcher);
	joiner_free(session->joiner);
	stack_table_put(session->stacks);
	free(session->raw_stack.items);
	for (size_t i = 0; i < MOST_UNWIND_TASKS; i++)
		free(session->unwind_ahead.tasks[i].stack.items);
	free(session->values.items);
	free(session->user_part.items);
	free(session->merged_chain.items);
	held_sample_free(session->delivered);
	off_cpu_exit(&session->off_cpu);
	deferred_exit(&session->deferred);
	machine_exit(&session->machine);
	reader_exit(&session->reader);
	environment_exit(&session->environment);
	pfa_source_put(session->source);
	pfa_context_put(session->context);
	free(session);
}

void pfa_session_set_timeout(pfa_session *session, int32_t milliseconds)
{
	if (session)
		session->timeout = milliseconds;
}

const pfa_environment *pfa_session_environment(const pfa_session *session)
{
	return session ? &session->environment : NULL;
}

pfa_context *pfa_session_context(const pfa_session *session)
{
	return session ? session->context : NULL;
}

const pfa_statistics *pfa_session_statistics(pfa_session *session)
{
	if (!session)
		return NULL;
	session->statistics.bytes = reader_bytes_read(&session->reader);
	session->statistics.thread_count = session->machine.threads.count;
	session->statistics.dso_count = dso_table_count(session->machine.dsos);
	session->statistics.stack_count = stack_table_count(session->stacks);
	return &session->statistics;
}

pfa_thread *pfa_session_thread(const pfa_session *session, int32_t tid)
{
	return session ? machine_find_thread(&session->machine, tid) : NULL;
}

pfa_maps *pfa_session_kernel_maps(const pfa_session *session)
{
	return session ? session->machine.kernel_maps : NULL;
}

void pfa_session_sweep(pfa_session *session)
{
	if (!session)
		return;
	pfa_stack_put(session->lent_stack);
	session->lent_stack = NULL;
	session->raw_stack_sample = session->lent_stack_sample = 0;
	/* The samples still due from this record share its thread. */
	if (session->next_value == session->values.count)
		machine_expire_threads(&session->machine, session->latest_time);
	stack_table_sweep(session->stacks);
	dso_table_sweep(session->machine.dsos);
}
