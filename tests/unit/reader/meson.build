unit_tests += {
  'faults': files('test_faults.c'),
  'ordering': files('test_ordering.c'),
  'packed': files('test_packed.c'),
  'read_ahead': files('test_read_ahead.c'),
  'sources': files('test_sources.c'),
}
test_link_args += {'read_ahead': '-Wl,--wrap=pread64,--wrap=pread'}
