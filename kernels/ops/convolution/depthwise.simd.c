/*
 * A tile is a few outputs along x. For a vector of channels it keeps their sums and one row of the
 * kernel in registers, and loads each input under that row once. Rows are a plain loop, so only a
 * kernel's width and stride need code of their own.
 */
#include "kernels/ops/convolution/depthwise.h"

#include "kernels/simd/clamp.h"
#include "kernels/simd/permute.h"

/* The sums, the widest row of weights and an input fill AVX2's 16 registers. */
enum { TILE = 7, WIDEST = 7, MOST_VECTORS_IN_STEP = 1 << 16 };

struct tile;
struct layer;
typedef void tile_function(const struct layer *layer, const struct tile *tile);

struct layer {
    struct sliding sliding;
    struct finish finish;
    ptrdiff_t channels, multiplier, taps; /* of the output; for each input channel; in the kernel */
    bool has_bias;
    tile_function *inside, *at_edge;
};

struct tile {
    const float *input, *input_end; /* the first row under the kernel; the tensor's end */
    const float *weights, *residual;
    float *output;
    ptrdiff_t first_tap;    /* the one that starts that row */
    ptrdiff_t planes, rows; /* of the kernel, that fall on the input */
    ptrdiff_t position;     /* along x, of the first tap of the first output */
    ptrdiff_t outputs;
    ptrdiff_t first_block, end_block; /* vectors of channels */
};

/* A last block that would be short overlaps the one before it. */
static inline ptrdiff_t block_start(ptrdiff_t block, ptrdiff_t channels)
{
    const ptrdiff_t last = channels > LANES_32 ? channels - LANES_32 : 0;
    return block * LANES_32 < last ? block * LANES_32 : last;
}

/* Each block has a vector of biases, then one of weights for each tap. */
static void pack(const struct call *call, const struct window *window,
                 const struct thread_info *thread)
{
    const struct layer *layer = call->state;
    const float *weights = call->reads[0].data;
    const float *bias = layer->has_bias ? call->reads[1].data : NULL;
    const ptrdiff_t taps = layer->taps;
    for (ptrdiff_t block = window->y.start; block < (ptrdiff_t)window->y.end; block++)
        for (ptrdiff_t row = window->x.start; row < (ptrdiff_t)window->x.end; row++) {
            float *to = (float *)call->writes[0].data + (block * (taps + 1) + row) * LANES_32;
            ptrdiff_t channel = block_start(block, layer->channels);
            for (int lane = 0; lane < LANES_32; lane++, channel++)
                to[lane] = channel >= layer->channels ? 0
                           : row > 0                  ? weights[channel * taps + row - 1]
                           : bias                     ? bias[channel]
                                                      : 0;
        }
}

/* What a copy of the loop takes as constant. */
struct variant {
    int width, stride; /* a width of 1 takes any kernel and any stride, one tap at a time */
    bool checks;       /* for padding, and for a short tile */
    bool spreads;      /* the input's lanes are not the output's, or there are too few */
};

/* The inputs that a row of weights meets. */
struct columns {
    ptrdiff_t position, step; /* along x */
    size_t length;            /* of that axis */
    ptrdiff_t pitch;          /* elements in a pixel */
    const float *end;         /* of the tensor */
    i32v lanes;               /* the input lane for each output lane */
};

static i32v source_lanes(int channel, int multiplier)
{
    int32_t lanes[LANES_32];
    for (int lane = 0, source = 0, left = multiplier - channel % multiplier; lane < LANES_32;
         lane++) {
        lanes[lane] = source;
        if (--left == 0) {
            left = multiplier;
            source++;
        }
    }
    return load_i32(lanes, LANES_32);
}

INLINE void weigh_row(struct variant variant, f32v *sums, const float *row, const float *weights,
                      struct columns columns)
{
    f32v factors[WIDEST];
    UNROLLED
    for (int tap = 0; tap < variant.width; tap++)
        factors[tap] = load_f32(weights + tap * LANES_32, LANES_32);
    ptrdiff_t offset = columns.position * columns.pitch;
    UNROLLED
    for (int i = 0; i < (TILE - 1) * variant.stride + variant.width; i++) {
        if (!variant.checks || (size_t)(columns.position + i * columns.step) < columns.length) {
            const float *from = row + offset;
            const f32v input = variant.spreads
                                   ? permute_f32(load_f32(from, columns.end - from), columns.lanes)
                                   : load_f32(from, LANES_32);
            UNROLLED
            for (int tap = 0; tap < variant.width; tap++) {
                const int k = (i - tap) / variant.stride;
                if (i >= tap && (i - tap) % variant.stride == 0 && k < TILE)
                    sums[k] = multiply_add_f32(input, factors[tap], sums[k]);
            }
        }
        offset += columns.step * columns.pitch;
    }
}

