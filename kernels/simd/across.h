/* For short rows of floats: cheap partial loads and stores, and work across a vector's lanes. */
#pragma once

#include "kernels/simd/vector.h"

INLINE i32v lane_numbers(void)
{
    static const int32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load_i32(numbers, LANES_32);
}

INLINE i32v nan_lanes(f32v vector)
{
    return vector != vector; /* NOLINT(misc-redundant-expression) */
}

/* `vector` in the first n lanes, and `rest` in the others. */
INLINE f32v first_lanes(f32v vector, ptrdiff_t n, f32v rest)
{
    return n >= LANES_32 ? vector : select_f32(lane_numbers() < (int32_t)n, vector, rest);
}

/* As load_f32() and store_f32(), for a positive n. They make no call, which would spill vectors. */
INLINE f32v load_floats(const float *from, ptrdiff_t n)
{
    if (n >= LANES_32)
        return load_f32(from, LANES_32);
#if defined(SIMD_avx512)
    return load_f32(from, n);
#elif defined(SIMD_avx2)
    return _mm256_maskload_ps(from, (native)(lane_numbers() < (int32_t)n));
#else
    return (f32v){from[0], n > 1 ? from[1] : 0, n > 2 ? from[2] : 0, 0};
#endif
}

/* AVX2 has a masked store, but AMD's processors take longer over it than over these. */
INLINE void store_floats(float *to, f32v vector, ptrdiff_t n)
{
    if (n >= LANES_32 || BLOCKS == 4) {
        store_f32(to, vector, n);
        return;
    }
    UNROLLED
    for (int lane = 0; lane < LANES_32 - 1; lane++)
        if (lane < n)
            to[lane] = vector[lane];
}

/* Lane i changes places with lane i ^ distance, for a constant distance. */
INLINE f32v exchange_lanes(f32v vector, int distance)
{
#if defined(__clang__)
    f32v exchanged = vector;
    for (int lane = 0; lane < LANES_32; lane++)
        exchanged[lane] = vector[lane ^ distance];
    return exchanged;
#else
    return __builtin_shuffle(vector, lane_numbers() ^ distance);
#endif
}
