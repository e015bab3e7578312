check_dep = dependency('check', include_type: 'system', required: get_option('tests'))
if not check_dep.found()
  subdir_done()
endif

subdir('support')
subdir('unit')
subdir('fuzz')
subdir('bench')
subdir('python')

# abi/check builds them with the frozen headers. This shows that they still compile with today's.
foreach release : ['1.0', '1.1']
  name = 'frozen_client_' + release.underscorify()
  source = '../abi/frozen' / release / 'client.c'
  test(name, executable(name, source, c_args: '-g', dependencies: perfanalysis_dep))
endforeach
