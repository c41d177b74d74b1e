kernel_sources += files('sliding.c')
simd_sources += files('depthwise.simd.c')
