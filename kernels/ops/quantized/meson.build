operators += [
  'dequantize',
  'dequantize_minmax',
  'quantize',
  'quantize_dynamic',
  'quantize_minmax',
  'requantize',
]
kernel_sources += files('quantize.c')
simd_sources += files('quantize.simd.c')
opencl_sources += files('quantize.cl')
