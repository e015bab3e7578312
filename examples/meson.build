# One job each, and nothing but the library.
small_examples = [
  'addr2line',
  'agent',
  'compiler_profile',
  'flame_graph',
  'heap_profile',
  'hot_instructions',
  'long_sleeps',
  'merge_recordings',
  'own_source',
  'own_stacks',
  'print_stacks',
  'profile_self',
  'top_symbols',
  'trace_execs',
]
if examples_option.allowed()
  foreach name : small_examples
    executable(name, name + '.c', dependencies: [perfanalysis_dep, dependency('threads')])
  endforeach

  # What the demo profiles. Without optimisation, leaf functions keep their frame pointers too.
  executable('workload', 'workload.c', c_args: ['-O0', '-g'])
endif

if not programs_allowed
  subdir_done()
endif
yajl_dep = dependency('yajl', include_type: 'system', required: programs_required)
# musl leaves argp to a library of its own.
argp_dep = declare_dependency()
if not cc.has_header_symbol('stdio.h', '__GLIBC__')
  argp_dep = cc.find_library('argp', has_headers: 'argp.h', required: programs_required)
endif
if not yajl_dep.found() or not argp_dep.found()
  subdir_done()
endif

subdir('man')

# So that the programs find the library under any prefix.
library_path = get_option('prefix') / get_option('libdir')
program_options = {'install': true, 'install_rpath': get_option('prefix') == '/usr' ? '' : library_path}

# The folders only list their sources, so that the programs are built here.
subdir('annotate')
subdir('common')
subdir('diff')
subdir('report')
subdir('script')
subdir('table')
subdir('top')

common_dep = declare_dependency(
  link_with: static_library('common', common_sources, table_sources, dependencies: [perfanalysis_dep, yajl_dep]),
  dependencies: [perfanalysis_dep, yajl_dep, argp_dep],
)

executable('pfa-annotate', annotate_sources, dependencies: common_dep, kwargs: program_options)
executable('pfa-diff', diff_sources, dependencies: common_dep, kwargs: program_options)
executable('pfa-report', report_sources, dependencies: common_dep, kwargs: program_options)
executable('pfa-script', script_sources, dependencies: [common_dep, dependency('threads')], kwargs: program_options)

curses_dep = dependency('ncursesw', include_type: 'system', required: programs_required)
if curses_dep.found()
  executable('pfa-top', top_sources, dependencies: [common_dep, curses_dep], kwargs: program_options)
endif
