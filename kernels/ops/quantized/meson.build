operators += [
  'conv_integer',
  'dequantize',
  'dequantize_minmax',
  'matmul_integer',
  'quantize',
  'quantize_dynamic',
  'quantize_minmax',
  'requantize',
]
kernel_sources += files('product.c', 'quantize.c')
simd_sources += files('quantize.simd.c')
opencl_sources += files('quantize.cl')
