operators += ['threshold']
kernel_sources += files('threshold.c')
simd_sources += files('threshold.simd.c')
opencl_sources += files('threshold.cl')
