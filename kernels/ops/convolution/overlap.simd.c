/*
 * A pixel's sums for a run of channels stay in a small array. The loops along it are plain C, which
 * the compiler gives vectors and a scalar tail: these runs are often shorter than a vector.
 */
#include "kernels/ops/convolution/overlap.h"

#include "kernels/simd/vector.h"

enum { LONGEST_RUN = 256 };

struct layer {
    struct overlap overlap;
    struct finish finish;
    bool is_depthwise;    /* then all its channels count as one group */
    size_t groups, width; /* and the channels in each */
    size_t run, runs;     /* the longest run, and how many make a group */
    size_t taps;
    ptrdiff_t periods[SPATIAL_AXES], strides[SPATIAL_AXES]; /* of taps, and of windows backwards */
};

/* The taps along an axis that meet a pixel, and the window of the first. */
struct meeting {
    ptrdiff_t tap, end, window;
};

struct pixel {
    const float *windows, *weights, *bias, *residual;
    const int32_t *slots;
    size_t batch, group, first, count; /* the run starts at `first` in its group */
    struct meeting meetings[SPATIAL_AXES];
};

static inline struct meeting meet(const struct slide *slide, ptrdiff_t position)
{
    const ptrdiff_t padded = position + slide->before, last = (slide->output - 1) * slide->stride;
    const struct interval taps =
        steps_within(last - padded, slide->dilation, slide->kernel, last + 1);
    for (ptrdiff_t tap = taps.first; tap < taps.end;) {
        const uint32_t start = (uint32_t)(padded - tap * slide->dilation);
        const ptrdiff_t window = start / (uint32_t)slide->stride;
        const ptrdiff_t left = start - window * slide->stride;
        if (left == 0 || slide->dilation == 1)
            return (struct meeting){tap + left, taps.end, window};
        tap++;
    }
    return (struct meeting){0};
}

INLINE void add_tap(const struct layer *layer, const struct pixel *pixel, size_t window, size_t tap,
                    float *restrict sums)
{
    const size_t count = pixel->count, channels = layer->overlap.sliding.channels;
    const size_t part = window * layer->groups + pixel->group, depth = layer->overlap.depth;
    if (!layer->overlap.weights) {
        const size_t slot = pixel->slots ? (size_t)pixel->slots[tap] : tap;
        const float *from =
            pixel->windows + (part * layer->taps + slot) * layer->width + pixel->first;
        for (size_t i = 0; i < count; i++)
            sums[i] += from[i];
        return;
    }
    const float *weights =
        pixel->weights + tap * depth * channels + pixel->group * layer->width + pixel->first;
    if (layer->is_depthwise) {
        const float *from = pixel->windows + window * channels + pixel->first;
        for (size_t i = 0; i < count; i++)
            sums[i] += from[i] * weights[i];
        return;
    }
    for (size_t k = 0; k < depth; k++, weights += channels) {
        const float factor = pixel->windows[part * depth + k];
        for (size_t i = 0; i < count; i++)
            sums[i] += factor * weights[i];
    }
}

static inline void advance(struct meeting *meeting, const struct layer *layer, int axis)
{
    meeting->tap += layer->periods[axis];
    meeting->window -= layer->strides[axis];
}

static void make_run(const struct layer *layer, const struct pixel *pixel, float *image,
                     size_t place)
{
    const struct sliding *sliding = &layer->overlap.sliding;
    const size_t channel = pixel->group * layer->width + pixel->first, count = pixel->count;
    const size_t at = place * sliding->channels + channel;
    _Alignas(VECTOR_BYTES) float sums[LONGEST_RUN];
    for (size_t i = 0; i < count; i += LANES_32)
        store_f32(sums + i, splat_f32(0), LANES_32);
    for (struct meeting z = pixel->meetings[0]; z.tap < z.end; advance(&z, layer, 0))
        for (struct meeting y = pixel->meetings[1]; y.tap < y.end; advance(&y, layer, 1)) {
            const ptrdiff_t plane = (ptrdiff_t)pixel->batch * sliding->z.output + z.window;
            const ptrdiff_t window = (plane * sliding->y.output + y.window) * sliding->x.output;
            const ptrdiff_t tap = (z.tap * sliding->y.kernel + y.tap) * sliding->x.kernel;
            for (struct meeting x = pixel->meetings[2]; x.tap < x.end; advance(&x, layer, 2))
                add_tap(layer, pixel, (size_t)(window + x.window), (size_t)(tap + x.tap), sums);
        }
    for (size_t i = 0; pixel->bias && i < count; i++)
        sums[i] += pixel->bias[channel + i];
    for (size_t i = 0; pixel->residual && i < count; i++)
        sums[i] += pixel->residual[at + i];

    const float low = layer->finish.low, high = layer->finish.high;
    float *to = image + at;
    for (size_t i = 0; i < count; i++) {
        const float raised = sums[i] < low ? low : sums[i];
        to[i] = raised > high ? high : raised;
    }
}

