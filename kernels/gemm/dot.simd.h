/*
 * How each tier multiplies bytes. A "unit" is 32 bits: UNIT_DEPTH neighbouring elements of a row of
 * A, or of a column of B. VNNI and dotprod take four bytes to a unit. The other tiers take two
 * 16-bit words, since their instructions for pairs of bytes saturate or overflow.
 */
#pragma once

#include "kernels/simd/convert.h"

#if defined(SIMD_neondot)
#undef TIERED
#define TIERED(name) name##_neondot
#define A_TYPE ACLD_I8
#define UNIT_DEPTH 4
#elif defined(SIMD_avx512)
#define A_TYPE ACLD_U8
#define UNIT_DEPTH 4
#else
#define A_TYPE ACLD_U16
#define UNIT_DEPTH 2
#endif

enum { UNIT_BYTES = 4 };

/* Each lane's unit of B, from signed elements that fit. */
INLINE u8v join_units(const i32v elements[UNIT_DEPTH])
{
#if defined(SIMD_neon) && !defined(SIMD_neondot)
    /* A widening multiplication takes half a vector, so each depth has a half to itself. */
    return (u8v)narrow_i32_i16(elements[0], elements[1]);
#else
    enum { BITS = 32 / UNIT_DEPTH };
    u32v units = {0};
    for (int k = 0; k < UNIT_DEPTH; k++)
        units |= ((u32v)elements[k] & ((1u << BITS) - 1)) << k * BITS;
    return (u8v)units;
#endif
}

#if defined(SIMD_neon)

/* The intrinsics take nothing but a literal for a lane. */
#define AT_UNIT(expression)                                                                        \
    (unit == 0   ? expression(0)                                                                   \
     : unit == 1 ? expression(1)                                                                   \
     : unit == 2 ? expression(2)                                                                   \
                 : expression(3))

/* Adds to each lane the product of its unit of `b` with that one unit of `a`. */
INLINE u32v dot_add(u32v sums, u8v a, int unit, u8v b)
{
#if defined(SIMD_neondot)
#define DOT(k) vdotq_laneq_s32((i32v)sums, (i8v)b, (i8v)a, k)
#else
#define DOT(k)                                                                                     \
    vmlal_high_laneq_s16(vmlal_laneq_s16((i32v)sums, vget_low_s16((i16v)b), (i16v)a, 2 * (k)),     \
                         (i16v)b, (i16v)a, 2 * (k) + 1)
#endif
    return (u32v)AT_UNIT(DOT);
}

#undef DOT
#undef AT_UNIT

#else

/*
 * Adds to each lane the product of its units of `a` and `b`. Left to itself, GCC copies the sums of
 * the one instruction and regroups those of the other, and either way runs out of registers.
 */
INLINE u32v dot_add(u32v sums, u8v a, int unit, u8v b)
{
#if defined(SIMD_avx512)
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
#elif defined(SIMD_avx2)
    u32v products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+x"(sums), "=&x"(products)
            : "x"(a), "x"(b));
#else
    sums += (u32v)dot_pairs_i16((i16v)a, (i16v)b);
#endif
    return sums;
}

#endif

/*
 * A depthwise convolution takes two taps at a time, each a vector of u8 channels, into a quad of
 * sums. pair_index() says where a channel's weight for the first or second tap lies.
 */
#if defined(SIMD_neon)

INLINE size_t pair_index(size_t channel, size_t tap)
{
    return tap * LANES_8 + channel;
}

INLINE void multiply_add_pair(u32v sums[QUAD], u8v first, u8v second, const int16_t *weights)
{
    UNROLLED
    for (int k = 0; k < QUAD; k++) {
        const u8v bytes = k < 2 ? first : second;
        const i16v a = (i16v)(k % 2 ? widen_high_u8(bytes) : widen_low_u8(bytes));
        const i16v b = load_i16(weights + k * LANES_16, LANES_16);
        u32v *pair = sums + k % 2 * 2;
        pair[0] = (u32v)vmlal_s16((i32v)pair[0], vget_low_s16(a), vget_low_s16(b));
        pair[1] = (u32v)vmlal_high_s16((i32v)pair[1], a, b);
    }
}

#else

/* Zips work block by block, so sum k has the kth four channels of each block. */
INLINE size_t pair_index(size_t channel, size_t tap)
{
    const size_t lane = channel / BLOCK_BYTES * 4 + channel % 4;
    return channel % BLOCK_BYTES / 4 * LANES_16 + 2 * lane + tap;
}

INLINE void multiply_add_pair(u32v sums[QUAD], u8v first, u8v second, const int16_t *weights)
{
    UNROLLED
    for (int k = 0; k < QUAD; k++) {
        const u8v both =
            k < 2 ? zip_blocks_low(first, second, 1) : zip_blocks_high(first, second, 1);
        const u8v zero = {0};
        const u8v words = k % 2 ? zip_blocks_high(both, zero, 1) : zip_blocks_low(both, zero, 1);
        sums[k] += (u32v)dot_pairs_i16((i16v)words, load_i16(weights + k * LANES_16, LANES_16));
    }
}

#endif

/* Puts the sums of multiply_add_pair() in the order of their channels. */
INLINE void order_channels(u32v sums[QUAD])
{
#if defined(SIMD_avx512)
#define GATHER(a, b, odd) _mm512_shuffle_i32x4(a, b, (odd) ? 0xdd : 0x88)
#elif defined(SIMD_avx2)
#define GATHER(a, b, odd) _mm256_permute2x128_si256(a, b, (odd) ? 0x31 : 0x20)
#endif
#if defined(X86)
    /* Each round gathers the even blocks of the quad, and then the odd ones. */
    UNROLLED
    for (int round = 1; round < BLOCKS; round *= 2) {
        const native a = (native)sums[0], b = (native)sums[1], c = (native)sums[2],
                     d = (native)sums[3];
        sums[0] = (u32v)GATHER(a, b, false);
        sums[1] = (u32v)GATHER(c, d, false);
        sums[2] = (u32v)GATHER(a, b, true);
        sums[3] = (u32v)GATHER(c, d, true);
    }
#undef GATHER
#endif
}

/* Four vectors as u8, with `zero` added, saturated. */
INLINE u8v narrow_levels(const i32v quad[QUAD], i16v zero)
{
#if defined(X86)
    /* Packs work block by block, and one permutation makes up for all three. */
    const i16v first = (i16v)X86(packs_epi32)((native)quad[0], (native)quad[1]);
    const i16v second = (i16v)X86(packs_epi32)((native)quad[2], (native)quad[3]);
    const u32v bytes = (u32v)X86(packus_epi16)((native)add_saturate_i16(first, zero),
                                               (native)add_saturate_i16(second, zero));
#if defined(SIMD_avx512)
    const u32v order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return (u8v)_mm512_permutexvar_epi32((native)order, (native)bytes);
#else
    const u32v order = {0, 4, 1, 5, 2, 6, 3, 7};
    return (u8v)_mm256_permutevar8x32_epi32((native)bytes, (native)order);
#endif
#else
    return narrow_i16_u8(add_saturate_i16(narrow_i32_i16(quad[0], quad[1]), zero),
                         add_saturate_i16(narrow_i32_i16(quad[2], quad[3]), zero));
#endif
}
