kernel_sources += files('lines.c')
