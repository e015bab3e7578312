library_sources += files(
  'chunk.c',
  'decompressor.c',
  'deferred.c',
  'effects.c',
  'pull.c',
  'queue.c',
  'reader.c',
  'sample.c',
  'sample_stack.c',
  'sample_unwind.c',
  'session.c',
  'stream.c',
)
