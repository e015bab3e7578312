seeds = executable('seeds', 'seeds.c', dependencies: support_dep)

# Each harness, with what it needs besides the library.
harnesses = {
  'demangle': [],
  'elf': [],
  'go': [],
  'jit': [],
  'kallsyms': [],
  'print_format': files(
    '../../examples/common/terminal.c',
    '../../examples/script/trace_expression.c',
    '../../examples/script/trace_text.c',
  ),
  'recording': [],
  'simpleperf': [],
  'stitcher': [],
  'stream': [],
  'tracepoint_format': [],
  'unwind': [],
}

foreach name, sources : harnesses
  harness = static_library(
    'harness_' + name,
    ['fuzz.c', 'fuzz_' + name + '.c', sources],
    include_directories: '../../examples',
    dependencies: support_dep,
  )
  replay = executable(
    'replay_' + name,
    'replay.c',
    c_args: '-DHARNESS="@0@"'.format(name),
    link_whole: harness,
    dependencies: support_dep,
  )
  test('replay_' + name, replay, depends: seeds, timeout: 300)
  if get_option('fuzz')
    executable('fuzz_' + name, link_whole: harness, link_args: '-fsanitize=fuzzer', dependencies: support_dep)
  endif
endforeach
