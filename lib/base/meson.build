library_sources += files(
  'build_id.c',
  'context.c',
  'error.c',
  'escape.c',
  'io.c',
  'leak_check.c',
  'line_reader.c',
  'memory.c',
  'sized.c',
  'table.c',
  'text.c',
  'version.c',
)
