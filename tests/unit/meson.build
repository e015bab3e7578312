# In alphabetical order. NAME is built from test_NAME.c.
unit_tests = [
  'annotation',
  'base',
  'debug_files',
  'disassembler',
  'dso',
  'dso_table',
  'format',
  'jit',
  'kernel',
  'lines',
  'live',
  'live_events',
  'live_rings',
  'pfa_annotate',
  'plt',
  'session_stitching',
  'stitcher',
  'symbol_table',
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
