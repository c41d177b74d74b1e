/* The choice of a method, and the two that serve any footprint a row at a time. */
#include "kernels/ops/rank/keys.simd.h"

enum { UNROLL = 4, STEP = UNROLL * LANES_8 };

INLINE void extreme_of_rows(const uint8_t *const *sources, int count, uint8_t *out, size_t bytes,
                            size_t size, bool is_greatest)
{
    EACH_VECTOR_OVERLAPPING(x, n, bytes, 2 * LANES_8, {
        u8v kept[2];
        for (int i = 0; i < count; i++)
            for (int k = 0; k < 2; k++) {
                const u8v keys = load_u8(sources[i] + x + k * LANES_8, n - k * LANES_8);
                kept[k] = i == 0        ? keys
                          : is_greatest ? greatest(kept[k], keys, size)
                                        : least(kept[k], keys, size);
            }
        for (int k = 0; k < 2; k++)
            store_u8(out + x + k * LANES_8, kept[k], n - k * LANES_8);
    });
}

/* Takes three or five rows at a time, one being the result so far. A repeat does no harm. */
INLINE void take_extreme(const struct row *row, size_t size, bool is_greatest)
{
    const struct offsets members = ((const struct gather *)row->state)->members;
    const uint8_t *sources[5] = {member_row(row, members.items[0])};
    size_t next = 1;
    do {
        for (size_t i = 0; i < 4; i++)
            sources[1 + i] = member_row(row, members.items[min_size(next + i, members.count - 1)]);
        if (next + 2 >= members.count)
            extreme_of_rows(sources, 3, row->out[0], row->count * size, size, is_greatest);
        else
            extreme_of_rows(sources, 5, row->out[0], row->count * size, size, is_greatest);
        sources[0] = row->out[0];
        next += 4;
    } while (next < members.count);
}

FOR_EACH_KEY_SIZE(take_least, take_extreme(row, size, false))
FOR_EACH_KEY_SIZE(take_greatest, take_extreme(row, size, true))

/*
 * Filtering along an axis spoils the border there. So the first factor to do so makes an image that
 * is larger by what the later ones reach, and they use that up.
 */
static bool add_extremes(struct builder *builder, const struct selection *selection,
                         struct value *input, struct value *output)
{
    struct footprint factors[MOST_FACTORS];
    const size_t count = footprint_factor(builder, &selection->footprint, factors);
    const struct offset radius = selection->footprint.radius;
    struct offset rest = radius;
    for (size_t i = 0; i < count; i++) {
        rest.y = (int16_t)(rest.y - factors[i].radius.y);
        rest.x = (int16_t)(rest.x - factors[i].radius.x);
        struct tensor shape = output->tensor;
        shape.shape[0] += rest.y < radius.y ? 2 * (size_t)rest.y : 0;
        shape.shape[1] += rest.x < radius.x ? 2 * (size_t)rest.x : 0;
        struct value *next = i + 1 < count ? builder_temporary(builder, shape) : output;
        add_gather(builder, selection->rank ? take_greatest : take_least,
                   0.008 * (double)(factors[i].members.count + 2),
                   &(struct selection){factors[i], .border = selection->border}, input, next);
        input = next;
    }
    return builder->error.status == ACLD_OK;
}

INLINE u8v splat_key(uint32_t key, size_t size)
{
    return (u8v)splat_u32(key * (size == 1 ? 0x01010101 : size == 2 ? 0x00010001 : 1));
}

/* All ones in the lanes where a > b, as signed integers, which x86 compares in one instruction. */
INLINE u8v exceeds(u8v a, u8v b, size_t size)
{
    return size == 1   ? (u8v)((i8v)a > (i8v)b)
           : size == 2 ? (u8v)((i16v)a > (i16v)b)
                       : (u8v)((i32v)a > (i32v)b);
}

/* A lane of 32 bits holds its count twice, which compares just as well. */
INLINE u8v count_lanes(u8v counts, u8v mask, size_t size)
{
    return size == 1 ? counts - mask : (u8v)((u16v)counts - (u16v)mask);
}

/*
 * The answer is the greatest key with at most `rank` members below it, which is found bit by bit.
 * The input is keys with the top bit flipped, so that they compare as signed integers.
 */