INLINE void store_sums(struct variant variant, const struct layer *layer, const struct tile *tile,
                       ptrdiff_t at, f32v *sums)
{
    const ptrdiff_t pitch = layer->channels, n = variant.spreads ? pitch : LANES_32;
    const ptrdiff_t outputs = variant.checks ? tile->outputs : TILE;
    const f32v low = splat_f32(layer->finish.low), high = splat_f32(layer->finish.high);
    const float *residual = tile->residual;
    float *output = tile->output;
    UNROLLED
    for (int k = 0; k < TILE; k++, at += pitch) {
        if (k == outputs)
            break;
        if (residual)
            sums[k] += load_f32(residual + at, n);
        store_f32(output + at, clamp_f32(sums[k], low, high), n);
    }
}

INLINE void convolve(struct variant variant, const struct layer *layer, const struct tile *tile)
{
    const struct slide x = layer->sliding.x, y = layer->sliding.y, z = layer->sliding.z;
    const ptrdiff_t pitch = (ptrdiff_t)layer->sliding.channels, row_pitch = x.input * pitch;
    const ptrdiff_t width = variant.width > 1 ? variant.width : x.kernel;
    struct columns columns = {.step = variant.width > 1 ? 1 : x.stride,
                              .length = (size_t)x.input,
                              .pitch = pitch,
                              .end = tile->input_end};
    for (ptrdiff_t block = tile->first_block; block < tile->end_block; block++) {
        const ptrdiff_t channel = block_start(block, layer->channels);
        const ptrdiff_t source = variant.spreads ? channel / layer->multiplier : channel;
        if (variant.spreads)
            columns.lanes = source_lanes((int)channel, (int)layer->multiplier);
        const float *packed = tile->weights + block * (layer->taps + 1) * LANES_32;
        f32v sums[TILE];
        UNROLLED
        for (int k = 0; k < TILE; k++)
            sums[k] = load_f32(packed, LANES_32);
        for (ptrdiff_t plane = 0; plane < tile->planes; plane++) {
            const float *weights =
                packed + (1 + tile->first_tap + plane * y.kernel * width) * LANES_32;
            ptrdiff_t row = source + plane * z.dilation * y.input * row_pitch;
            for (ptrdiff_t i = 0; i < tile->rows; i++, row += y.dilation * row_pitch)
                for (ptrdiff_t tap = 0; tap < width; tap += variant.width) {
                    columns.position = tile->position + tap * x.dilation;
                    weigh_row(variant, sums, tile->input + row, weights, columns);
                    weights += variant.width * LANES_32;
                }
        }
        store_sums(variant, layer, tile, channel, sums);
    }
}

#define VARIANT(name, ...)                                                                         \
    static void name(const struct layer *layer, const struct tile *tile)                           \
    {                                                                                              \
        convolve((struct variant){__VA_ARGS__}, layer, tile);                                      \
    }
