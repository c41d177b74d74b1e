/* Running sums along a row of bytes, for each of 1 to 4 interleaved channels, a constant. */
#pragma once

#include "kernels/simd/interleave.h"

/* Lane i takes the lane at indexes[i], from anywhere in the vector. */
INLINE u32v permute_u32(u32v vector, u32v indexes)
{
#if defined(SIMD_avx512)
    return (u32v)_mm512_permutexvar_epi32((native)indexes, (native)vector);
#elif defined(SIMD_avx2)
    return (u32v)_mm256_permutevar8x32_epi32((native)vector, (native)indexes);
#else
    return (u32v)shuffle_blocks((u8v)vector, (u8v)(indexes * 0x04040404 + 0x03020100));
#endif
}

INLINE u32v lane_indexes_u32(void)
{
    static const uint32_t indexes[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return load_u32(indexes, LANES_32);
}

/* For each place from lane `end` of `sums` on, the last sum of its channel before that lane. */
INLINE u32v carry_from(u32v sums, uint32_t end, u32v places, uint32_t channels)
{
    return permute_u32(sums, end - channels + places % channels);
}

/* Replaces the sums up to the last LANES_16 bytes, at first zero, by those up to the next. */
INLINE void advance_sums(u32v sums[2], u16v bytes, uint8_t channels)
{
    enum { RUN = BLOCK_BYTES / 2 };
    const u32v lane = lane_indexes_u32(), before = sums[1];
    UNROLLED
    for (uint8_t distance = channels; distance < (uint8_t)RUN; distance *= 2)
        bytes += (u16v)shuffle_blocks((u8v)bytes, block_indexes() - (uint8_t)(2 * distance));
    sums[0] = widen_low_u16(bytes);
    sums[1] = widen_high_u16(bytes);

    /* Each run is summed. Joining them before the carry comes in keeps the chain short. */
    for (int k = 0; BLOCKS == 4 && k < 2; k++)
        sums[k] += carry_from(sums[k], RUN, lane % RUN, channels) & (u32v)(lane >= RUN);
    if (BLOCKS > 1)
        sums[1] += carry_from(sums[0], LANES_32, lane, channels);
    sums[0] += carry_from(before, LANES_32, lane, channels);
    sums[1] += carry_from(before, LANES_32, lane + LANES_32, channels);
}
