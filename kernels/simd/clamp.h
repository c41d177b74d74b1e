/* A clamp that lets NaN through, which min_f32() and max_f32() do not on every tier. */
#pragma once

#include "kernels/simd/vector.h"

INLINE f32v clamp_f32(f32v vector, f32v low, f32v high)
{
#if defined(SIMD_neon)
    return vminq_f32(vmaxq_f32(vector, low), high);
#else
    return min_f32(high, max_f32(low, vector));
#endif
}
