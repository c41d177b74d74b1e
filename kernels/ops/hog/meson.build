operators += ['hog_descriptor', 'hog_gradient']
kernel_sources += files('descriptor.c', 'gradient.c', 'layout.c')
simd_sources += files('descriptor.simd.c', 'gradient.simd.c')
opencl_sources += files('hog.cl')
