operators += ['canny', 'fast_corners', 'harris_corners', 'non_max_suppression_3x3']
kernel_sources += files(
  'canny.c',
  'compact.c',
  'fast.c',
  'harris.c',
  'hysteresis.c',
  'points.c',
  'strongest.c',
  'suppress.c',
)
simd_sources += files(
  'canny.simd.c',
  'compact.simd.c',
  'fast.simd.c',
  'harris.simd.c',
  'suppress.simd.c',
)
opencl_sources += files(
  'canny.cl',
  'compact.cl',
  'fast.cl',
  'harris.cl',
  'points.cl',
  'strongest.cl',
  'suppress.cl',
)
