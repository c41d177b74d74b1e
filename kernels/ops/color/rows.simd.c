#include "kernels/ops/color/stages.h"
#include "kernels/simd/weigh.h"

/* The last pixel goes alone, since a whole pixel from its channel onwards may not be there. */
INLINE void pick(const struct row *row, size_t size, int channels)
{
    const uint8_t *in = (const uint8_t *)row->in[0][0] + *(const uint32_t *)row->state * size;
    uint8_t *out = row->out[0];
    const size_t last = row->count - 1;
    if (channels == 1) {
        memcpy(out, in, row->count * size);
        return;
    }
    EACH_VECTOR(x, n, last, (ptrdiff_t)(VECTOR_BYTES / size), {
        u8v vectors[MAX_CHANNELS];
        load_interleaved(vectors, in + x * size * channels, channels, size, n);
        store_interleaved(out + x * size, vectors, 1, size, n);
    });
    memcpy(out + last * size, in + last * size * channels, size);
}

INLINE void merge(const struct row *row, size_t size, int channels)
{
    const uint8_t *in[MAX_CHANNELS];
    uint8_t *out = row->out[0];
    for (int c = 0; c < channels; c++)
        in[c] = row->in[c][0];
    EACH_VECTOR(x, n, row->count / channels, (ptrdiff_t)(VECTOR_BYTES / size), {
        u8v vectors[MAX_CHANNELS];
        for (int c = 0; c < channels; c++)
            load_interleaved(&vectors[c], in[c] + x * size, 1, size, n);
        store_interleaved(out + x * size * channels, vectors, channels, size, n);
    });
}

INLINE u8v average_across(const uint8_t *from, int columns, ptrdiff_t n)
{
    u8v vectors[2];
    load_interleaved(vectors, from, columns, 1, n);
    const u8v left = vectors[0], right = vectors[columns - 1];
    return (left | right) - ((left ^ right) >> 1);
}

INLINE void average(const struct row *row, int columns)
{
    const uint8_t *top = row->in[0][0], *bottom = row->in[0][*(const size_t *)row->state];
    uint8_t *out = row->out[0];
    EACH_VECTOR(x, n, row->count, LANES_8, {
        const u8v above = average_across(top + x * columns, columns, n);
        const u8v below = average_across(bottom + x * columns, columns, n);
        store_u8(out + x, (above & below) + ((above ^ below) >> 1), n);
    });
}

INLINE void reorder(const struct row *row, int from, int to)
{
    const struct conversion *conversion = row->state;
    const bool swaps = conversion->from.components[0].offset != conversion->to.components[0].offset;
    const uint8_t *in = row->in[0][0];
    uint8_t *out = row->out[0];
    EACH_VECTOR(x, n, row->count / to, LANES_8, {
        u8v old[MAX_CHANNELS] = {[3] = splat_u8(filler(3))};
        load_interleaved(old, in + x * from, from, 1, n);
        const u8v new[] = {swaps ? old[2] : old[0], old[1], swaps ? old[0] : old[2], old[3]};
        store_interleaved(out + x * to, new, to, 1, n);
    });
}

INLINE void encode(const struct row *row, int channels)
{
    const struct encoder encoder = *(const struct encoder *)row->state;
    const uint8_t *in = row->in[0][0];
    uint8_t *out = row->out[0];
    EACH_VECTOR(x, n, row->count, LANES_8, {
        const u8v sums = weigh_pixels(in + x * channels, channels, encoder.factors, encoder.scales,
                                      encoder.offset, n);
        store_u8(out + x, sums, n);
    });
}

/* Widens one byte of each of the four pairs in the low or the high half of each block. */
INLINE u32v widen_chroma(u8v pairs, int half, uint8_t byte)
{
    const u8v lane = block_indexes();
    const u8v places = (lane / 4 * 2 + (uint8_t)(8 * half)) | (u8v)((lane % 4 > 0) & -128);
    return (u32v)shuffle_blocks(pairs, places + byte);
}

/* What chroma adds to a channel. It is unsigned only so that it may wrap on the way. */
INLINE u32v chroma_term(const struct decoding *decoding, int c, u8v pairs, int half)
{
    const u32v first = widen_chroma(pairs, half, decoding->first_byte);
    const u32v third = widen_chroma(pairs, half, !decoding->first_byte);
    const u32v sum = c == 0   ? first * (uint32_t)decoding->first
                     : c == 2 ? third * (uint32_t)decoding->third
                              : first * (uint32_t)decoding->middle_by_first +
                                    third * (uint32_t)decoding->middle_by_third;
    return sum + (uint32_t)decoding->offsets[c];
}

