operators += ['remap', 'warp_affine', 'warp_perspective']
kernel_sources += files('warp.c')
simd_sources += files('warp.simd.c')
opencl_sources += files('warp.cl')
