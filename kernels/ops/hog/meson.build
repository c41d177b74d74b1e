operators += ['hog_descriptor', 'hog_detect', 'hog_gradient']
kernel_sources += files('descriptor.c', 'detect.c', 'gradient.c', 'layout.c', 'windows.c')
simd_sources += files('descriptor.simd.c', 'detect.simd.c', 'gradient.simd.c')
opencl_sources += files('hog.cl', 'hog_detect.cl')
