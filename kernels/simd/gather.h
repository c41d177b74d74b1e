/* Loads from places that a table names. */
#pragma once

#include "kernels/simd/vector.h"

/* Block k is at starts[k] bytes. */
INLINE u8v gather_blocks(const void *from, const int32_t starts[BLOCKS])
{
    const char *bytes = from;
#if defined(SIMD_avx512)
    const __m256i low =
        _mm256_loadu2_m128i((const void *)(bytes + starts[1]), (const void *)(bytes + starts[0]));
    const __m256i high =
        _mm256_loadu2_m128i((const void *)(bytes + starts[3]), (const void *)(bytes + starts[2]));
    return (u8v)_mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
#elif defined(SIMD_avx2)
    return (u8v)_mm256_loadu2_m128i((const void *)(bytes + starts[1]),
                                    (const void *)(bytes + starts[0]));
#else
    return load_bytes(bytes + starts[0], VECTOR_BYTES);
#endif
}
