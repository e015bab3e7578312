# The build folder gets the whole package too, so that PYTHONPATH=build/lib/python can import it.
python_sources = [
  '__init__.py',
  '_addresses.py',
  '_columns.py',
  '_diff.py',
  '_errors.py',
  '_exports.py',
  '_histogram.py',
  '_native.pyi',
  '_options.py',
  '_session.py',
  '_sources.py',
  '_tables.py',
  '_values.py',
  '_waiting.py',
  'py.typed',
]
foreach name : python_sources
  import('fs').copyfile(name)
endforeach
install_data(python_sources, install_dir: python_install_dir, install_tag: 'python-runtime')

# The archive shows only the public API. With it inside, the package needs no libperfanalysis on the loader's path.
shared_module(
  '_native',
  native_sources,
  name_prefix: '',
  name_suffix: 'abi3.so',
  c_args: '-DPy_LIMITED_API=0x030a0000',
  include_directories: public_includes,
  dependencies: python_dep.partial_dependency(compile_args: true, includes: true),
  link_with: perfanalysis_static,
  link_args: '-Wl,--exclude-libs,ALL',
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: python_install_dir,
  install_tag: 'python-runtime',
)
