foreach name : ['arg_reduce', 'cumulative_sum', 'reduce']
  operators += name
  kernel_sources += files(name + '.c')
endforeach
kernel_sources += files('fold.c', 'lines.c', 'scan.c')
simd_sources += files('fold.simd.c')
opencl_sources += files('reduction.cl')
