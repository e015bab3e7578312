executable('addr2line', 'addr2line.c', dependencies: perfanalysis_dep)