/* A channel, in 64ths, in one half of each block, from the pairs of the even and the odd pixels. */
INLINE i16v decode_half(const struct decoding *decoding, int c, u8v luma, const u8v *pairs,
                        bool are_shared, int half)
{
    const u8v raised =
        half ? zip_blocks_high((u8v){0}, luma, 1) : zip_blocks_low((u8v){0}, luma, 1);
    const u32v even = chroma_term(decoding, c, pairs[0], half);
    const i16v chroma =
        are_shared ? (i16v)shuffle_blocks((u8v)even, block_indexes() | 2)
                   : (i16v)(even >> 16 | (chroma_term(decoding, c, pairs[1], half) & ~0xffffu));
    return add_saturate_i16(
        (i16v)multiply_high_u16((u16v)raised, splat_u16((uint16_t)decoding->gain)), chroma);
}

INLINE void load_pairs(u8v *pairs, const uint8_t *from, bool are_shared, ptrdiff_t n)
{
    if (are_shared) {
        pairs[0] = load_u8(from, n);
    } else {
        const u8v both[] = {load_u8(from, 2 * n), load_u8(from + LANES_8, 2 * n - LANES_8)};
        load_interleaved(pairs, n < LANES_8 ? (const void *)both : from, 2, 2, LANES_16);
    }
}

INLINE void decode(const struct row *row, int channels, bool are_shared)
{
    const struct decoding decoding = *(const struct decoding *)row->state;
    const uint8_t *in = row->in[0][0], *chroma = row->in[1][0];
    uint8_t *out = row->out[0];
    EACH_VECTOR(x, n, row->count / channels, LANES_8, {
        const u8v luma =
            subtract_saturate_u8(load_u8(in + x, n), splat_u8((uint8_t)decoding.black));
        u8v pairs[2], pixels[MAX_CHANNELS] = {[3] = splat_u8(filler(3))};
        load_pairs(pairs, chroma + (are_shared ? x : 2 * x), are_shared, n);
        UNROLLED
        for (int c = 0; c < 3; c++)
            pixels[c] = narrow_blocks_by_64(decode_half(&decoding, c, luma, pairs, are_shared, 0),
                                            decode_half(&decoding, c, luma, pairs, are_shared, 1));
        store_interleaved(out + x * channels, pixels, channels, 1, n);
    });
}

/* Defines the row function kind_a or kind_a_b, with those arguments constant. */
#define ROW(name, call)                                                                            \
    static void name(const struct row *row)                                                        \
    {                                                                                              \
        call;                                                                                      \
    }
#define BY_ONE(kind, a) ROW(kind##_##a, kind(row, a))
#define BY_TWO(kind, a, b) ROW(kind##_##a##_##b, kind(row, a, b))
#define BY_CHANNELS(kind, size) BY_TWO(kind, size, 2) BY_TWO(kind, size, 3) BY_TWO(kind, size, 4)

/* clang-format off */
BY_TWO(pick, 1, 1) BY_CHANNELS(pick, 1) BY_CHANNELS(merge, 1)
BY_TWO(pick, 2, 1) BY_CHANNELS(pick, 2) BY_CHANNELS(merge, 2)
BY_TWO(pick, 4, 1) BY_CHANNELS(pick, 4) BY_CHANNELS(merge, 4)
BY_ONE(average, 1) BY_ONE(average, 2)
BY_TWO(reorder, 3, 3) BY_TWO(reorder, 3, 4) BY_TWO(reorder, 4, 3) BY_TWO(reorder, 4, 4)
BY_ONE(encode, 3) BY_ONE(encode, 4)
BY_TWO(decode, 3, 0) BY_TWO(decode, 3, 1) BY_TWO(decode, 4, 0) BY_TWO(decode, 4, 1)

static const struct color_rows rows = {
    .pick = {{pick_1_1, pick_1_2, pick_1_3, pick_1_4},
             {pick_2_1, pick_2_2, pick_2_3, pick_2_4},
             {pick_4_1, pick_4_2, pick_4_3, pick_4_4}},
    .merge = {{merge_1_2, merge_1_3, merge_1_4},
              {merge_2_2, merge_2_3, merge_2_4},
              {merge_4_2, merge_4_3, merge_4_4}},
    .average = {average_1, average_2},
    .reorder = {{reorder_3_3, reorder_3_4}, {reorder_4_3, reorder_4_4}},
    .encode = {encode_3, encode_4},
    .decode = {{decode_3_0, decode_3_1}, {decode_4_0, decode_4_1}},
};
/* clang-format on */

bool TIERED(conversion_configure)(struct builder *builder, const struct node *node)
{
    return add_conversion_stages(builder, node->parameters, &rows);
}
