library_sources += files(
  'open_stack.c',
  'rows.c',
  'stack_queue.c',
  'stack_store.c',
)
