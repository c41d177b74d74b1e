/* AVX-512 F, BW, DQ, VL, VBMI and VNNI. generic.h says what each function does. */
#pragma once

#include <immintrin.h>

typedef __m512i native;
#define X86(name) _mm512_##name

INLINE __m256i low_half(native vector)
{
    return _mm512_castsi512_si256(vector);
}

INLINE __m256i high_half(native vector)
{
    return _mm512_extracti64x4_epi64(vector, 1);
}

/* A pack works block by block, which interleaves its two sources. */
INLINE native packs_in_order(native packed)
{
    return _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed);
}

#include "kernels/simd/x86.h"

INLINE u8v load_part(const void *from, size_t bytes)
{
    return (u8v)_mm512_maskz_loadu_epi8(_bzhi_u64(UINT64_MAX, (unsigned)bytes), from);
}

INLINE void store_part(void *to, u8v vector, size_t bytes)
{
    _mm512_mask_storeu_epi8(to, _bzhi_u64(UINT64_MAX, (unsigned)bytes), (native)vector);
}

INLINE u8v load_half(const void *from)
{
    return (u8v)_mm512_castsi256_si512(_mm256_loadu_si256(from));
}

INLINE void store_half(void *to, u8v vector)
{
    _mm256_storeu_si256(to, low_half((native)vector));
}

INLINE u32v load_quarter_u8(const uint8_t *from)
{
    return (u32v)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
}

INLINE u8v load_blocks(const void *from, ptrdiff_t stride)
{
    const char *bytes = from;
    native vector = _mm512_castsi128_si512(_mm_loadu_si128(from));
    vector = _mm512_inserti32x4(vector, _mm_loadu_si128((const void *)(bytes + stride)), 1);
    vector = _mm512_inserti32x4(vector, _mm_loadu_si128((const void *)(bytes + 2 * stride)), 2);
    return (u8v)_mm512_inserti32x4(vector, _mm_loadu_si128((const void *)(bytes + 3 * stride)), 3);
}

INLINE void store_blocks(void *to, ptrdiff_t stride, u8v vector)
{
    char *bytes = to;
    _mm_storeu_si128(to, _mm512_castsi512_si128((native)vector));
    _mm_storeu_si128((void *)(bytes + stride), _mm512_extracti32x4_epi32((native)vector, 1));
    _mm_storeu_si128((void *)(bytes + 2 * stride), _mm512_extracti32x4_epi32((native)vector, 2));
    _mm_storeu_si128((void *)(bytes + 3 * stride), _mm512_extracti32x4_epi32((native)vector, 3));
}

INLINE bool any_set(u8v vector)
{
    return _mm512_test_epi64_mask((native)vector, (native)vector) != 0;
}
