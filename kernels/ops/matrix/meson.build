operators += ['fully_connected', 'gemm', 'matmul']
kernel_sources += files('fully_connected.c', 'gemm.c', 'matmul.c', 'matrix.c')
