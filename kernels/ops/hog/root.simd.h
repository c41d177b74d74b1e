/* root.h, lane by lane. */
#pragma once

#include "kernels/ops/hog/root.h"
#include "kernels/simd/vector.h"

INLINE f32v inverse_roots(f32v square)
{
    f32v root = (f32v)(ROOT_GUESS - ((i32v)square >> 1));
    UNROLLED
    for (int step = 0; step < ROOT_STEPS; step++)
        root *= 1.5f - 0.5f * square * root * root;
    return root;
}
