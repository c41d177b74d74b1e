/*
 * A 3x3 gradient of u8 is one stage. The diagonal differences serve both outputs, so it does no
 * more work than two separable filters would, and keeps no rows of sums in the cache.
 */
#include "kernels/ops/filter/gradient.h"
#include "kernels/simd/stencil.h"

INLINE void add_difference(u16v sums[2], const uint8_t *to, const uint8_t *from, int8_t weight,
                           ptrdiff_t n)
{
    if (weight)
        add_byte_products(sums, load_u8(to, n), load_u8(from, n), (int8_t[]){weight, -weight});
}

INLINE void gradient_3x3(const struct row *row, int8_t side, int8_t middle)
{
    const size_t pixel = *(const size_t *)row->state;
    const uint8_t *above = row->in[0][0], *level = row->in[0][1], *below = row->in[0][2];
    uint16_t *dx = row->out[0], *dy = row->out[1];
    EACH_VECTOR_OVERLAPPING(x, n, row->count, LANES_8, {
        u16v falling[2] = {0}, rising[2] = {0};
        add_difference(falling, below + pixel + x, above - pixel + x, side, n);
        add_difference(rising, above + pixel + x, below - pixel + x, side, n);
        u16v across[2] = {falling[0] + rising[0], falling[1] + rising[1]};
        u16v down[2] = {falling[0] - rising[0], falling[1] - rising[1]};
        add_difference(across, level + pixel + x, level - pixel + x, middle, n);
        add_difference(down, below + x, above + x, middle, n);
        order_blocks(across);
        order_blocks(down);
        store_u16_pair(dx + x, across, n);
        store_u16_pair(dy + x, down, n);
    });
}

static void sobel_3x3(const struct row *row)
{
    gradient_3x3(row, 1, 2);
}

static void scharr_3x3(const struct row *row)
{
    gradient_3x3(row, 3, 10);
}

static void derivative_3x3(const struct row *row)
{
    gradient_3x3(row, 0, 1);
}

bool TIERED(gradient_add_stages)(struct builder *builder, const struct gradient *gradient,
                                 struct value *input, struct value *dx, struct value *dy)
{
    if (gradient->size > 3 || input->tensor.dtype != ACLD_U8 || dx->tensor.dtype != ACLD_I16) {
        const struct filter x = gradient_filter(gradient, true);
        const struct filter y = gradient_filter(gradient, false);
        return TIERED(filter_add_stages)(builder, &x, input, dx) &&
               TIERED(filter_add_stages)(builder, &y, input, dy);
    }
    const struct plane plane = image_plane(input);
    const struct stage stage = {
        .run = gradient->kind == GRADIENT_SOBEL    ? sobel_3x3
               : gradient->kind == GRADIENT_SCHARR ? scharr_3x3
                                                   : derivative_3x3,
        .state = builder_copy(builder, &plane.channels, sizeof plane.channels),
        .taps = {{plane, .above = 1, .below = 1, .margin = 1, .border = gradient->border}},
        .outputs = {image_plane(dx), image_plane(dy)},
        .cost = 0.13,
    };
    return builder_add_stage(builder, &stage);
}

bool TIERED(gradient_configure)(struct builder *builder, const struct node *node)
{
    return TIERED(gradient_add_stages)(builder, node->parameters, input_of(builder, 0),
                                       output_of(builder, 0), output_of(builder, 1));
}
