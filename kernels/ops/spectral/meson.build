operators += 'fft'
kernel_sources += files('fft.c', 'transform.c')
simd_sources += files('transform.simd.c')
opencl_sources += files('transform.cl')
