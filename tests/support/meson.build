test_includes = include_directories('..')
support_library = static_library(
  'support',
  'annotated_code.c',
  'assembly.c',
  'harness.c',
  'simulated_machine.c',
  'recording.c',
  'recording_container.c',
  'sessions.c',
  'objects.c',
  include_directories: test_includes,
  c_args: [
    '-DSOURCE_ROOT="@0@"'.format(meson.project_source_root()),
    '-DBUILD_ROOT="@0@"'.format(meson.project_build_root()),
  ],
  dependencies: [check_dep, internal_dep],
)
support_dep = declare_dependency(
  link_with: support_library,
  include_directories: test_includes,
  # Check's macros lean on a GNU extension.
  compile_args: cc.get_supported_arguments('-Wno-gnu-zero-variadic-macro-arguments'),
  dependencies: [check_dep, internal_dep],
)
