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

/* Puts in memory order two vectors whose blocks alternate, as zipping leaves them. */
INLINE void order_blocks(void *pair)
{
#if defined(X86)
    native in[2];
    memcpy(in, pair, sizeof in);
#if defined(SIMD_avx512)
    const native first = _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11);
    const native out[2] = {_mm512_permutex2var_epi64(in[0], first, in[1]),
                           _mm512_permutex2var_epi64(in[0], first + 4, in[1])};
#else
    const native out[2] = {_mm256_permute2x128_si256(in[0], in[1], 0x20),
                           _mm256_permute2x128_si256(in[0], in[1], 0x31)};
#endif
    memcpy(pair, &out[0], sizeof out[0]);
    memcpy((char *)pair + sizeof out[0], &out[1], sizeof out[1]);
#endif
}

enum { MOST_BYTE_WEIGHT = 64 };

/*
 * Adds a * weights[0] + b * weights[1] to 16-bit sums, which then need order_blocks(). The weights
 * are within MOST_BYTE_WEIGHT of 0.
 */
INLINE void add_byte_products(u16v sums[2], u8v a, u8v b, const int8_t weights[2])
{
#if defined(X86)
    uint16_t both;
    memcpy(&both, weights, sizeof both);
    const native pairs = (native)splat_u16(both);
    sums[0] += (u16v)X86(maddubs_epi16)((native)zip_blocks_low(a, b, 1), pairs);
    sums[1] += (u16v)X86(maddubs_epi16)((native)zip_blocks_high(a, b, 1), pairs);
#else
    UNROLLED
    for (int i = 0; i < 2; i++) {
        const u8v bytes = i ? b : a;
#if defined(SIMD_neon)
        /* Known weights of 0 and 1 do better as plain arithmetic. */
        if (!__builtin_constant_p(weights[i]) || weights[i] * weights[i] > 1) {
            const u8v size = splat_u8((uint8_t)(weights[i] < 0 ? -weights[i] : weights[i]));
            const uint8x8_t low = vget_low_u8(bytes), factor = vget_low_u8(size);
            sums[0] =
                weights[i] < 0 ? vmlsl_u8(sums[0], low, factor) : vmlal_u8(sums[0], low, factor);
            sums[1] = weights[i] < 0 ? vmlsl_high_u8(sums[1], bytes, size)
                                     : vmlal_high_u8(sums[1], bytes, size);
            continue;
        }
#endif
        sums[0] += (uint16_t)weights[i] * widen_low_u8(bytes);
        sums[1] += (uint16_t)weights[i] * widen_high_u8(bytes);
    }
#endif
}
