kernel_sources += files('gemm.c', 'launch.c', 'nest.c')
simd_sources += files('blocked.simd.c', 'streams.simd.c')
opencl_sources += files('gemm.cl')