#define VARIANTS(name, width, stride)                                                              \
    VARIANT(name##_inside, width, stride) VARIANT(name##_at_edge, width, stride, .checks = true)

VARIANTS(any, 1, 1)
VARIANTS(three, 3, 1)
VARIANTS(three_strided, 3, 2)
VARIANTS(five, 5, 1)
VARIANTS(five_strided, 5, 2)
VARIANTS(seven, 7, 1)
VARIANT(spread, 1, 1, .checks = true, .spreads = true)

static void choose_variant(struct layer *layer)
{
    static const struct {
        ptrdiff_t width, stride;
        tile_function *inside, *at_edge;
    } variants[] = {
        {3, 1, three_inside, three_at_edge}, {3, 2, three_strided_inside, three_strided_at_edge},
        {5, 1, five_inside, five_at_edge},   {5, 2, five_strided_inside, five_strided_at_edge},
        {7, 1, seven_inside, seven_at_edge},
    };
    const struct slide *x = &layer->sliding.x;
    layer->inside = any_inside;
    layer->at_edge = any_at_edge;
    for (size_t i = 0; i < COUNT_OF(variants); i++)
        if (x->kernel == variants[i].width && x->stride == variants[i].stride && x->dilation == 1) {
            layer->inside = variants[i].inside;
            layer->at_edge = variants[i].at_edge;
        }
    if (layer->multiplier > 1 || layer->channels < LANES_32)
        layer->inside = layer->at_edge = spread;
}

/* Points the tile at the input of a row of outputs, numbered through all planes and batches. */
static void aim(struct tile *tile, const struct sliding *sliding, const float *input, ptrdiff_t row)
{
    const struct slide *x = &sliding->x, *y = &sliding->y, *z = &sliding->z;
    const ptrdiff_t plane = row / y->output, batch = plane / z->output;
    const struct interval rows = slide_taps(y, row % y->output);
    const struct interval planes = slide_taps(z, plane % z->output);
    tile->rows = rows.end - rows.first;
    tile->planes = tile->rows ? planes.end - planes.first : 0;
    if (!tile->planes)
        return;
    const ptrdiff_t depth = batch * z->input + slide_position(z, plane % z->output, planes.first);
    const ptrdiff_t first = depth * y->input + slide_position(y, row % y->output, rows.first);
    tile->input = input + first * x->input * (ptrdiff_t)sliding->channels;
    tile->first_tap = (planes.first * y->kernel + rows.first) * x->kernel;
}

static void map_tile(const struct layer *layer, const struct tile *tile)
{
    const struct finish *finish = &layer->finish;
    const ptrdiff_t channels = layer->channels, first = tile->first_block * LANES_32;
    const ptrdiff_t count = clamp(tile->end_block * LANES_32, 0, channels) - first;
    if (count == channels)
        finish->map(finish->map_state, tile->output, (size_t)(tile->outputs * channels));
    for (ptrdiff_t k = 0; count < channels && k < tile->outputs; k++)
        finish->map(finish->map_state, tile->output + k * channels + first, (size_t)count);
}

/* The window is whole blocks by x by rows. An overlapping block goes with the one before it. */
static void run(const struct call *call, const struct window *window,
                const struct thread_info *thread)
{
    const struct layer *layer = call->state;
    const struct slide *x = &layer->sliding.x;
    const struct interval interior = slide_interior(x);
    const ptrdiff_t channels = layer->channels, end = (ptrdiff_t)window->y.end;
    const float *input = call->reads[0].data;
    const bool is_last = (ptrdiff_t)window->x.end == channels / LANES_32;
    struct tile tile = {
        .input_end = input + tensor_count(&call->reads[0]),
        .weights = call->reads[1].data,
        .first_block = (ptrdiff_t)window->x.start,
        .end_block = (ptrdiff_t)window->x.end + (is_last && channels % LANES_32),
    };
    for (ptrdiff_t row = window->z.start; row < (ptrdiff_t)window->z.end; row++) {
        aim(&tile, &layer->sliding, input, row);
        for (ptrdiff_t first = window->y.start; first < end; first += TILE) {
            const ptrdiff_t at = (row * x->output + first) * channels;
            tile.position = slide_position(x, first, 0);
            tile.outputs = clamp(end - first, 0, TILE);
            tile.output = (float *)call->writes[0].data + at;
            tile.residual = layer->finish.residual ? (float *)call->reads[2].data + at : NULL;
            const bool is_inside = first >= interior.first && first + TILE <= interior.end;
            (is_inside ? layer->inside : layer->at_edge)(layer, &tile);
            if (layer->finish.map)
                map_tile(layer, &tile);
        }
    }
}

bool TIERED(depthwise_add)(struct builder *builder, const struct depthwise *depthwise)
{
    const struct sliding *sliding = &depthwise->sliding;
    const size_t channels = depthwise->weights->tensor.shape[0], taps = sliding_taps(sliding);
    struct layer *layer = BUILDER_NEW(builder, struct layer, 1);
    if (!layer)
        return false;
    *layer = (struct layer){*sliding,
                            *builder->finish,
                            (ptrdiff_t)channels,
                            (ptrdiff_t)(channels / sliding->channels),
                            (ptrdiff_t)taps,
                            depthwise->bias != NULL};
    choose_variant(layer);

    const size_t blocks = divide_up(channels, LANES_32);
    struct value *packed = builder_temporary(builder, SHAPED(ACLD_F32, blocks, taps + 1, LANES_32));
    const struct pass packing = {
        .run = pack,
        .state = layer,
        .reads = {(struct value *[]){depthwise->weights, depthwise->bias}, 1 + layer->has_bias},
        .writes = VALUES(packed),
        .window = {.x = {0, taps + 1, 1}, .y = {0, blocks, 1}},
        .cost = LANES_32,
    };
    const size_t whole = max_size(channels / LANES_32, 1);
    const size_t step = (size_t)clamp(MOST_VECTORS_IN_STEP / (TILE * taps), 1, (int64_t)whole);
    const size_t rows = sliding->batches * (size_t)(sliding->z.output * sliding->y.output);
    struct value *residual = builder->finish->residual;
    const struct pass convolving = {
        .run = run,
        .state = layer,
        .reads = {(struct value *[]){depthwise->input, packed, residual}, residual ? 3 : 2},
        .writes = VALUES(depthwise->output),
        .window = {{{{0, whole, step}, {0, (size_t)sliding->x.output, TILE}, {0, rows, 1}}}},
        .cost = 10 + (double)(step * TILE) * (1 + 0.25 * (double)taps),
    };
    return builder_prepare(builder, &packing) && builder_add_pass(builder, &convolving);
}
