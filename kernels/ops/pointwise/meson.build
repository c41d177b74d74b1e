operators += [
  'absdiff',
  'add',
  'bitwise_and',
  'bitwise_not',
  'bitwise_or',
  'bitwise_xor',
  'cast',
  'magnitude',
  'multiply',
  'phase',
  'subtract',
  'threshold',
]
kernel_sources += files('arithmetic.c', 'broadcast.c', 'cast.c', 'polar.c', 'threshold.c')
simd_sources += files(
  'arithmetic.simd.c',
  'broadcast.simd.c',
  'cast.simd.c',
  'polar.simd.c',
  'threshold.simd.c',
)
opencl_sources += files('arithmetic.cl', 'cast.cl', 'polar.cl', 'threshold.cl')
