unit_tests += {
  'live': files('test_live.c', 'live_sessions.c'),
  'live_attachment': files('test_live_attachment.c', 'simulated_sessions.c'),
  'live_events': files('test_live_events.c', 'simulated_sessions.c'),
  'live_host': files('test_live_host.c'),
  'live_memory': files('test_live_memory.c'),
  'live_refusals': files('test_live_refusals.c', 'simulated_sessions.c'),
  'live_rings': files('test_live_rings.c'),
  'live_targets': files('test_live_targets.c', 'live_sessions.c'),
  'live_tracing': files('test_live_tracing.c', 'live_sessions.c'),
}
test_link_args += {'live_memory': '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc'}
