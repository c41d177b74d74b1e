operators += ['histogram', 'minmax_layer']
kernel_sources += files('histogram.c', 'minmax_layer.c')
simd_sources += files('histogram.simd.c', 'minmax_layer.simd.c')
opencl_sources += files('histogram.cl', 'minmax_layer.cl')