static void aim_run(struct pixel *pixel, const struct layer *layer, size_t run)
{
    pixel->group = layer->runs == 1 ? run : run / layer->runs;
    pixel->first = (run - pixel->group * layer->runs) * layer->run;
    pixel->count = min_size(layer->width - pixel->first, layer->run);
}

/* The window is runs of channels by x by rows. Its reads are those of the overlap that exist. */
static void run(const struct call *call, const struct window *window,
                const struct thread_info *thread)
{
    const struct layer *layer = call->state;
    const struct sliding *sliding = &layer->overlap.sliding;
    const struct finish *finish = &layer->finish;
    const struct tensor *read = call->reads;
    struct pixel pixel = {.windows = read++->data};
    pixel.weights = layer->overlap.weights ? read++->data : NULL;
    pixel.slots = layer->overlap.slots ? read++->data : NULL;
    pixel.bias = layer->overlap.bias ? read++->data : NULL;
    pixel.residual = finish->residual ? read->data : NULL;

    const size_t height = (size_t)sliding->y.input, width = (size_t)sliding->x.input;
    const size_t channels = sliding->channels, pixels = window->y.end - window->y.start;
    const bool is_whole = window->x.end - window->x.start == layer->groups * layer->runs;
    float *image = call->writes[0].data;
    for (size_t row = window->z.start; row < window->z.end; row++) {
        pixel.batch = row / height / (size_t)sliding->z.input;
        pixel.meetings[0] = meet(&sliding->z, (ptrdiff_t)(row / height) % sliding->z.input);
        pixel.meetings[1] = meet(&sliding->y, (ptrdiff_t)(row % height));
        for (size_t x = window->y.start; x < window->y.end; x++) {
            const size_t place = row * width + x;
            pixel.meetings[2] = meet(&sliding->x, (ptrdiff_t)x);
            for (size_t i = window->x.start; i < window->x.end; i++) {
                aim_run(&pixel, layer, i);
                make_run(layer, &pixel, image, place);
                const size_t channel = pixel.group * layer->width + pixel.first;
                if (finish->map && !is_whole)
                    finish->map(finish->map_state, image + place * channels + channel, pixel.count);
            }
        }
        if (finish->map && is_whole)
            finish->map(finish->map_state, image + (row * width + window->y.start) * channels,
                        pixels * channels);
    }
}

bool TIERED(overlap_add_pass)(struct builder *builder, const struct overlap *overlap)
{
    const struct sliding *sliding = &overlap->sliding;
    struct layer layer = {*overlap, *builder->finish, .taps = sliding_taps(sliding)};
    layer.is_depthwise =
        overlap->weights && overlap->depth == 1 && overlap->groups == sliding->channels;
    layer.groups = layer.is_depthwise ? 1 : overlap->groups;
    layer.width = sliding->channels / layer.groups;
    size_t terms = overlap->weights ? overlap->depth : 1;
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        const struct slide *slide = &sliding->axes[axis];
        layer.periods[axis] = overlap_period(slide);
        layer.strides[axis] = layer.periods[axis] * slide->dilation / slide->stride;
        terms *= min_size(divide_up((size_t)slide->kernel, (size_t)layer.periods[axis]),
                          (size_t)slide->output);
    }
    layer.run = min_size(layer.width, terms > 2048 ? 2 * LANES_32 : LONGEST_RUN);
    layer.runs = divide_up(layer.width, layer.run);

    struct value *reads[] = {overlap->windows, overlap->weights, overlap->slots, overlap->bias,
                             layer.finish.residual};
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(reads); i++)
        if (reads[i])
            reads[count++] = reads[i];
    const size_t rows = sliding->batches * (size_t)(sliding->z.input * sliding->y.input);
    const struct pass pass = {
        .run = run,
        .state = builder_copy(builder, &layer, sizeof layer),
        .reads = {reads, count},
        .writes = VALUES(overlap->image),
        .window =
            {{{{0, layer.groups * layer.runs, 1}, {0, (size_t)sliding->x.input, 1}, {0, rows, 1}}}},
        .cost = (double)(terms + 3) * (3 + 0.08 * (double)layer.run),
    };
    return builder_add_pass(builder, &pass);
}
