/*
 * Weighted sums of three 8-bit channels, to 22 bits. Each weight is the product of an 8-bit factor
 * and a 16-bit scale, which lets the narrow multiplications of every tier reach that precision:
 *
 *     (scales[0] * (factors[0] * first + factors[1] * middle) +
 *      scales[1] * (factors[2] * last + factors[3] * middle) + offset) >> 22, saturated
 *
 * Each pair of factors adds up to at most 128 either way, so the inner sums fit 16 bits.
 */
#pragma once

#include "kernels/simd/interleave.h"

/* In each block, the lanes of `a` and then those of `b`, divided by 64 and saturated. */
INLINE u8v narrow_blocks_by_64(i16v a, i16v b)
{
#if defined(SIMD_neon)
    return vqshrun_high_n_s16(vqshrun_n_s16(a, 6), b, 6);
#elif defined(X86)
    return (u8v)X86(packus_epi16)((native)(a >> 6), (native)(b >> 6));
#else
    return narrow_i16_u8(a >> 6, b >> 6);
#endif
}

/* The high 16 bits of each lane, from `even` and `odd` in turn. */
INLINE u16v high_words(u32v even, u32v odd)
{
#if defined(SIMD_neon)
    return vtrn2q_u16((uint16x8_t)even, (uint16x8_t)odd);
#elif defined(SIMD_avx2)
    return (u16v)_mm256_blend_epi16((native)(even >> 16), (native)odd, 0xaa);
#else
    return (u16v)(even >> 16 | (odd & 0xffff0000));
#endif
}

#if defined(SIMD_neon)

/* Multiplications take no mixed signs, so channels are moved down by 128 and the offset up. */
INLINE u8v weigh_vector(const uint8_t *from, int channels, const int8_t *factors,
                        const int16_t *scales, int32_t offset)
{
    u8v pixels[4];
    split_channels(pixels, from, channels, 1);
    const i8v middle = (i8v)(pixels[1] ^ 128);
    i32v sums[4] = {0};
    UNROLLED
    for (int k = 0; k < 2; k++) {
        const i8v outer = (i8v)(pixels[2 * k] ^ 128);
        const i8v a = splat_i8(factors[2 * k]), b = splat_i8(factors[2 * k + 1]);
        const i16v halves[2] = {
            vmlal_s8(vmull_s8(vget_low_s8(outer), vget_low_s8(a)), vget_low_s8(middle),
                     vget_low_s8(b)),
            vmlal_high_s8(vmull_high_s8(outer, a), middle, b),
        };
        UNROLLED
        for (int i = 0; i < 4; i++) {
            const int16x4_t low = vget_low_s16(halves[i / 2]);
            if (i % 2)
                sums[i] = k ? vmlal_high_n_s16(sums[i], halves[i / 2], scales[k])
                            : vmull_high_n_s16(halves[i / 2], scales[k]);
            else
                sums[i] = k ? vmlal_n_s16(sums[i], low, scales[k]) : vmull_n_s16(low, scales[k]);
        }
        offset += 128 * scales[k] * (factors[2 * k] + factors[2 * k + 1]);
    }
    const i32v start = splat_i32(offset);
    return narrow_blocks_by_64(vaddhn_high_s32(vaddhn_s32(sums[0], start), sums[1], start),
                               vaddhn_high_s32(vaddhn_s32(sums[2], start), sums[3], start));
}

#elif defined(X86)

/* Each block takes four pixels at a time, as (first, middle, last, middle). */
INLINE u8v weigh_vector(const uint8_t *from, int channels, const int8_t *factors,
                        const int16_t *scales, int32_t offset)
{
    const u8v lane = block_indexes();
    const u8v order = lane / 4 * (uint8_t)channels + lane % 4 - lane % 4 / 3 * 2;
    int32_t all_factors, both_scales;
    memcpy(&all_factors, factors, sizeof all_factors);
    memcpy(&both_scales, scales, sizeof both_scales);
    native sums[4];
    UNROLLED
    for (int i = 0; i < 4; i++) {
        const uint8_t early = i == 3 && channels == 3 ? 4 : 0; /* not to read past the end */
        const u8v blocks = load_blocks(from + 4 * i * channels - early, channels * BLOCK_BYTES);
        const native pairs = X86(maddubs_epi16)((native)shuffle_blocks(blocks, order + early),
                                                (native)splat_i32(all_factors));
        sums[i] =
            (native)((dot_pairs_i16((i16v)pairs, (i16v)splat_i32(both_scales)) + offset) >> 22);
    }
    return (u8v)X86(packus_epi16)(X86(packs_epi32)(sums[0], sums[1]),
                                  X86(packs_epi32)(sums[2], sums[3]));
}

#else

INLINE u8v weigh_vector(const uint8_t *from, int channels, const int8_t *factors,
                        const int16_t *scales, int32_t offset)
{
    const int32_t first = scales[0] * factors[0], last = scales[1] * factors[2];
    const int32_t middle = scales[0] * factors[1] + scales[1] * factors[3];
    u8v result;
    for (int i = 0; i < LANES_8; i++, from += channels)
        result[i] = (uint8_t)clamp(
            (first * from[0] + middle * from[1] + last * from[2] + offset) >> 22, 0, UINT8_MAX);
    return result;
}

#endif

/* Weighs at most `n` pixels, at least one, of 3 or 4 interleaved channels. */
INLINE u8v weigh_pixels(const uint8_t *from, int channels, const int8_t factors[4],
                        const int16_t scales[2], int32_t offset, ptrdiff_t n)
{
    if (n >= LANES_8)
        return weigh_vector(from, channels, factors, scales, offset);
    uint8_t part[4 * LANES_8] = {0};
    memcpy(part, from, (size_t)(n * channels));
    return weigh_vector(part, channels, factors, scales, offset);
}
