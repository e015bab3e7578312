/* SPDX-License-Identifier: MIT */
#include "simulated_sessions.h"

#include "source/live/live.h"

pfa_session *session;

pfa_status try_open(pfa_live_options options)
{
	static const int32_t pid = SIMULATED_PID;
	pfa_source *source;

	options.size = sizeof options;
	if (!(options.flags & PFA_LIVE_SYSTEM) && !options.cgroups && options.pid_count == 0 &&
	    options.tid_count == 0) {
		options.pids = &pid;
		options.pid_count = 1;
	}
	pfa_session_put(session);
	session = NULL;

	pfa_status status = live_open(&simulation.machine, &options, &source, &error);

	ck_assert((status == PFA_OK) == (source != NULL));
	if (status == PFA_OK)
		assert_ok(pfa_session_new(source, NULL, &session, &error));
	else
		ck_assert_uint_eq(simulation.locked_bytes, 0);
	pfa_source_put(source);
	return status;
}

const pfa_event *event(size_t index)
{
	const pfa_event *found = pfa_environment_event(pfa_session_environment(session), index);

	ck_assert_ptr_nonnull(found);
	return found;
}

const struct perf_event_attr *attr(size_t index)
{
	return (const struct perf_event_attr *)(const void *)event(index)->attr;
}

const char *event_names(void)
{
	const char *names = event(0)->name;

	for (size_t i = 1; i < pfa_environment_event_count(pfa_session_environment(session)); i++)
		names = format("%s %s", names, event(i)->name);
	return names;
}

const char *warnings(void)
{
	const pfa_warning *warning;
	const char *all = "";

	for (size_t i = 0; (warning = pfa_context_warning(pfa_session_context(session), i)); i++)
		all = format("%s%s\n", all, warning->message);
	return all;
}

int forced_refusal;

int refuse_all(const struct perf_event_attr *asked, int32_t tid)
{
	(void)asked, (void)tid;
	return forced_refusal;
}
