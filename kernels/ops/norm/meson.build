foreach name : ['batch_norm', 'group_norm', 'l2_normalize', 'layer_norm', 'lrn', 'softmax']
  operators += name
  kernel_sources += files(name + '.c')
endforeach
operators += 'instance_norm'
kernel_sources += files('affine.c', 'rows.c', 'standard.c')
simd_sources += files('affine.simd.c', 'lrn.simd.c', 'rows.simd.c')
opencl_sources += files('norm.cl')
