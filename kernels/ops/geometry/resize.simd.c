/*
 * The first stage weighs columns, which a route brings together, and the second weighs rows. So
 * an input row is read only if some output row needs it, and once however many do.
 */
#include "kernels/ops/geometry/route.simd.h"
#include "kernels/ops/geometry/weights.h"
#include "kernels/simd/sums.h"

/* How far a footprint, with its zeros, can reach outside the image. */
enum { OVERHANG = 4 };

struct weighing {
    acld_dtype dtype; /* the image's */
    size_t taps;
    const void *weights; /* in the order of use: i16 in pairs for u8, else f32 */
    struct route route;  /* for columns */
    float bias;          /* for rows */
};

INLINE size_t pairs_in(size_t taps)
{
    return divide_up(taps, 2);
}

INLINE void weigh_column_pairs(const struct row *row, size_t pairs, size_t windows)
{
    enum { SHIFT = WEIGHT_BITS - BETWEEN_BITS };
    const struct weighing *weighing = row->state;
    const int16_t *weights = weighing->weights;
    const void *in = row->in[0][0];
    int16_t *out = row->out[0];
    struct route route = weighing->route;
    EACH_VECTOR(x, n, row->count, LANES_16, {
        struct sums sums = splat_sums(1 << (SHIFT - 1));
        for (size_t pair = 0; pair < pairs; pair++, weights += LANES_8)
            sums = add_byte_pairs(sums, route_next(&route, in, windows), weights);
        store_i16(out + x, narrow_sums(sums, SHIFT), n);
    });
}

static void weigh_columns_fixed(const struct row *row)
{
    const struct weighing *weighing = row->state;
    const size_t pairs = pairs_in(weighing->taps);
    if (pairs == 1)
        WITH_WINDOWS(weighing->route, weigh_column_pairs, row, 1);
    else if (pairs == 2)
        WITH_WINDOWS(weighing->route, weigh_column_pairs, row, 2);
    else
        weigh_column_pairs(row, pairs, weighing->route.windows);
}

/* A last row without a partner is paired with itself, and the second weight is zero. */
INLINE void weigh_row_pairs(const struct row *row, const void *const *in, const int16_t *weights,
                            size_t taps)
{
    enum { SHIFT = WEIGHT_BITS + BETWEEN_BITS };
    const struct weighing *weighing = row->state;
    const struct sums bias = splat_sums((int32_t)(weighing->bias * (1 << SHIFT)));
    uint8_t *out = row->out[0];
    EACH_VECTOR(x, n, row->count, LANES_8, {
        struct sums first = bias, second = bias;
        for (size_t tap = 0; tap < taps; tap += 2) {
            const int16_t *a = (const int16_t *)in[tap] + x;
            const int16_t *b = (const int16_t *)in[min_size(tap + 1, taps - 1)] + x;
            int32_t pair;
            memcpy(&pair, weights + tap, sizeof pair);
            first = add_weighted(first, load_i16(a, n), load_i16(b, n), (i16v)splat_i32(pair));
            second = add_weighted(second, load_i16(a + LANES_16, n - LANES_16),
                                  load_i16(b + LANES_16, n - LANES_16), (i16v)splat_i32(pair));
        }
        store_u8(out + x, narrow_i16_u8(narrow_sums(first, SHIFT), narrow_sums(second, SHIFT)), n);
    });
}

/* Local copies of the pointers and weights stay in registers, since no store can change them. */
static void weigh_rows_fixed(const struct row *row)
{
    const struct weighing *weighing = row->state;
    const size_t taps = weighing->taps;
    const int16_t *w = (const int16_t *)weighing->weights + row->y * 2 * pairs_in(taps);
    const void *const *in = row->in[0];
    if (taps <= 2)
        weigh_row_pairs(row, (const void *[]){in[0], in[taps - 1]}, (int16_t[]){w[0], w[1]}, 2);
    else if (taps <= 4)
        weigh_row_pairs(row, (const void *[]){in[0], in[1], in[2], in[taps - 1]},
                        (int16_t[]){w[0], w[1], w[2], w[3]}, 4);
    else
        weigh_row_pairs(row, in, w, taps);
}

