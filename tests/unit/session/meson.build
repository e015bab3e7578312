unit_tests += {
  'chains': files('test_chains.c'),
  'columns': files('test_columns.c'),
  'moved_text': files('test_moved_text.c'),
  'off_cpu': files('test_off_cpu.c'),
  'plain_samples': files('test_plain_samples.c'),
  'process': files('test_process.c'),
  'records': files('test_records.c'),
  'stack_table': files('test_stack_table.c'),
}
