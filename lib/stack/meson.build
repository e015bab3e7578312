library_sources += files(
  'chain.c',
  'stack.c',
  'stack_table.c',
  'stitch_history.c',
  'stitch_rule.c',
  'stitcher.c',
  'unwind.c',
  'unwind_expression.c',
  'unwinder.c',
)
