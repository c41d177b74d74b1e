/* AVX2 with FMA and F16C. generic.h says what each function does. */
#pragma once

#include <immintrin.h>

#include "kernels/simd/partial.h"

typedef __m256i native;
#define X86(name) _mm256_##name

INLINE __m128i low_half(native vector)
{
    return _mm256_castsi256_si128(vector);
}

INLINE __m128i high_half(native vector)
{
    return _mm256_extracti128_si256(vector, 1);
}

/* A pack works block by block, which interleaves its two sources. */
INLINE native packs_in_order(native packed)
{
    return _mm256_permute4x64_epi64(packed, _MM_SHUFFLE(3, 1, 2, 0));
}

#include "kernels/simd/x86.h"

INLINE u8v load_half(const void *from)
{
    return (u8v)_mm256_castsi128_si256(_mm_loadu_si128(from));
}

INLINE void store_half(void *to, u8v vector)
{
    _mm_storeu_si128(to, low_half((native)vector));
}

INLINE u32v load_quarter_u8(const uint8_t *from)
{
    return (u32v)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from));
}

INLINE u8v load_blocks(const void *from, ptrdiff_t stride)
{
    return (u8v)_mm256_loadu2_m128i((const void *)((const char *)from + stride), from);
}

INLINE void store_blocks(void *to, ptrdiff_t stride, u8v vector)
{
    _mm256_storeu2_m128i((void *)((char *)to + stride), to, (native)vector);
}

INLINE bool any_set(u8v vector)
{
    return !_mm256_testz_si256((native)vector, (native)vector);
}
