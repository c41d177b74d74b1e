/* Bounds that let NaN through, which min_f32() and max_f32() do not on every tier. */
#pragma once

#include "kernels/simd/vector.h"

INLINE f32v at_least(f32v vector, f32v low)
{
#if defined(SIMD_neon)
    return vmaxq_f32(vector, low);
#else
    return max_f32(low, vector);
#endif
}

INLINE f32v at_most(f32v vector, f32v high)
{
#if defined(SIMD_neon)
    return vminq_f32(vector, high);
#else
    return min_f32(high, vector);
#endif
}

INLINE f32v clamp_f32(f32v vector, f32v low, f32v high)
{
    return at_most(at_least(vector, low), high);
}
