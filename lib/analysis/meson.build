library_sources += files(
  'call_graph.c',
  'call_tree.c',
  'disassembler.c',
  'filter.c',
  'histogram.c',
  'histogram_counts.c',
  'histogram_merge.c',
  'histogram_sort.c',
  'x86_length.c',
)
