#include "kernels/ops/convolution/winograd.h"

#include <math.h>

#include "kernels/gemm/nest.h"
#include "kernels/gemm/store.simd.h"

enum { SMALL = 2, LARGE = 4, KERNEL = 3, TAPS = KERNEL * KERNEL, MOST_POINTS = LARGE + KERNEL - 1 };

/*
 * The points are 0, 1, -1 and infinity for small squares. Large ones have 0, these two, their
 * negatives and infinity: being nearly reciprocal, they round less than 1 and 2 would.
 */
#define NEAR 0.625f
#define FAR 1.5f

/* Some of the squares, few enough for their values at every point to stay in cache. */
struct squares {
    struct convolution conv;
    const struct finish *finish;
    const float *zeros;
    size_t side, down, across; /* the last two count the squares in an image */
    size_t first, count;
    size_t rows; /* in a matrix; each share of this many squares has a matrix for every point */
    size_t input_pitch, output_pitch; /* from one point's matrix to the next */
};

static size_t points_of(size_t side)
{
    return side + KERNEL - 1;
}

/* What a tap along one axis of the kernel gives to a point, with the interpolation's divisor. */
static double tap_weight(size_t side, size_t point, size_t tap)
{
    const double near = side == SMALL ? 1 : NEAR, points[] = {0, near, -near, FAR, -FAR};
    const size_t finite = points_of(side) - 1;
    if (point == finite)
        return tap == KERNEL - 1;
    double weight = pow(points[point], (double)tap);
    for (size_t other = 0; other < finite; other++)
        weight /= other == point ? 1 : points[point] - points[other];
    return weight;
}

/* B's matrices are the kernels' values at each point, worked out as they are packed. */
static void pack_kernels(const struct block_to_pack *block)
{
    const struct squares *squares = block->state;
    const size_t side = squares->side, width = TIERED(f32_microkernel).columns;
    float weights[TAPS];
    for (size_t tap = 0; tap < TAPS; tap++)
        weights[tap] = (float)(tap_weight(side, block->batch / points_of(side), tap / KERNEL) *
                               tap_weight(side, block->batch % points_of(side), tap % KERNEL));
    memset(block->to, 0, divide_up(block->columns, width) * block->panel_bytes);
    for (size_t x = 0; x < block->columns; x++) {
        const float *from = (const float *)block->reads[0].data +
                            ((block->column + x) * squares->conv.inputs + block->start) * TAPS;
        float *to = (float *)block->to + x / width * block->panel_bytes / sizeof *to + x % width;
        for (size_t k = 0; k < block->depth; k++, from += TAPS) {
            float sum = 0;
            for (size_t tap = 0; tap < TAPS; tap++)
                sum += weights[tap] * from[tap];
            to[k * width] = sum;
        }
    }
}

INLINE f32v add_scaled(f32v base, float scale, f32v vector)
{
    return multiply_add_f32(splat_f32(scale), vector, base);
}

/* From a line of a square of the input to its values at the points. */
INLINE void evaluate(size_t side, const f32v *in, f32v *out)
{
    if (side == SMALL) {
        out[0] = in[2] - in[0];
        out[1] = in[2] + in[1];
        out[2] = in[2] - in[1];
        out[3] = in[3] - in[1];
        return;
    }
    const float near = NEAR * NEAR, far = FAR * FAR;
    const f32v near_even = add_scaled(in[4], -far, in[2]),
               near_odd = add_scaled(in[3], -far, in[1]);
    const f32v far_even = add_scaled(in[4], -near, in[2]),
               far_odd = add_scaled(in[3], -near, in[1]);
    out[0] = add_scaled(near_even, -near, add_scaled(in[2], -far, in[0]));
    out[1] = add_scaled(near_even, NEAR, near_odd);
    out[2] = add_scaled(near_even, -NEAR, near_odd);
    out[3] = add_scaled(far_even, FAR, far_odd);
    out[4] = add_scaled(far_even, -FAR, far_odd);
    out[5] = add_scaled(add_scaled(in[5], -far, in[3]), -near, near_odd);
}

/* From the products at the points to a line of results. */
INLINE void interpolate(size_t side, const f32v *in, f32v *out)
{
    const f32v near_even = in[1] + in[2], near_odd = in[1] - in[2];
    if (side == SMALL) {
        out[0] = in[0] + near_even;
        out[1] = in[3] + near_odd;
        return;
    }
    const f32v far_even = in[3] + in[4], far_odd = in[3] - in[4];
    out[0] = in[0] + near_even + far_even;
    out[1] = add_scaled(near_odd * NEAR, FAR, far_odd);
    out[2] = add_scaled(near_even * (NEAR * NEAR), FAR * FAR, far_even);
    out[3] = add_scaled(add_scaled(in[5], NEAR * NEAR * NEAR, near_odd), FAR * FAR * FAR, far_odd);
}

