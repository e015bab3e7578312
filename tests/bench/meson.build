executable('stitch-accuracy', 'stitch_accuracy.c', 'traced_program.c', dependencies: perfanalysis_dep)