INLINE void bisect(const struct row *row, size_t size)
{
    const uint32_t top_bit = 1u << (8 * size - 1);
    const struct gather gather = *(const struct gather *)row->state;
    const u8v top = splat_key(top_bit, size);
    const u8v rank = splat_key((uint32_t)gather.rank, min_size(size, 2)) ^ top;
    uint8_t *out = row->out[0];
    EACH_VECTOR_OVERLAPPING(x, n, row->count * size, STEP, {
        u8v found[UNROLL], below[UNROLL];
        for (int k = 0; k < UNROLL; k++)
            found[k] = top;
        for (uint32_t bit = top_bit; bit; bit /= 2) {
            const u8v guess = splat_key(bit, size);
            for (int k = 0; k < UNROLL; k++) {
                found[k] ^= guess;
                below[k] = top;
            }
            for (size_t i = 0; i < gather.members.count; i++) {
                const uint8_t *from = member_row(row, gather.members.items[i]) + x;
                for (int k = 0; k < UNROLL; k++) {
                    const u8v keys = load_u8(from + k * LANES_8, n - k * LANES_8);
                    below[k] = count_lanes(below[k], exceeds(found[k], keys, size), size);
                }
            }
            for (int k = 0; k < UNROLL; k++)
                found[k] ^= guess & exceeds(below[k], rank, size);
        }
        for (int k = 0; k < UNROLL; k++)
            store_u8(out + x + k * LANES_8, found[k] ^ top, n - k * LANES_8);
    });
}

FOR_EACH_KEY_SIZE(take_rank, bisect(row, size))

/* The bits to flip in an element, by its top bit. They differ only for elements of 32 bits. */
struct flips {
    size_t size;
    uint32_t if_clear, if_set;
};

static void flip_bits(const struct row *row)
{
    const struct flips *flips = row->state;
    const u32v if_clear = (u32v)splat_key(flips->if_clear, flips->size);
    const u32v change = (u32v)splat_key(flips->if_set, flips->size) ^ if_clear;
    const uint8_t *in = row->in[0][0];
    uint8_t *out = row->out[0];
    EACH_VECTOR_OVERLAPPING(x, n, row->count * flips->size, STEP, {
        for (int k = 0; k < STEP; k += LANES_8) {
            const u32v words = (u32v)load_u8(in + x + k, n - k);
            const u32v flipped = words ^ if_clear ^ (change & (u32v)((i32v)words >> 31));
            store_u8(out + x + k, (u8v)flipped, n - k);
        }
    });
}

static bool add_flips(struct builder *builder, uint32_t if_clear, uint32_t if_set,
                      struct value *input, struct value *output)
{
    const struct flips flips = {dtype_size(input->tensor.dtype), if_clear, if_set};
    const struct stage stage = {
        .run = flip_bits,
        .state = builder_copy(builder, &flips, sizeof flips),
        .taps = {{image_plane(input)}},
        .outputs = {image_plane(output)},
        .cost = 0.03 * (double)flips.size,
    };
    return builder_add_stage(builder, &stage);
}

static bool add_selection(struct builder *builder, struct selection selection, struct value *input,
                          struct value *output)
{
    if (selects_extreme(&selection))
        return add_extremes(builder, &selection, input, output);
    if (TIERED(rank_has_network)(&selection, &input->tensor))
        return TIERED(rank_add_network)(builder, &selection, input, output);

    const size_t size = dtype_size(input->tensor.dtype), count = selection.footprint.members.count;
    const double byte_cost = 3.0 / LANES_8 * (double)(size * count);
    if ((size == 1 && count > UINT8_MAX) ||
        TIERED(rank_tiles_cost)(&selection, size) < byte_cost * (double)size)
        return TIERED(rank_add_tiles)(builder, &selection, input, output);

    const uint32_t top_bit = 1u << (8 * size - 1);
    struct value *flipped = builder_temporary(builder, input->tensor);
    selection.border.value = (uint32_t)selection.border.value ^ top_bit;
    return add_flips(builder, top_bit, top_bit, input, flipped) &&
           add_gather(builder, take_rank, byte_cost, &selection, flipped, output);
}

bool TIERED(rank_configure)(struct builder *builder, const struct node *node)
{
    struct value *input = input_of(builder, 0), *output = output_of(builder, 0);
    const acld_dtype dtype = input->tensor.dtype;
    struct selection selection;
    if (!rank_selection(builder, node, &selection))
        return false;
    if (key_dtype(dtype) == dtype)
        return add_selection(builder, selection, input, output);

    const uint32_t positive = key_flips(dtype, false), negative = key_flips(dtype, true);
    struct value *keys = builder_temporary(builder, with_dtype(&input->tensor, key_dtype(dtype)));
    struct value *kept = builder_temporary(builder, keys->tensor);
    return add_flips(builder, positive, negative, input, keys) &&
           add_selection(builder, selection, keys, kept) &&
           add_flips(builder, negative, positive, kept, output);
}
