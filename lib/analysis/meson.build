library_sources += files(
  'disassembler.c',
  'x86_length.c',
)
