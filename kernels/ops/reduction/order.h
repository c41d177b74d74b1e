/*
 * The order that arg_reduce, top_k and non_max_suppression share. Its keys are unsigned integers,
 * so it is total whatever the values are: NaN is the greatest, and the two zeros are equal.
 */
#pragma once

#include "kernels/ops/pointwise/exact.h"
#include "kernels/ops/reduction/lines.h"

#define ORDERED_TYPES (REAL_TYPES | TYPE(U8) | TYPE(I8) | TYPE(I32) | TYPE(I64))

static inline uint64_t float_key(float value)
{
    const float canonical = value + 0.0f;
    uint32_t bits;
    memcpy(&bits, &canonical, sizeof bits);
    return value != value ? UINT32_MAX : bits >> 31 ? ~bits : bits | 1u << 31;
}

static inline uint64_t integer_key(int64_t value)
{
    return (uint64_t)value ^ UINT64_C(1) << 63;
}

/* For references. */
static inline uint64_t element_key(const struct tensor *tensor, size_t index)
{
    if (tensor->dtype == ACLD_I32 || tensor->dtype == ACLD_I64)
        return integer_key(integer_get(tensor, index));
    return float_key((float)element_get(tensor->dtype, tensor->data, index));
}
