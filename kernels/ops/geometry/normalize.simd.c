/* The stage has an output for each plane: a channel of nchw, or all of nhwc. */
#include "kernels/ops/geometry/normalize.h"
#include "kernels/ops/geometry/route.simd.h"
#include "kernels/simd/convert.h"
#include "kernels/simd/interleave.h"

struct normalizing {
    acld_dtype dtype;
    size_t channels;
    struct route route;
    /* The channels' terms over and over, so that a vector can start at any channel. */
    float means[MAX_CHANNELS + LANES_32], scales[MAX_CHANNELS + LANES_32];
};

/* From one vector to the next, the first lane's channel moves on by `advance`. */
INLINE void normalize_elements(const struct row *row, acld_dtype dtype, size_t advance)
{
    const struct normalizing state = *(const struct normalizing *)row->state;
    const void *in = row->in[0][0];
    float *out = row->out[0];
    size_t channel = 0;
    EACH_VECTOR(x, n, row->count, LANES_32, {
        const f32v difference =
            load_as_f32(dtype, in, x, n) - load_f32(state.means + channel, LANES_32);
        store_f32(out + x, difference * load_f32(state.scales + channel, LANES_32), n);
        if (advance)
            channel += channel + advance < state.channels ? advance : advance - state.channels;
    });
}

static void normalize_interleaved(const struct row *row)
{
    const struct normalizing *state = row->state;
    const size_t advance = LANES_32 % state->channels;
    if (state->dtype != ACLD_U8)
        normalize_elements(row, state->dtype, advance);
    else if (advance)
        normalize_elements(row, ACLD_U8, advance);
    else
        normalize_elements(row, ACLD_U8, 0);
}

static void normalize_planes(const struct row *row)
{
    const struct normalizing *state = row->state;
    const acld_dtype dtype = state->dtype;
    const void *in = row->in[0][0];
    struct route route = state->route;
    for (size_t c = 0; c < state->channels; c++) {
        const float mean = state->means[c], scale = state->scales[c];
        float *out = row->out[c];
        EACH_VECTOR(x, n, row->count, LANES_32, {
            store_f32(out + x, (route_next_f32(&route, in, dtype, route.windows) - mean) * scale,
                      n);
        });
    }
}

/* What nearly every network is fed. */
static void normalize_rgb_planes(const struct row *row)
{
    enum { RGB = 3 };
    const struct normalizing state = *(const struct normalizing *)row->state;
    const uint8_t *in = row->in[0][0];
    float *out[RGB] = {row->out[0], row->out[1], row->out[2]};
    EACH_VECTOR(x, n, row->count, LANES_8, {
        u8v planes[RGB];
        load_interleaved(planes, in + RGB * x, RGB, 1, n);
        for (int c = 0; c < RGB; c++) {
            f32v quad[QUAD];
            load_quad_as_f32(ACLD_U8, &planes[c], 0, quad, LANES_8);
            for (int k = 0; k < QUAD; k++)
                quad[k] = (quad[k] - state.means[c]) * state.scales[c];
            store_f32_quad_as(ACLD_F32, out[c], x, quad, false, n);
        }
    });
}

/* The route passes along the row once for each channel. */
static ptrdiff_t source_of(const void *context, size_t vector, size_t lane)
{
    const struct plane *image = context;
    const size_t width = image->count / image->channels, vectors = divide_up(width, LANES_32);
    const size_t x = min_size(vector % vectors * LANES_32 + lane, width - 1);
    return (ptrdiff_t)(x * image->channels + vector / vectors);
}

bool TIERED(normalize_configure)(struct builder *builder, const struct node *node)
{
    const struct normalize *normalize = node->parameters;
    const struct plane image = image_plane(input_of(builder, 0));
    const size_t planes = normalize->layout == LAYOUT_NCHW ? image.channels : 1;
    const size_t count = image.count / planes;
    struct normalizing state = {node->inputs[0].dtype, image.channels};
    for (size_t i = 0; i < COUNT_OF(state.means); i++) {
        state.means[i] = channel_item(normalize->mean, i, 0);
        state.scales[i] = channel_item(normalize->scale, i, 1);
    }

    struct stage stage = {.taps = {{image}}, .cost = 0.15 * (double)planes};
    for (size_t i = 0; i < planes; i++)
        stage.outputs[i] = (struct plane){output_of(builder, 0), i * image.height * count,
                                          image.height, count, image.channels / planes};
    stage.run = planes == 1                             ? normalize_interleaved
                : planes == 3 && state.dtype == ACLD_U8 ? normalize_rgb_planes
                                                        : normalize_planes;
    const struct route_request request = {planes * divide_up(count, LANES_32), VECTOR_BYTES,
                                          sizeof(float), source_of, &image};
    if (stage.run == normalize_planes &&
        !route_plan(builder, &request, &stage.taps[0], &state.route))
        return false;
    stage.state = builder_copy(builder, &state, sizeof state);
    return builder_add_stage(builder, &stage);
}
