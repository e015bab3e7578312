project(
  'libperfanalysis',
  'c',
  version: '1.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['c_std=c11', 'warning_level=3', 'buildtype=release'],
)

# The soname changes only when the ABI breaks, so it is numbered apart from the release.
soversion = '1'

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  cc.get_supported_arguments(
    '-Wconversion',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wpointer-arith',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
  ),
  language: 'c',
)
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

subdir('include')
subdir('lib')
subdir('lib/python')

# A parent project wants the library alone, unless it asks for more.
examples_option = get_option('examples').disable_auto_if(meson.is_subproject())
follows_examples = get_option('programs') == 'auto'
programs_allowed = follows_examples ? examples_option.allowed() : get_option('programs') == 'enabled'
programs_required = follows_examples ? examples_option.enabled() : programs_allowed
subdir('examples')
if get_option('tests').disable_auto_if(meson.is_subproject()).allowed()
  subdir('tests')
endif
