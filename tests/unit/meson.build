# In alphabetical order. NAME is built from test_NAME.c.
unit_tests = [
  'allocation_failures',
  'annotation',
  'base',
  'chains',
  'debug_files',
  'disassembler',
  'dso',
  'dso_table',
  'export',
  'faults',
  'format',
  'handles',
  'histogram',
  'jit',
  'kernel',
  'limits',
  'lines',
  'live',
  'live_events',
  'live_rings',
  'ordering',
  'pfa_annotate',
  'plt',
  'process',
  'programs',
  'session_stitching',
  'sources',
  'stitcher',
  'symbol_table',
  'threads',
  'top',
  'unwind_expressions',
  'unwind_rules',
  'unwind_runs',
  'unwind_samples',
]

foreach name : unit_tests
  test(name, executable('test_' + name, 'test_' + name + '.c', dependencies: support_dep), timeout: 300)
endforeach

test(
  'live_memory',
  executable(
    'test_live_memory',
    'test_live_memory.c',
    dependencies: support_dep,
    link_args: '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc',
  ),
  timeout: 300,
)