struct corner {
    size_t image;
    ptrdiff_t top, left; /* in the output */
};

/* Where a square's values at the first point are. */
static size_t place_of(const struct squares *squares, size_t index, size_t channels, size_t pitch)
{
    const size_t matrices = points_of(squares->side) * points_of(squares->side);
    return index / squares->rows * matrices * pitch + index % squares->rows * channels;
}

/* The last square fills up the last share. */
static struct corner corner_of(const struct squares *squares, size_t index)
{
    const size_t square = squares->first + min_size(index, squares->count - 1);
    const size_t line = square / squares->across;
    return (struct corner){line / squares->down, (ptrdiff_t)(line % squares->down * squares->side),
                           (ptrdiff_t)(square % squares->across * squares->side)};
}

static void find_pixels(const struct squares *squares, const float *input, size_t index,
                        const float *pixels[MOST_POINTS][MOST_POINTS])
{
    const struct slide *down = &squares->conv.sliding.y, *across = &squares->conv.sliding.x;
    const struct corner corner = corner_of(squares, index);
    const ptrdiff_t points = (ptrdiff_t)points_of(squares->side);
    const size_t channels = squares->conv.inputs;
    input += corner.image * (size_t)(down->input * across->input) * channels;
    for (ptrdiff_t i = 0, y = corner.top - down->before; i < points; i++, y++)
        for (ptrdiff_t j = 0, x = corner.left - across->before; j < points; j++, x++)
            pixels[i][j] = slide_holds(down, y) && slide_holds(across, x)
                               ? input + (size_t)(y * across->input + x) * channels
                               : squares->zeros;
}

/* In both directions the last vector of channels overlaps the one before, rather than run short. */
INLINE void evaluate_square(const struct squares *squares, const float *input, float *values,
                            size_t index, size_t side)
{
    const size_t points = points_of(side), channels = squares->conv.inputs;
    const size_t pitch = squares->input_pitch;
    const float *pixels[MOST_POINTS][MOST_POINTS];
    find_pixels(squares, input, index, pixels);
    values += place_of(squares, index, channels, pitch);
    for (size_t next = 0; next < channels; next += LANES_32) {
        const size_t c = min_size(next, channels - LANES_32);
        f32v columns[MOST_POINTS][MOST_POINTS], line[MOST_POINTS];
        ROLLED
        for (size_t j = 0; j < points; j++) {
            UNROLLED
            for (size_t i = 0; i < points; i++)
                line[i] = load_f32(pixels[i][j] + c, LANES_32);
            evaluate(side, line, columns[j]);
        }
        float *to = values + c;
        ROLLED
        for (size_t i = 0; i < points; i++) {
            f32v row[MOST_POINTS];
            UNROLLED
            for (size_t j = 0; j < points; j++)
                row[j] = columns[j][i];
            evaluate(side, row, line);
            UNROLLED
            for (size_t j = 0; j < points; j++, to += pitch) {
                __builtin_prefetch((char *)to + 2 * (size_t)CACHE_LINE, 1);
                store_f32(to, line[j], LANES_32);
            }
        }
    }
}

static void evaluate_squares(const struct call *call, const struct window *window,
                             const struct thread_info *thread)
{
    const struct squares *squares = call->state;
    for (size_t i = window->x.start; i < window->x.end; i++) {
        if (squares->side == SMALL)
            evaluate_square(squares, call->reads[0].data, call->writes[0].data, i, SMALL);
        else
            evaluate_square(squares, call->reads[0].data, call->writes[0].data, i, LARGE);
    }
}

enum { READ_PRODUCTS, READ_BIAS, READ_RESIDUAL };

INLINE void interpolate_columns(const float *from, size_t pitch, size_t side,
                                f32v columns[MOST_POINTS][LARGE])
{
    const size_t points = points_of(side);
    ROLLED
    for (size_t j = 0; j < points; j++, from += pitch) {
        f32v line[MOST_POINTS];
        UNROLLED
        for (size_t i = 0; i < points; i++) {
            __builtin_prefetch((const char *)(from + i * points * pitch) + 2 * (size_t)CACHE_LINE);
            line[i] = load_f32(from + i * points * pitch, LANES_32);
        }
        interpolate(side, line, columns[j]);
    }
}

