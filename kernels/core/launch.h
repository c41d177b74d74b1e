/* A launch is one OpenCL kernel over a window. Describing it makes no OpenCL call. */
#pragma once

#include "kernels/core/value.h"
#include "kernels/core/window.h"

enum { MAX_ARGUMENTS = 24 };

/* The build embeds each name.cl as name_program. */
struct program {
    const char *name, *source;
};

struct argument {
    enum { ARGUMENT_NONE, ARGUMENT_READ, ARGUMENT_WRITE, ARGUMENT_SCALAR } kind;
    union {
        struct value *value; /* a global pointer to its dense elements */
        int32_t integer;
        float number;
    };
};

#define READS(buffer) ((struct argument){ARGUMENT_READ, .value = (buffer)})
#define WRITES(buffer) ((struct argument){ARGUMENT_WRITE, .value = (buffer)})
#define INTEGER(scalar) ((struct argument){ARGUMENT_SCALAR, .integer = (int32_t)(scalar)})
#define NUMBER(scalar) ((struct argument){ARGUMENT_SCALAR, .number = (float)(scalar)})

struct launch {
    const struct program *program;
    const char *kernel;
    /*
     * Optional, as in "-DT=uchar". Each distinct string costs a compilation, so it is a literal
     * from a short fixed list and never depends on a shape or on a client's text.
     */
    const char *options;
    /* One work item per step. The global size is rounded up, so the kernel checks its bounds. */
    struct window window;
    /* A wish in powers of two, halved until the kernel can take it. All zero for a default. */
    size_t local[WINDOW_AXES];
    struct argument arguments[MAX_ARGUMENTS];
};

/* The option that defines T as the OpenCL type of these elements; f16 is `half`. */
const char *launch_type_option(acld_dtype dtype);
