operators += ['concat', 'transpose']
kernel_sources += files('concat.c', 'transpose.c')
simd_sources += files('concat.simd.c', 'transpose.simd.c')
opencl_sources += files('concat.cl', 'transpose.cl')
