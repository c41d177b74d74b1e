/* Each function of kernels/simd/vector.h over a stretch of memory, so that tiers can be compared.
 */
#pragma once

#include "kernels/core/cpu.h"

enum { STRETCH = 128 };

struct vector_function {
    const char *name;
    /* Reads STRETCH bytes of each input, and writes up to twice as many. */
    void (*apply)(const uint8_t *a, const uint8_t *b, uint8_t *result);
    bool takes_floats;
};

/* Each is ended by {0}. */
typedef const struct vector_function vector_functions[];
extern vector_functions functions_generic, EVERY_TIER(functions);