/* Integers are summed as distances from the first, so that a flat image stays exactly flat. */
INLINE f32v origin_of(f32v first, acld_dtype dtype)
{
    return dtype == ACLD_F32 ? splat_f32(0) : first;
}

static void weigh_columns_float(const struct row *row)
{
    struct weighing weighing = *(const struct weighing *)row->state;
    const float *weights = weighing.weights;
    const void *in = row->in[0][0];
    float *out = row->out[0];
    EACH_VECTOR(x, n, row->count, LANES_32, {
        const f32v first = route_next_f32(&weighing.route, in, weighing.dtype);
        const f32v origin = origin_of(first, weighing.dtype);
        f32v distance = load_f32(weights, LANES_32) * (first - origin);
        for (size_t tap = 1; tap < weighing.taps; tap++)
            distance += load_f32(weights + tap * LANES_32, LANES_32) *
                        (route_next_f32(&weighing.route, in, weighing.dtype) - origin);
        weights += weighing.taps * LANES_32;
        store_f32(out + x, origin + distance, n);
    });
}

static void weigh_rows_float(const struct row *row)
{
    const struct weighing weighing = *(const struct weighing *)row->state;
    const float *weights = (const float *)weighing.weights + row->y * weighing.taps;
    const void *const *in = row->in[0];
    void *out = row->out[0];
    EACH_VECTOR(x, n, row->count, LANES_32, {
        const f32v first = load_f32((const float *)in[0] + x, n);
        const f32v origin = origin_of(first, weighing.dtype);
        f32v distance = weights[0] * (first - origin);
        for (size_t tap = 1; tap < weighing.taps; tap++)
            distance += weights[tap] * (load_f32((const float *)in[tap] + x, n) - origin);
        const f32v result = origin + distance;
        if (weighing.dtype == ACLD_F32) {
            store_f32((float *)out + x, result, n);
        } else {
            const f32v bias = (f32v)((i32v)splat_f32(weighing.bias) | ((i32v)result & INT32_MIN));
            const i32v whole = truncate_f32(result + bias);
            const u8v fitted = weighing.dtype == ACLD_U16 ? (u8v)narrow_i32_u16(whole, whole)
                                                          : (u8v)narrow_i32_i16(whole, whole);
            store_low_half((uint16_t *)out + x, fitted, 2 * n);
        }
    });
}

/* A vector of the route serves one vector of output, with one tap of each element or a pair. */
struct column_layout {
    const struct tap *tap;
    struct weights weights;
    size_t count;   /* of output elements */
    size_t outputs; /* in a vector */
    size_t group;   /* taps in a vector */
};

struct lane {
    size_t pixel, channel, tap;
};

static struct lane lane_at(const struct column_layout *layout, size_t vector, size_t lane)
{
    const size_t groups = divide_up(layout->weights.taps, layout->group);
    const size_t element =
        min_size(vector / groups * layout->outputs + lane / layout->group, layout->count - 1);
    const size_t channels = layout->tap->plane.channels;
    return (struct lane){element / channels, element % channels,
                         vector % groups * layout->group + lane % layout->group};
}

static ptrdiff_t source_of(const void *context, size_t vector, size_t index)
{
    const struct column_layout *layout = context;
    const struct tap *tap = layout->tap;
    const struct lane lane = lane_at(layout, vector, index);
    const ptrdiff_t channels = (ptrdiff_t)tap->plane.channels;
    ptrdiff_t x = layout->weights.firsts[lane.pixel] +
                  (ptrdiff_t)min_size(lane.tap, layout->weights.taps - 1);
    if (tap->border.mode != BORDER_CONSTANT)
        x = border_index(tap->border.mode, x, (ptrdiff_t)tap->plane.count / channels);
    return x * channels + (ptrdiff_t)lane.channel;
}

static const void *lay_out_weights(struct builder *builder, const struct column_layout *layout,
                                   size_t vectors)
{
    const size_t lanes = layout->outputs * layout->group, taps = layout->weights.taps;
    const bool is_fixed = layout->group == 2;
    void *weights = builder_allocate(builder, vectors * lanes, sizeof(float) / layout->group);
    for (size_t i = 0; weights && i < vectors * lanes; i++) {
        const struct lane lane = lane_at(layout, i / lanes, i % lanes);
        const float weight =
            lane.tap < taps ? layout->weights.values[lane.pixel * taps + lane.tap] : 0;
        if (is_fixed)
            ((int16_t *)weights)[i - i % lanes + weight_place(i % lanes)] = (int16_t)weight;
        else
            ((float *)weights)[i] = weight;
    }
    return weights;
}

