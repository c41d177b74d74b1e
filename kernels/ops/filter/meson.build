operators += ['box_filter', 'derivative', 'gaussian_blur', 'scharr', 'sobel']
kernel_sources += files('blur.c', 'filter.c', 'gradient.c')
simd_sources += files('filter.simd.c', 'gradient.simd.c')
opencl_sources += files('filter.cl')
