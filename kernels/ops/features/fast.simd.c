/*
 * A corner's strength comes straight from minima and maxima around the circle, with no search and
 * no work lane by lane. Four pixels of the circle rule out most vectors before that.
 */
#include "kernels/ops/features/fast.h"
#include "kernels/simd/stencil.h"

struct state {
    size_t height, unscored;
    uint8_t threshold;
};

/* Of two pixels on an arc that is brighter or else darker than the centre, the one nearer to it. */
INLINE u8v weaker(u8v a, u8v b, bool is_bright)
{
    return is_bright ? min_u8(a, b) : max_u8(a, b);
}

INLINE u8v stronger(u8v a, u8v b, bool is_bright)
{
    return weaker(a, b, !is_bright);
}

INLINE u8v contrast_of(u8v pixel, u8v centre, bool is_bright)
{
    return is_bright ? subtract_saturate_u8(pixel, centre) : subtract_saturate_u8(centre, pixel);
}

INLINE u8v on_circle(const uint8_t *const *rows, int i, ptrdiff_t x, ptrdiff_t n)
{
    return load_u8(rows[RADIUS + circle_y(i)] + circle_x(i) + x, n);
}

/* No less than the contrast: every arc holds the top or the bottom, and the left or the right. */
INLINE u8v contrast_bound(const uint8_t *const *rows, ptrdiff_t x, ptrdiff_t n, bool is_bright)
{
    const u8v upright = stronger(on_circle(rows, 0, x, n), on_circle(rows, 8, x, n), is_bright);
    const u8v level = stronger(on_circle(rows, 4, x, n), on_circle(rows, 12, x, n), is_bright);
    return contrast_of(weaker(upright, level, is_bright), load_u8(rows[RADIUS] + x, n), is_bright);
}

/*
 * The least difference along the best arc. Four arcs in a row share six pixels, and each adds the
 * pair before or after those, and then either neighbour of the eight.
 */
INLINE u8v contrast(const uint8_t *const *rows, ptrdiff_t x, ptrdiff_t n, bool is_bright)
{
    const u8v centre = load_u8(rows[RADIUS] + x, n);
    u8v pairs[CIRCLE / 2], best = centre;
    UNROLLED
    for (int i = 0; i < CIRCLE; i += 2)
        pairs[i / 2] =
            weaker(on_circle(rows, i + 1, x, n), on_circle(rows, i + 2, x, n), is_bright);
    UNROLLED
    for (int i = 0; i < CIRCLE; i += 4) {
        u8v six = pairs[i / 2 + 1], rests[2];
        UNROLLED
        for (int k = 0; k < 2; k++) {
            const u8v neighbour = stronger(on_circle(rows, i + 2 * k, x, n),
                                           on_circle(rows, i + 2 * k + ARC, x, n), is_bright);
            rests[k] = weaker(pairs[(i / 2 + 4 * k) % (CIRCLE / 2)], neighbour, is_bright);
            six = weaker(six, pairs[(i / 2 + 2 + k) % (CIRCLE / 2)], is_bright);
        }
        best = stronger(best, weaker(six, stronger(rests[0], rests[1], is_bright), is_bright),
                        is_bright);
    }
    return contrast_of(best, centre, is_bright);
}

INLINE u8v strengths(const uint8_t *const *rows, ptrdiff_t x, u8v threshold)
{
    const ptrdiff_t n = LANES_8;
    const u8v bound = max_u8(contrast_bound(rows, x, n, true), contrast_bound(rows, x, n, false));
    if (!any_set(subtract_saturate_u8(bound, threshold)))
        return (u8v){0};
    const u8v best = max_u8(contrast(rows, x, n, true), contrast(rows, x, n, false));
    return (best - 1) & (u8v)(best > threshold);
}

static void score_row(const struct row *row)
{
    const struct state *state = row->state;
    const size_t unscored = state->unscored;
    uint8_t *out = row->out[0];
    if (!is_clear_of_margin((ptrdiff_t)row->y, state->height, (int64_t)unscored) ||
        2 * unscored >= row->count) {
        memset(out, 0, row->count);
        return;
    }
    /* A row below one vector is copied, which costs less code than partial loads would. */
    const size_t count = row->count - 2 * unscored;
    uint8_t copies[2 * RADIUS + 1][LANES_8 + 2 * RADIUS];
    const uint8_t *rows[2 * RADIUS + 1];
    for (int k = 0; k <= 2 * RADIUS; k++) {
        rows[k] = (const uint8_t *)row->in[0][k] + unscored;
        if (count < LANES_8) {
            memcpy(memset(copies[k], 0, sizeof copies[k]), rows[k] - RADIUS, count + 2 * RADIUS);
            rows[k] = copies[k] + RADIUS;
        }
    }
    const u8v threshold = splat_u8(state->threshold);
    EACH_VECTOR_OVERLAPPING(x, n, count, LANES_8,
                            store_u8(out + unscored + x, strengths(rows, x, threshold), n););
    memset(out, 0, unscored);
    memset(out + unscored + count, 0, unscored);
}

bool TIERED(fast_configure)(struct builder *builder, const struct node *node)
{
    const struct fast *fast = node->parameters;
    const struct tensor *image = &node->inputs[0];
    const struct state state = {image->shape[0], (size_t)fast_unscored(fast),
                                (uint8_t)fast->threshold};
    struct value *scores = builder_temporary(builder, *image), *corners = scores;
    const struct stage stage = {
        .run = score_row,
        .state = builder_copy(builder, &state, sizeof state),
        .taps = {{image_plane(input_of(builder, 0)), .above = RADIUS, .below = RADIUS}},
        .outputs = {image_plane(scores)},
        .cost = 0.35,
    };
    if (tensor_count(image) > 0) {
        builder_add_stage(builder, &stage);
        if (fast->suppress) {
            corners = builder_temporary(builder, *image);
            TIERED(suppress_add_stage)(builder, fast->suppression, scores, corners);
        }
    }
    return points_add_pass(builder,
                           TIERED(compact_add_passes)(builder, corners, (size_t)fast->capacity));
}
