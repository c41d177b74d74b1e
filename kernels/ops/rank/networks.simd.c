/*
 * Medians of a few members, by sorting networks. The compiler drops the comparisons that the median
 * does not depend on.
 */
#include "kernels/ops/rank/keys.simd.h"

enum { MOST_KEYS = 21, CHUNK = 1024, MOST_PIXEL_BYTES = 4 * MAX_CHANNELS };

/* Shorter rows than a vector get another method, so that each network is compiled only once. */
#define EACH_WHOLE_VECTOR(x, bytes, ...)                                                           \
    for (size_t x = 0, x##_last = (bytes)-LANES_8; x != x##_last + LANES_8;)                       \
        for (x = min_size(x, x##_last); x <= x##_last; x += LANES_8)                               \
    __VA_ARGS__

INLINE void exchange(u8v *low, u8v *high, size_t size)
{
    const u8v lesser = least(*low, *high, size);
    *high = greatest(*low, *high, size);
    *low = lesser;
}

/* Batcher's merge exchange. */
INLINE void sort(u8v *keys, int count, size_t size)
{
    const int top = 31 - __builtin_clz((unsigned)count - 1);
    UNROLLED
    for (int level = top; level >= 0; level--) {
        UNROLLED
        for (int round = top; round >= level; round--) {
            const int bit = 1 << level, distance = round == top ? bit : (2 << round) - bit;
            UNROLLED
            for (int i = 0; i < count - distance; i++)
                if ((i & bit) == (round == top ? 0 : bit))
                    exchange(&keys[i], &keys[i + distance], size);
        }
    }
}

INLINE u8v median(u8v *keys, int count, size_t size)
{
    sort(keys, count, size);
    return keys[count / 2];
}

INLINE void median_of_members(const struct row *row, size_t size, int count)
{
    const struct offset *members = ((const struct gather *)row->state)->members.items;
    const uint8_t *sources[MOST_KEYS];
    uint8_t *out = row->out[0];
    for (int i = 0; i < count; i++)
        sources[i] = member_row(row, members[i]);
    EACH_WHOLE_VECTOR(x, row->count * size, {
        u8v keys[MOST_KEYS];
        UNROLLED
        for (int i = 0; i < count; i++)
            keys[i] = load_u8(sources[i] + x, LANES_8);
        store_u8(out + x, median(keys, count, size), LANES_8);
    })
}

/*
 * A box sorts each column once, for all the squares that it is in. With the rows of a square sorted
 * too, its median is the middle one of three: the median of the rising diagonal, the greatest of
 * the diagonal before that, and the least of the one after.
 */
INLINE void sort_columns(const void *const *rows, void *const *sorted, size_t bytes, size_t size,
                         int side)
{
    const uint8_t *from[5];
    uint8_t *to[5];
    for (int y = 0; y < side; y++) {
        from[y] = rows[y];
        to[y] = sorted[y];
    }
    EACH_WHOLE_VECTOR(x, bytes, {
        u8v column[5];
        for (int y = 0; y < side; y++)
            column[y] = load_u8(from[y] + x, LANES_8);
        sort(column, side, size);
        for (int y = 0; y < side; y++)
            store_u8(to[y] + x, column[y], LANES_8);
    })
}

/* The state is the bytes in a pixel, and the taps are the sorted columns. */
INLINE void median_of_3x3(const struct row *row, size_t size)
{
    const size_t pixel = *(const size_t *)row->state;
    const uint8_t *sources[3][3];
    uint8_t *out = row->out[0];
    for (size_t i = 0; i < 9; i++)
        sources[i / 3][i % 3] = (const uint8_t *)row->in[i / 3][0] - pixel + i % 3 * pixel;
    EACH_WHOLE_VECTOR(x, row->count * size, {
        u8v keys[3][3];
        for (int i = 0; i < 9; i++)
            keys[i / 3][i % 3] = load_u8(sources[i / 3][i % 3] + x, LANES_8);
        const u8v low = greatest(greatest(keys[0][0], keys[0][1], size), keys[0][2], size);
        const u8v high = least(least(keys[2][0], keys[2][1], size), keys[2][2], size);
        store_u8(out + x, median((u8v[]){low, median(keys[1], 3, size), high}, 3, size), LANES_8);
    })
}

INLINE u8v median_of_square(u8v keys[5][5], size_t size)
{
    u8v diagonal[5];
    UNROLLED
    for (int y = 0; y < 5; y++) {
        sort(keys[y], 5, size);
        diagonal[y] = keys[y][4 - y];
    }
    u8v low = keys[0][3], high = keys[1][4];
    for (int y = 1; y < 4; y++) {
        low = greatest(low, keys[y][3 - y], size);
        high = least(high, keys[y + 1][4 - y], size);
    }
    return median((u8v[]){low, median(diagonal, 5, size), high}, 3, size);
}

/* Five sorted rows are more than a stage can put out, so they stay here, a chunk at a time. */
INLINE void median_of_5x5(const struct row *row, size_t size)
{
    const struct offset *members = ((const struct gather *)row->state)->members.items;
    const size_t bytes = row->count * size, pixel = (size_t)(members[1].x - members[0].x);
    _Alignas(CACHE_LINE) uint8_t sorted[5][CHUNK + 4 * MOST_PIXEL_BYTES];
    for (size_t next = 0; next < bytes; next += CHUNK) {
        const size_t first = min_size(next, bytes - LANES_8),
                     chunk = min_size(CHUNK, bytes - first);
        uint8_t *out = (uint8_t *)row->out[0] + first;
        const void *rows[5];
        for (int y = 0; y < 5; y++)
            rows[y] = member_row(row, members[5 * y]) + first;
        sort_columns(rows, (void *[]){sorted[0], sorted[1], sorted[2], sorted[3], sorted[4]},
                     chunk + 4 * pixel, size, 5);
        EACH_WHOLE_VECTOR(x, chunk, {
            u8v keys[5][5];
            UNROLLED
            for (size_t i = 0; i < 25; i++)
                keys[i / 5][i % 5] = load_u8(sorted[i / 5] + x + i % 5 * pixel, LANES_8);
            store_u8(out + x, median_of_square(keys, size), LANES_8);
        })
    }
}

FOR_EACH_KEY_SIZE(columns_3, sort_columns(row->in[0], row->out, row->count *size, size, 3))
FOR_EACH_KEY_SIZE(box_3, median_of_3x3(row, size))
FOR_EACH_KEY_SIZE(box_5, median_of_5x5(row, size))
FOR_EACH_KEY_SIZE(any_5, median_of_members(row, size, 5))
FOR_EACH_KEY_SIZE(any_9, median_of_members(row, size, 9))
FOR_EACH_KEY_SIZE(any_21, median_of_members(row, size, 21))

/* Besides the boxes, these are the counts of the crosses and the disk up to size 5. */
static row_function *const *find_network(const struct footprint *footprint)
{
    const struct offset radius = footprint->radius;
    const size_t count = footprint->members.count;
    if (footprint_is_box(footprint) && radius.y == radius.x)
        return count == 9 ? box_3 : count == 25 ? box_5 : NULL;
    return count == 5 ? any_5 : count == 9 ? any_9 : count == 21 ? any_21 : NULL;
}

bool TIERED(rank_has_network)(const struct selection *selection, const struct tensor *keys)
{
    return selection->rank == selection->footprint.members.count / 2 &&
           tensor_extent(keys, 1, keys->rank) * dtype_size(keys->dtype) >= LANES_8 &&
           find_network(&selection->footprint);
}

static bool add_3x3(struct builder *builder, struct border border, struct value *input,
                    struct value *output)
{
    const size_t size = dtype_size(input->tensor.dtype);
    const size_t pixel = size * image_channels(&input->tensor);
    struct stage columns = {
        .run = columns_3[size / 2],
        .taps = {{image_plane(input), .above = 1, .below = 1, .border = border}},
        .cost = 2.0 / LANES_8 * (double)size,
    };
    struct stage squares = {
        .run = box_3[size / 2],
        .state = builder_copy(builder, &pixel, sizeof pixel),
        .outputs = {image_plane(output)},
        .cost = 3.0 / LANES_8 * (double)size,
    };
    for (size_t y = 0; y < 3; y++) {
        columns.outputs[y] = image_plane(builder_temporary(builder, input->tensor));
        squares.taps[y] = (struct tap){columns.outputs[y], .margin = 1, .border = border};
    }
    return builder_add_stage(builder, &columns) && builder_add_stage(builder, &squares);
}

bool TIERED(rank_add_network)(struct builder *builder, const struct selection *selection,
                              struct value *input, struct value *output)
{
    row_function *const *network = find_network(&selection->footprint);
    if (network == box_3)
        return add_3x3(builder, selection->border, input, output);
    const double cost = 1.0 / LANES_8 * (double)selection->footprint.members.count;
    return add_gather(builder, network, cost, selection, input, output);
}
