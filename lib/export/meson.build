library_sources += files(
  'export.c',
  'flame_graph.c',
  'flame_layout.c',
  'flame_script.c',
  'folded.c',
  'gzip.c',
  'output.c',
  'pprof.c',
)
