public_includes = include_directories('.')
install_subdir('perfanalysis', install_dir: get_option('includedir'))
