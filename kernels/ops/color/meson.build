operators += ['channel_combine', 'channel_extract', 'color_convert']
kernel_sources += files('channels.c', 'color_convert.c', 'conversion.c', 'frame.c', 'stages.c')
simd_sources += files('rows.simd.c')
opencl_sources += files('conversion.cl')
