kernel_sources += files('sliding.c')
simd_sources += files('depthwise.simd.c')
operators += 'conv'
kernel_sources += files('conv.c', 'conv_real.c')
opencl_sources += files('conv.cl')
simd_sources += files('winograd.simd.c')
