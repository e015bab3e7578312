library_sources += files(
  'architecture.c',
  'architecture_aarch64.c',
  'architecture_x86.c',
  'caller_cache.c',
  'joiner.c',
  'lanes.c',
  'unwind.c',
  'unwind_expression.c',
  'unwinder.c',
)
