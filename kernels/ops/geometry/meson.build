operators += ['normalize', 'resize']
kernel_sources += files('normalize.c', 'pick.c', 'resize.c', 'route.c', 'weights.c')
simd_sources += files('normalize.simd.c', 'pick.simd.c', 'resize.simd.c')
opencl_sources += files('normalize.cl', 'pick.cl', 'resize.cl')
