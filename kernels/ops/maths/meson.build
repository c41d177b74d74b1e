operators += [
  'abs',
  'activation',
  'ceil',
  'clip',
  'cos',
  'erf',
  'exp',
  'floor',
  'log',
  'negate',
  'reciprocal',
  'round',
  'rsqrt',
  'sign',
  'sin',
  'sqrt',
]
kernel_sources += files('functions.c', 'unary.c')
simd_sources += files('unary.simd.c')
opencl_sources += files('unary.cl')
