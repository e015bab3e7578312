test_includes = include_directories('..')

# Built apart from the project's flags, so that it is small and the same in every kind of build. The recordings that
# refer to it are of x86-64.
specimen_compiler = cc.cmd_array()
if host_machine.cpu_family() != 'x86_64'
  x86_64_compiler = find_program('x86_64-linux-gnu-gcc', required: false)
  specimen_compiler = x86_64_compiler.found() ? x86_64_compiler : specimen_compiler
endif
specimen_object = custom_target(
  output: 'specimen.elf',
  input: '../programs/specimen.c',
  command: [
    specimen_compiler,
    ['-O2', '-g', '-fPIC', '-shared', '-nostdlib', '-Wl,-z,noseparate-code,-z,max-page-size=16,-z,norelro'],
    ['@INPUT@', '-o', '@OUTPUT@'],
  ],
)

support_library = static_library(
  'support',
  'analysis.c',
  'annotated_code.c',
  'assembly.c',
  'go_program.c',
  'harness.c',
  'objects.c',
  'recording.c',
  'recording_container.c',
  'sessions.c',
  'simpleperf.c',
  'simulated_machine.c',
  'specimen.c',
  'trace.c',
  'trace_analysis.c',
  include_directories: test_includes,
  c_args: [
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
    '-DOWN_CC="@0@"'.format(' '.join(cc.cmd_array())),
  ],
  dependencies: [check_dep, internal_dep],
)
support_dep = declare_dependency(
  link_with: support_library,
  sources: specimen_object,
  include_directories: test_includes,
  # Check's macros lean on a GNU extension.
  compile_args: cc.get_supported_arguments('-Wno-gnu-zero-variadic-macro-arguments'),
  dependencies: [check_dep, internal_dep],
)
