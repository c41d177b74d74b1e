operators += ['batch_norm']
kernel_sources += files('affine.c', 'batch_norm.c')
simd_sources += files('affine.simd.c')
opencl_sources += files('norm.cl')
