check_dep = dependency('check', include_type: 'system', required: get_option('tests'))
if not check_dep.found()
  subdir_done()
endif

subdir('support')
subdir('unit')
subdir('fuzz')
subdir('bench')
