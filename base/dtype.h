/* Element types: names, sizes, ranges, and slow but exact access to one element of any type. */
#pragma once

#include <acld/types.h>

#include "base/base.h"

enum { DTYPE_COUNT = ACLD_BOOL + 1 };

struct dtype {
    size_t size;
    bool is_float;
    double lowest, highest; /* infinite for floats */
};

/* Both are indexed by acld_dtype. NULL ends the names. */
extern const struct dtype dtypes[DTYPE_COUNT];
extern const char *const dtype_names[DTYPE_COUNT + 1];

static inline size_t dtype_size(acld_dtype dtype)
{
    return dtypes[dtype].size;
}

static inline const char *dtype_name(acld_dtype dtype)
{
    return dtype_names[dtype];
}

/* Exact, except for an i64 beyond 2^53. */
double element_get(acld_dtype dtype, const void *elements, size_t index);

/* Floats round to nearest. Integers truncate and saturate, and NaN becomes 0. */
void element_set(acld_dtype dtype, void *elements, size_t index, double value);
