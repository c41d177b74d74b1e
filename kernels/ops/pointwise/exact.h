/* For references: integer elements as int64_t, which unlike a double holds them all. */
#pragma once

#include <math.h>

#include "kernels/core/image.h"

static inline int64_t integer_get(const struct tensor *tensor, size_t index)
{
    return tensor->dtype == ACLD_I64 ? ((const int64_t *)tensor->data)[index]
                                     : (int64_t)element_get(tensor->dtype, tensor->data, index);
}

static inline void integer_set(const struct tensor *tensor, size_t index, int64_t value,
                               enum overflow overflow)
{
    const size_t size = dtype_size(tensor->dtype);
    if (tensor->dtype == ACLD_I64 || (overflow == OVERFLOW_WRAP && tensor->dtype != ACLD_BOOL))
        memcpy((char *)tensor->data + index * size, &value, size);
    else
        element_set(tensor->dtype, tensor->data, index, (double)value);
}

/* Any number to any type. One that becomes an integer is first saturated to i64. */
static inline void number_set(const struct tensor *tensor, size_t index, double value,
                              enum rounding rounding, enum overflow overflow)
{
    if (dtypes[tensor->dtype].is_float || tensor->dtype == ACLD_BOOL) {
        element_set(tensor->dtype, tensor->data, index, value);
        return;
    }
    int64_t integer;
    element_set(ACLD_I64, &integer, 0, rounding == ROUNDING_NEAREST ? rint(value) : value);
    integer_set(tensor, index, integer, overflow);
}
