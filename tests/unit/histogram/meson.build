unit_tests += {
  'diff': files('test_diff.c'),
  'export': files('test_export.c'),
  'histogram': files('test_histogram.c'),
  'keys': files('test_keys.c'),
  'large_export': files('test_large_export.c'),
  'own_stacks': files('test_own_stacks.c'),
  'walk': files('test_walk.c'),
  'view': files('test_view.c'),
}
if optional['ZLIB'].found()
  test_link_args += {'large_export': '-Wl,--wrap=deflate'}
endif
