operators += ['fast_corners', 'non_max_suppression_3x3']
kernel_sources += files('compact.c', 'fast.c', 'points.c', 'suppress.c')
simd_sources += files('compact.simd.c', 'fast.simd.c', 'suppress.simd.c')
opencl_sources += files('compact.cl', 'fast.cl', 'points.cl', 'suppress.cl')