INLINE void interpolate_square(const struct call *call, size_t index, size_t side)
{
    const struct squares *squares = call->state;
    const struct finish *finish = squares->finish;
    const struct corner corner = corner_of(squares, index);
    const ptrdiff_t height = squares->conv.sliding.y.output, width = squares->conv.sliding.x.output;
    const size_t rows = min_size(side, (size_t)(height - corner.top));
    const size_t count = min_size(side, (size_t)(width - corner.left));
    const size_t channels = squares->conv.outputs, pitch = (size_t)width * channels;
    const size_t first = (corner.image * (size_t)height + (size_t)corner.top) * pitch +
                         (size_t)corner.left * channels;
    const float *products = (const float *)call->reads[READ_PRODUCTS].data +
                            place_of(squares, index, channels, squares->output_pitch);
    const float *biases = squares->conv.bias ? call->reads[READ_BIAS].data : squares->zeros;
    const float *residual = finish->residual ? call->reads[READ_RESIDUAL].data : NULL;
    const f32v low = splat_f32(finish->low), high = splat_f32(finish->high);
    float *output = call->writes[0].data;

    for (size_t next = 0; next < channels; next += LANES_32) {
        const size_t c = min_size(next, channels - LANES_32);
        const f32v bias = load_f32(biases + c, LANES_32);
        f32v columns[MOST_POINTS][LARGE];
        interpolate_columns(products + c, squares->output_pitch, side, columns);
        ROLLED
        for (size_t i = 0; i < rows; i++) {
            f32v row[MOST_POINTS], line[LARGE];
            UNROLLED
            for (size_t j = 0; j < points_of(side); j++)
                row[j] = columns[j][i];
            interpolate(side, row, line);
            UNROLLED
            for (size_t j = 0; j < side; j++) {
                const size_t at = first + i * pitch + j * channels + c;
                if (j >= count)
                    break;
                line[j] += bias;
                if (residual)
                    line[j] += load_f32(residual + at, LANES_32);
                store_f32(output + at, clamp_f32(line[j], low, high), LANES_32);
            }
        }
    }
    for (size_t i = 0; finish->map && i < rows; i++)
        finish->map(finish->map_state, output + first + i * pitch, count * channels);
}

static void interpolate_squares(const struct call *call, const struct window *window,
                                const struct thread_info *thread)
{
    const struct squares *squares = call->state;
    for (size_t i = window->x.start; i < window->x.end; i++) {
        if (squares->side == SMALL)
            interpolate_square(call, i, SMALL);
        else
            interpolate_square(call, i, LARGE);
    }
}

/* In nanoseconds: to transform one value, and to fetch or to transform one packed weight. */
static const double value_cost = 0.5, fetch_cost = 0.3, packing_cost = 3;

static size_t count_squares(const struct sliding *sliding, size_t side)
{
    return sliding->batches * divide_up((size_t)sliding->y.output, side) *
           divide_up((size_t)sliding->x.output, side);
}

/* Weights are fetched during the arithmetic, which hides most of the lesser time. */
static double product_cost(const struct convolution *conv, size_t rows, size_t matrices)
{
    const double arithmetic = (double)rows * TIERED(f32_microkernel).cost;
    return (double)(matrices * conv->inputs * conv->outputs) *
           (fmax(arithmetic, fetch_cost) + 0.3 * fmin(arithmetic, fetch_cost));
}

static double winograd_cost(const struct convolution *conv, size_t side)
{
    const size_t count = count_squares(&conv->sliding, side);
    const size_t matrices = points_of(side) * points_of(side);
    const bool packs = conv->weights->storage != STORAGE_CONSTANT;
    return product_cost(conv, count, matrices) +
           (double)matrices * ((double)(count * (conv->inputs + conv->outputs)) * value_cost +
                               (double)(packs * conv->inputs * conv->outputs) * packing_cost);
}

static bool is_plain(const struct slide *slide)
{
    return slide->kernel == KERNEL && slide->stride == 1 && slide->dilation == 1;
}

size_t TIERED(winograd_choose)(const struct convolution *conv)
{
    /* Past these, the values at the points could outgrow a tensor. */
    enum { MOST_CHANNELS = 1 << 14, MOST_PAIRS = 1 << 22 };
    const struct sliding *sliding = &conv->sliding;
    if (conv->method == CONV_DIRECT || conv->method == CONV_GEMM || sliding->rank != 2 ||
        !is_plain(&sliding->y) || !is_plain(&sliding->x) || conv->groups > 1 ||
        min_size(conv->inputs, conv->outputs) < LANES_32 ||
        max_size(conv->inputs, conv->outputs) > MOST_CHANNELS ||
        conv->inputs * conv->outputs > MOST_PAIRS)
        return 0;
    const size_t side = winograd_cost(conv, SMALL) < winograd_cost(conv, LARGE) ? SMALL : LARGE;
    /* It takes more memory and rounds more, so it has to win clearly. */
    const double plain = product_cost(conv, sliding->batches * sliding_outputs(sliding), TAPS);
    return conv->method == CONV_WINOGRAD || winograd_cost(conv, side) < 0.85 * plain ? side : 0;
}

