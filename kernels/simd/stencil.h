/* For kernels that read many neighbours of each element, and whose output is never an input. */
#pragma once

#include "kernels/simd/vector.h"

/*
 * As EACH_VECTOR, but a tail is a whole step that overlaps the one before, since each partial load
 * costs a call. The second copy of the body serves only a count below one step.
 */
#define EACH_VECTOR_OVERLAPPING(x, n, count, step, ...)                                            \
    do {                                                                                           \
        const ptrdiff_t x##_end = (ptrdiff_t)(count), x##_last = x##_end - (step);                 \
        if (x##_last < 0) {                                                                        \
            const ptrdiff_t x = 0, n = x##_end;                                                    \
            __VA_ARGS__                                                                            \
            break;                                                                                 \
        }                                                                                          \
        for (ptrdiff_t x = 0; x != x##_end;)                                                       \
            for (x = x < x##_last ? x : x##_last; x <= x##_last; x += (step)) {                    \
                const ptrdiff_t n = (step);                                                        \
                __VA_ARGS__                                                                        \
            }                                                                                      \
    } while (0)

/*
 * Half 0 or 1 of a vector of bytes, widened. NEON shares one load between the halves and widens
 * in the arithmetic that follows, where x86 widens in the load.
 */
INLINE u16v load_u8_half(const uint8_t *from, ptrdiff_t n, int half)
{
#if defined(SIMD_neon)
    return half ? widen_high_u8(load_u8(from, n)) : widen_low_u8(load_u8(from, n));
#else
#if defined(X86)
    /* GCC folds the load into the widening only when it has the intrinsic's own type. */
    __typeof__(low_half((native){0})) bytes;
    if (n >= LANES_8) {
        memcpy(&bytes, from + half * LANES_16, sizeof bytes);
        return (u16v)X86(cvtepu8_epi16)(bytes);
    }
#endif
    return load_u8_as_u16(from + half * LANES_16, n - half * LANES_16);
#endif
}

INLINE void store_u16_pair(uint16_t *to, const u16v *halves, ptrdiff_t n)
{
    store_u16(to, halves[0], n);
    store_u16(to + LANES_16, halves[1], n - LANES_16);
}

/* Two vectors whose blocks alternate, as zipping leaves them, put in memory order. */
INLINE void order_blocks(u8v pair[2])
{
#if defined(SIMD_avx512)
    const native low = (native)pair[0], high = (native)pair[1];
    const native first = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
    pair[0] = (u8v)_mm512_permutex2var_epi64(low, first, high);
    pair[1] = (u8v)_mm512_permutex2var_epi64(low, first + 4, high);
#elif defined(SIMD_avx2)
    const native low = (native)pair[0], high = (native)pair[1];
    pair[0] = (u8v)_mm256_permute2x128_si256(low, high, 0x20);
    pair[1] = (u8v)_mm256_permute2x128_si256(low, high, 0x31);
#endif
}
