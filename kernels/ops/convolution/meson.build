kernel_sources += files('sliding.c')