/* An odd number of cache lines, so that a square's values fall in different sets of the cache. */
static size_t staggered(size_t floats)
{
    const size_t line = CACHE_LINE / sizeof(float);
    return (divide_up(floats, line) | 1) * line;
}

/* `gemm` keeps the packed kernels from one call to the next. */
static bool add_squares(struct builder *builder, const struct squares *squares, struct gemm *gemm)
{
    const struct convolution *conv = &squares->conv;
    const size_t matrices = points_of(squares->side) * points_of(squares->side);
    gemm->batches = divide_up(squares->count, squares->rows) * matrices;
    struct value *values =
        builder_temporary(builder, SHAPED(ACLD_F32, gemm->batches, squares->input_pitch));
    struct value *products =
        builder_temporary(builder, SHAPED(ACLD_F32, gemm->batches, squares->output_pitch));
    struct value *residual = squares->finish->residual;
    gemm->rows = squares->rows;
    gemm->a = (struct matrix){values, 0, conv->inputs, 1, squares->input_pitch};
    gemm->output = (struct matrix){products, 0, conv->outputs, 1, squares->output_pitch};
    struct microkernel microkernel = TIERED(f32_microkernel);
    microkernel.pack = pack_kernels;

    const struct pass evaluating = {
        .run = evaluate_squares,
        .state = squares,
        .reads = VALUES(conv->input),
        .writes = VALUES(values),
        .window = {.x = {0, round_up(squares->count, squares->rows), 1}},
        .cost = 50 + value_cost * (double)(matrices * conv->inputs),
    };
    const struct nest multiplying = {&microkernel, squares, VALUES(conv->weights)};
    const struct pass interpolating = {
        .run = interpolate_squares,
        .state = squares,
        .reads =
            VALUES(products, conv->bias ? conv->bias : products, residual ? residual : products),
        .writes = VALUES(conv->output),
        .window = {.x = {0, squares->count, 1}},
        .cost = 50 + value_cost * (double)(matrices * conv->outputs),
    };
    return builder_add_pass(builder, &evaluating) && nest_add(builder, gemm, &multiplying) &&
           builder_add_pass(builder, &interpolating);
}

bool TIERED(winograd_add)(struct builder *builder, const struct convolution *conv, size_t side)
{
    /* Each round fetches all the weights again, which takes enough squares to hide. */
    enum { ROUND_FLOATS = 1 << 20, LEAST_SQUARES = 96 };
    const size_t matrices = points_of(side) * points_of(side);
    const size_t total = count_squares(&conv->sliding, side);
    const size_t most =
        max_size(ROUND_FLOATS / matrices / (conv->inputs + conv->outputs), LEAST_SQUARES);
    const size_t each = divide_up(total, divide_up(total, most));
    /* A share for each thread keeps its values on one core, but each core reads all the weights. */
    const size_t threads = (size_t)builder->threads, channels = conv->inputs + conv->outputs;
    const size_t shares = each / threads * channels >= conv->inputs * conv->outputs ? threads : 1;
    const size_t rows = divide_up(each, shares);
    uint32_t *picks = BUILDER_NEW(builder, uint32_t, shares * matrices);
    if (!picks)
        return false;
    for (size_t batch = 0; batch < shares * matrices; batch++)
        picks[batch] = (uint32_t)(batch % matrices);
    struct squares squares = {
        .conv = *conv,
        .finish = builder->finish,
        .zeros = BUILDER_NEW(builder, float, max_size(conv->inputs, conv->outputs)),
        .side = side,
        .down = divide_up((size_t)conv->sliding.y.output, side),
        .across = divide_up((size_t)conv->sliding.x.output, side),
        .rows = rows,
        .input_pitch = staggered(rows * conv->inputs),
        .output_pitch = staggered(rows * conv->outputs),
    };
    /* B's batch stride only says that its matrices differ. */
    struct gemm gemm = {.columns = conv->outputs,
                        .depth = conv->inputs,
                        .b = {conv->weights, .batch_stride = 1, .picks = picks},
                        .finish = &no_finish};
    for (; squares.first < total; squares.first += each) {
        squares.count = min_size(each, total - squares.first);
        const struct squares *copy = builder_copy(builder, &squares, sizeof squares);
        if (!copy || !add_squares(builder, copy, &gemm))
            return false;
    }
    return true;
}
