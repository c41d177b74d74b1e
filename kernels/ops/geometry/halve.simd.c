/* Halving u8, the commonest resize, needs no weights: each pixel is the mean of four. */
#include "kernels/ops/geometry/resize.h"
#include "kernels/simd/interleave.h"
#include "kernels/simd/stencil.h"
#include "kernels/simd/sums.h"

struct halving {
    size_t channels;
    uint16_t bias;
};

INLINE void halve_pixels(const struct row *row, int channels)
{
    const uint16_t bias = ((const struct halving *)row->state)->bias;
    const uint8_t *top = row->in[0][0], *bottom = row->in[0][1];
    uint8_t *out = row->out[0];
    EACH_VECTOR_OVERLAPPING(x, n, row->count / channels, LANES_8, {
        u16v means[2][MAX_CHANNELS];
        UNROLLED
        for (int half = 0; half < 2; half++) {
            const ptrdiff_t start = (2 * x + half * LANES_8) * channels;
            u8v above[MAX_CHANNELS], below[MAX_CHANNELS];
            load_interleaved(above, top + start, channels, 1, 2 * n - half * LANES_8);
            load_interleaved(below, bottom + start, channels, 1, 2 * n - half * LANES_8);
            for (int c = 0; c < channels; c++)
                means[half][c] = (add_neighbours(above[c]) + add_neighbours(below[c]) + bias) >> 2;
        }
        u8v pixels[MAX_CHANNELS];
        for (int c = 0; c < channels; c++)
            pixels[c] = narrow_i16_u8((i16v)means[0][c], (i16v)means[1][c]);
        store_interleaved(out + x * channels, pixels, channels, 1, n);
    });
}

static void halve_row(const struct row *row)
{
    const size_t channels = ((const struct halving *)row->state)->channels;
    if (channels == 1)
        halve_pixels(row, 1);
    else if (channels == 2)
        halve_pixels(row, 2);
    else if (channels == 3)
        halve_pixels(row, 3);
    else
        halve_pixels(row, 4);
}

bool TIERED(halve_add)(struct builder *builder, const struct resize *resize, struct value *from,
                       struct value *to)
{
    const struct plane output = image_plane(to);
    const struct halving halving = {output.channels, resize->rounding == ROUNDING_NEAREST ? 2 : 0};
    int32_t *tops = BUILDER_NEW(builder, int32_t, output.height);
    for (size_t y = 0; tops && y < output.height; y++)
        tops[y] = (int32_t)(2 * y);
    const struct stage stage = {
        .run = halve_row,
        .state = builder_copy(builder, &halving, sizeof halving),
        .taps = {{image_plane(from), tops, .below = 1}},
        .outputs = {output},
        .cost = 0.2,
    };
    return builder_add_stage(builder, &stage);
}
