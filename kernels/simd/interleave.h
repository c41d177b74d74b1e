/*
 * Between pixels of 1 to 4 interleaved channels in memory and one vector for each channel. An
 * element has `size` bytes: 1, 2 or 4. Both numbers must be constants.
 */
#pragma once

#include "kernels/simd/vector.h"

/* Each lane's index within its block: constant shuffles are computed from it. */
INLINE u8v block_indexes(void)
{
#define BLOCK 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
#if VECTOR_BYTES == 64
    return (u8v){BLOCK, BLOCK, BLOCK, BLOCK};
#elif VECTOR_BYTES == 32
    return (u8v){BLOCK, BLOCK};
#else
    return (u8v){BLOCK};
#endif
#undef BLOCK
}

#if defined(SIMD_neon)

#define LOAD(bits, count)                                                                          \
    if (8 * size == (bits) && channels == (count)) {                                               \
        const __auto_type loaded = vld##count##q_u##bits(from);                                    \
        for (int c = 0; c < (count); c++)                                                          \
            vectors[c] = (u8v)loaded.val[c];                                                       \
    }
#define STORE(bits, count)                                                                         \
    if (8 * size == (bits) && channels == (count)) {                                               \
        __typeof__(vld##count##q_u##bits(to)) stored;                                              \
        for (int c = 0; c < (count); c++)                                                          \
            stored.val[c] = (__typeof__(stored.val[0]))vectors[c];                                 \
        vst##count##q_u##bits(to, stored);                                                         \
    }
#define EVERY_COUNT(X, bits) X(bits, 2) X(bits, 3) X(bits, 4)
#define EVERY_SHAPE(X) EVERY_COUNT(X, 8) EVERY_COUNT(X, 16) EVERY_COUNT(X, 32)

INLINE void split_channels(u8v *vectors, const void *from, int channels, size_t size)
{
    EVERY_SHAPE(LOAD);
}

INLINE void join_channels(void *to, const u8v *vectors, int channels, size_t size)
{
    EVERY_SHAPE(STORE);
}

#undef LOAD
#undef STORE
#undef EVERY_COUNT
#undef EVERY_SHAPE

#elif defined(SIMD_avx2) || defined(SIMD_avx512)

/* Block k of every vector comes from the k-th run of `channels` blocks, so no byte changes block.
 */

/* In each block, the elements at these indexes, which wrap around. */
INLINE u8v shuffle_elements(u8v vector, u8v indexes, uint8_t size)
{
    return shuffle_blocks(vector, indexes * size % BLOCK_BYTES + block_indexes() % size);
}

/* Takes each element from the vector that `sources` names, modulo 3. */
INLINE u8v blend_three(const u8v *vectors, u8v sources)
{
    const i8v is_first = sources % 3 == 0, is_second = sources % 3 == 1;
#if defined(SIMD_avx2)
    const native rest = X86(blendv_epi8)((native)vectors[2], (native)vectors[1], (native)is_second);
    return (u8v)X86(blendv_epi8)(rest, (native)vectors[0], (native)is_first);
#else
    return select_u8(is_first, vectors[0], select_u8(is_second, vectors[1], vectors[2]));
#endif
}

/*
 * With three channels, a channel's elements lie at different places in each of three blocks, so
 * a blend collects them and one shuffle orders them. Modulo 3, `lanes` is its own inverse.
 */
INLINE void split_channels(u8v *vectors, const void *from, int channels, size_t size)
{
    const uint8_t bytes = (uint8_t)size, count = (uint8_t)channels, lanes = BLOCK_BYTES / bytes;
    const uint8_t run = lanes / count;
    const u8v lane = block_indexes() / bytes;
    u8v blocks[4];
    UNROLLED
    for (int k = 0; k < channels; k++) {
        blocks[k] = load_blocks((const char *)from + k * BLOCK_BYTES, channels * BLOCK_BYTES);
        if (channels != 3 && run > 1)
            blocks[k] = shuffle_elements(blocks[k], lane % run * count + lane / run, bytes);
    }
    if (channels != 3)
        transpose_blocks(blocks, BLOCK_BYTES / count);
    UNROLLED
    for (uint8_t c = 0; c < count; c++) {
        if (channels == 3)
            vectors[c] = shuffle_elements(blend_three(blocks, (2 * lane + c) % 3 * lanes),
                                          3 * lane + c, bytes);
        else
            vectors[c] = blocks[c];
    }
}

/* Block k of every vector goes to the k-th run. Stores are scarcer than shuffles on AVX2. */
INLINE void store_runs(char *to, const u8v *vectors, int count)
{
    UNROLLED
    for (int k = 0; k < count; k++) {
#if defined(SIMD_avx2)
        const native a = (native)vectors[2 * k % count], b = (native)vectors[(2 * k + 1) % count];
        const native pair = 2 * k + 1 < count ? _mm256_permute2x128_si256(a, b, 0x20)
                            : 2 * k < count ? _mm256_blend_epi32(a, b, 0xf0)
                                            : _mm256_permute2x128_si256(a, b, 0x31);
        store_bytes(to + k * VECTOR_BYTES, (u8v)pair, VECTOR_BYTES);
#else
        store_blocks(to + k * BLOCK_BYTES, count * BLOCK_BYTES, vectors[k]);
#endif
    }
}

INLINE void join_channels(void *to, const u8v *vectors, int channels, size_t size)
{
    enum { THIRD = 11 }; /* the inverse of 3 modulo any number of lanes */
    const uint8_t bytes = (uint8_t)size, count = (uint8_t)channels, lanes = BLOCK_BYTES / bytes;
    const u8v lane = block_indexes() / bytes;
    u8v mixed[4], blocks[4];
    UNROLLED
    for (uint8_t c = 0; c < count; c++)
        mixed[c] = channels == 3 ? shuffle_elements(vectors[c], (lane - c) * THIRD, bytes)
                   : channels == 2 ? vectors[c]
                   : c % 2 ? zip_blocks_high(vectors[c / 2], vectors[c / 2 + 2], size)
                           : zip_blocks_low(vectors[c / 2], vectors[c / 2 + 2], size);
    UNROLLED
    for (uint8_t k = 0; k < count; k++) {
        const u8v left = mixed[k / 2], right = mixed[k / 2 + count / 2];
        blocks[k] = channels == 3 ? blend_three(mixed, lane + (uint8_t)(k * lanes))
                    : k % 2 ? zip_blocks_high(left, right, size)
                            : zip_blocks_low(left, right, size);
    }
    store_runs(to, blocks, channels);
}

#else

INLINE void split_channels(u8v *vectors, const void *from, int channels, size_t size)
{
    for (size_t i = 0; i < VECTOR_BYTES; i += size)
        for (int c = 0; c < channels; c++)
            memcpy((char *)&vectors[c] + i, (const char *)from + i * channels + c * size, size);
}

INLINE void join_channels(void *to, const u8v *vectors, int channels, size_t size)
{
    for (size_t i = 0; i < VECTOR_BYTES; i += size)
        for (int c = 0; c < channels; c++)
            memcpy((char *)to + i * channels + c * size, (const char *)&vectors[c] + i, size);
}

#endif

/* As other loads and stores, these touch at most `n` pixels, and missing ones load as 0. */
INLINE void load_interleaved(u8v *vectors, const void *from, int channels, size_t size, ptrdiff_t n)
{
    const ptrdiff_t bytes = n * (ptrdiff_t)size;
    if (channels == 1) {
        vectors[0] = load_bytes(from, bytes);
    } else if (bytes >= VECTOR_BYTES) {
        split_channels(vectors, from, channels, size);
    } else {
        u8v part[4] = {0};
        if (n > 0)
            memcpy(part, from, (size_t)(bytes * channels));
        split_channels(vectors, part, channels, size);
    }
}

INLINE void store_interleaved(void *to, const u8v *vectors, int channels, size_t size, ptrdiff_t n)
{
    const ptrdiff_t bytes = n * (ptrdiff_t)size;
    if (channels == 1) {
        store_bytes(to, vectors[0], bytes);
    } else if (bytes >= VECTOR_BYTES) {
        join_channels(to, vectors, channels, size);
    } else if (n > 0) {
        u8v part[4];
        join_channels(part, vectors, channels, size);
        memcpy(to, part, (size_t)(bytes * channels));
    }
}
