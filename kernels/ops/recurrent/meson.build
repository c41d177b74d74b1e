operators += ['gru', 'lstm', 'rnn']
kernel_sources += files('recurrent.c', 'reference.c')
simd_sources += files('recurrent.simd.c')
opencl_sources += custom_target(
  input: files('../maths/unary.cl', 'cells.cl'),
  output: 'recurrent.cl',
  command: ['cat', '@INPUT@'],
  capture: true,
)
