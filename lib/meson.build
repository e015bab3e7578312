optional = {
  'ZSTD': dependency('libzstd', required: get_option('zstd')),
  'LZMA': dependency('liblzma', required: get_option('lzma')),
  'ZLIB': dependency('zlib', required: get_option('zlib')),
  'DEMANGLE': cc.find_library('iberty', has_headers: 'libiberty/demangle.h', required: get_option('demangle')),
  'DISASSEMBLE': dependency('capstone', include_type: 'system', required: get_option('disassemble')),
}
config = configuration_data()
config.set_quoted('PFA_RELEASE', meson.project_version())
release = meson.project_version().split('.')
config.set('PFA_RELEASE_NUMBER', 10000 * release[0].to_int() + 100 * release[1].to_int() + release[2].to_int())
config.set10('PFA_LEAK_CHECK', get_option('leak_check'))
# Loaded with dlopen() when asked for, so only its header is needed.
config.set10('PFA_HAVE_DEBUGINFOD', cc.has_header('elfutils/debuginfod.h', required: get_option('debuginfod')))
library_deps = [dependency('libdw'), dependency('libelf'), dependency('dl'), dependency('threads'), cc.find_library('m')]
foreach name, dep : optional
  config.set10('PFA_HAVE_' + name, dep.found())
  library_deps += dep
endforeach
configure_file(output: 'config.h', configuration: config)

# Each folder includes only those before it.
library_sources = []
layers = [
  'base',
  'format',
  'source',
  'reader',
  'files',
  'symtab',
  'dwarf',
  'cfi',
  'go',
  'jit',
  'object',
  'process',
  'running',
  'stack',
  'unwind',
  'stitch',
  'session',
  'keys',
  'counts',
  'histogram',
  'columns',
  'view',
  'annotate',
  'export',
  'diff',
]
foreach folder : layers
  subdir(folder)
endforeach

private_includes = include_directories('.')
internal_library = static_library(
  'internal',
  library_sources,
  include_directories: [public_includes, private_includes],
  dependencies: library_deps,
  c_args: '-fno-semantic-interposition',
  gnu_symbol_visibility: 'hidden',
  pic: true,
)
internal_dep = declare_dependency(
  link_with: internal_library,
  include_directories: [public_includes, private_includes],
  dependencies: library_deps,
)

version_script = meson.project_source_root() / 'abi' / 'libperfanalysis.map'
perfanalysis_shared = shared_library(
  'perfanalysis',
  link_whole: internal_library,
  dependencies: library_deps,
  link_args: ['-Wl,--version-script=' + version_script, '-Wl,-Bsymbolic-functions'],
  link_depends: version_script,
  build_by_default: not get_option('wheel'),
  version: meson.project_version(),
  soversion: soversion,
  install: not get_option('wheel'),
)

# Hidden names still clash in a static link, so the archive holds one object in which they are local.
combined_object = custom_target(
  output: 'combined.o',
  input: internal_library,
  command: [cc.cmd_array(), '-r', '-nostdlib', '-Wl,--whole-archive', '@INPUT@', '-o', '@OUTPUT@'],
)
localised_object = custom_target(
  output: 'perfanalysis.o',
  input: combined_object,
  command: [find_program('objcopy'), '--localize-hidden', '@INPUT@', '@OUTPUT@'],
)
perfanalysis_static = static_library(
  'perfanalysis',
  localised_object,
  dependencies: library_deps,
  link_language: 'c',
  install: not get_option('wheel'),
)

perfanalysis_dep = declare_dependency(
  link_with: get_option('default_library') == 'static' ? perfanalysis_static : perfanalysis_shared,
  include_directories: public_includes,
)
meson.override_dependency('libperfanalysis', perfanalysis_dep)

if get_option('wheel')
  subdir_done()
endif
import('pkgconfig').generate(
  perfanalysis_shared,
  libraries_private: library_deps,
  name: 'libperfanalysis',
  filebase: 'libperfanalysis',
  description: 'Reads perf.data and live perf events into symbols, stacks and histograms',
)