static bool add_columns(struct builder *builder, const struct resize *resize, struct value *from,
                        struct value *to)
{
    const bool is_fixed = from->tensor.dtype == ACLD_U8;
    struct stage stage = {
        .run = is_fixed ? weigh_columns_fixed : weigh_columns_float,
        .taps = {{image_plane(from), .border = resize->border,
                  .margin = resize->border.mode == BORDER_CONSTANT ? OVERHANG : 0}},
        .outputs = {image_plane(to)},
    };
    struct column_layout layout = {
        .tap = &stage.taps[0],
        .count = stage.outputs[0].count,
        .outputs = is_fixed ? LANES_16 : LANES_32,
        .group = is_fixed ? 2 : 1,
    };
    if (!weights_tabulate(builder, axis_of(resize, &from->tensor, &to->tensor, 1), is_fixed,
                          &layout.weights))
        return false;

    const size_t groups = divide_up(layout.weights.taps, layout.group);
    const struct route_request request = {divide_up(layout.count, layout.outputs) * groups,
                                          VECTOR_BYTES, is_fixed ? 1 : 4, source_of, &layout};
    struct weighing weighing = {from->tensor.dtype, layout.weights.taps,
                                lay_out_weights(builder, &layout, request.vectors)};
    if (!route_plan(builder, &request, &stage.taps[0], &weighing.route))
        return false;
    stage.state = builder_copy(builder, &weighing, sizeof weighing);
    stage.cost = 0.6 * (double)(groups * (1 + weighing.route.windows)) / (double)layout.outputs;
    return builder_add_stage(builder, &stage);
}

static const int16_t *pair_weights(struct builder *builder, const struct weights *weights,
                                   size_t height)
{
    const size_t taps = weights->taps, pitch = 2 * pairs_in(taps);
    int16_t *pairs = builder_allocate(builder, height * pitch, sizeof(int16_t));
    for (size_t i = 0; pairs && i < height * taps; i++)
        pairs[i / taps * pitch + i % taps] = (int16_t)weights->values[i];
    return pairs;
}

static bool add_rows(struct builder *builder, const struct resize *resize, struct value *from,
                     struct value *to)
{
    const bool is_fixed = to->tensor.dtype == ACLD_U8;
    struct weights weights;
    if (!weights_tabulate(builder, axis_of(resize, &from->tensor, &to->tensor, 0), is_fixed,
                          &weights))
        return false;
    struct weighing weighing = {to->tensor.dtype, weights.taps, weights.values,
                                .bias = rounding_bias(resize->rounding)};
    struct border border = resize->border;
    if (is_fixed) {
        weighing.weights = pair_weights(builder, &weights, to->tensor.shape[0]);
        border.value *= 1 << BETWEEN_BITS;
    }
    const struct stage stage = {
        .run = is_fixed ? weigh_rows_fixed : weigh_rows_float,
        .state = builder_copy(builder, &weighing, sizeof weighing),
        .taps = {{image_plane(from), weights.firsts, .below = weights.taps - 1, .border = border}},
        .outputs = {image_plane(to)},
        .cost = (is_fixed ? 0.035 : 0.1) * (double)weights.taps,
    };
    return builder_add_stage(builder, &stage);
}

bool TIERED(resize_add)(struct builder *builder, const struct resize *resize, struct value *from,
                        struct value *to)
{
    if (resize->interpolation == RESIZE_NEAREST) {
        const struct pick pick = nearest_pick(builder, resize, from, to);
        return TIERED(pick_add)(builder, &pick);
    }
    struct value *between = builder_temporary(builder, between_shape(&from->tensor, &to->tensor));
    return add_columns(builder, resize, from, between) && add_rows(builder, resize, between, to);
}

bool TIERED(resize_configure)(struct builder *builder, const struct node *node)
{
    return TIERED(resize_add)(builder, node->parameters, input_of(builder, 0),
                              output_of(builder, 0));
}
