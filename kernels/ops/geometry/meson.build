operators += ['crop', 'flip', 'letterbox', 'normalize', 'pad', 'resize']
kernel_sources += files(
  'letterbox.c',
  'normalize.c',
  'pick.c',
  'rearrange.c',
  'resize.c',
  'route.c',
  'weights.c',
)
simd_sources += files(
  'halve.simd.c',
  'letterbox.simd.c',
  'normalize.simd.c',
  'pick.simd.c',
  'rearrange.simd.c',
  'resize.simd.c',
)
opencl_sources += files('normalize.cl', 'pick.cl', 'resize.cl')
