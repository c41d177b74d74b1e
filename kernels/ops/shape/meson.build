operators += ['concat', 'copy', 'permute', 'reshape', 'transpose']
kernel_sources += files('concat.c', 'coordinates.c', 'permute.c', 'reshape.c', 'strided.c')
simd_sources += files('concat.simd.c', 'strided.simd.c')
opencl_sources += files('strided.cl')
