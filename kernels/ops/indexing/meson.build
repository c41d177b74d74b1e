operators += ['gather', 'gather_elements', 'gather_nd', 'scatter']
kernel_sources += files('gather.c', 'lookup.c', 'scatter.c')
simd_sources += files('scatter.simd.c')
opencl_sources += files('indexing.cl')
