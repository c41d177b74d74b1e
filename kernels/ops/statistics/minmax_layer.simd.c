#include "kernels/ops/statistics/minmax_layer.h"

#include <math.h>

#include "kernels/ops/runs.h"
#include "kernels/simd/vector.h"

/* A batch longer than a part is shared between threads. CHAINS hides the latency of a minimum. */
enum { PART = 8192, CHAINS = 4 };

struct layout {
    size_t size, parts; /* elements and parts in a batch */
};

struct extremes {
    float low, high;
};

static struct extremes widen(struct extremes range, float low, float high)
{
    return (struct extremes){low < range.low ? low : range.low,
                             high > range.high ? high : range.high};
}

static struct extremes scan(struct extremes range, const float *values, size_t count)
{
    if (count < LANES_32) {
        for (size_t i = 0; i < count; i++)
            range = widen(range, values[i], values[i]);
        return range;
    }
    /* Seeing a value twice does no harm, so the last vector overlaps those before it. */
    f32v low[CHAINS], high[CHAINS];
    const f32v last = load_f32(values + count - LANES_32, LANES_32);
    UNROLLED
    for (int k = 0; k < CHAINS; k++) {
        low[k] = min_f32(last, splat_f32(INFINITY));
        high[k] = max_f32(last, splat_f32(-INFINITY));
    }
    size_t i = 0;
    for (; i + CHAINS * LANES_32 <= count; i += CHAINS * LANES_32) {
        UNROLLED
        for (int k = 0; k < CHAINS; k++) {
            if (k * VECTOR_BYTES % CACHE_LINE == 0)
                read_ahead(values + i + k * LANES_32);
            const f32v vector = load_f32(values + i + k * LANES_32, LANES_32);
            low[k] = min_f32(vector, low[k]);
            high[k] = max_f32(vector, high[k]);
        }
    }
    for (; i + LANES_32 <= count; i += LANES_32) {
        low[0] = min_f32(load_f32(values + i, LANES_32), low[0]);
        high[0] = max_f32(load_f32(values + i, LANES_32), high[0]);
    }
    const f32v lows = min_f32(min_f32(low[0], low[1]), min_f32(low[2], low[3]));
    const f32v highs = max_f32(max_f32(high[0], high[1]), max_f32(high[2], high[3]));
    for (int lane = 0; lane < LANES_32; lane++)
        range = widen(range, lows[lane], highs[lane]);
    return range;
}

/* The window is parts by batches. */
static void scan_parts(const struct call *call, const struct window *window,
                       const struct thread_info *thread)
{
    const struct layout *layout = call->state;
    struct extremes *parts = call->writes[0].data;
    for (size_t batch = window->y.start; batch < window->y.end; batch++)
        for (size_t part = window->x.start; part < window->x.end; part++) {
            const size_t start = batch * layout->size;
            const struct range elements = {start + part * PART,
                                           start + min_size((part + 1) * PART, layout->size), 1};
            struct extremes range = {INFINITY, -INFINITY};
            for (struct run run = {0}; next_run(&call->reads[0], elements, &run);)
                range = scan(range, run.data, run.count);
            parts[batch * layout->parts + part] = range;
        }
}

static void join_parts(const struct call *call, const struct window *window,
                       const struct thread_info *thread)
{
    const struct layout *layout = call->state;
    const struct extremes *parts = call->reads[0].data;
    for (size_t batch = window->x.start; batch < window->x.end; batch++) {
        struct extremes range = {INFINITY, -INFINITY};
        for (size_t i = batch * layout->parts; i < (batch + 1) * layout->parts; i++)
            range = widen(range, parts[i].low, parts[i].high);
        minmax_store((float *)call->writes[0].data + 2 * batch, range.low, range.high);
    }
}

bool TIERED(minmax_layer_configure)(struct builder *builder, const struct node *node)
{
    const size_t batches = tensor_count(&node->outputs[0]) / 2;
    const size_t size = tensor_count(&node->inputs[0]) / batches, parts = divide_up(size, PART);
    const void *layout =
        builder_copy(builder, &(struct layout){size, parts}, sizeof(struct layout));
    struct value *pairs = builder_temporary(builder, SHAPED(ACLD_F32, batches, parts, 2));
    const struct pass scanning = {
        .run = scan_parts,
        .state = layout,
        .reads = builder->inputs,
        .writes = VALUES(pairs),
        .window = {.x = {0, parts, 1}, .y = {0, batches, 1}},
        .cost = 20 + 0.1 * (double)min_size(size, PART),
        .follows_pitch = true,
    };
    const struct pass joining = {
        .run = join_parts,
        .state = layout,
        .reads = VALUES(pairs),
        .writes = builder->outputs,
        .window = {.x = {0, batches, 1}},
        .cost = 2 + (double)parts,
    };
    return builder_add_pass(builder, &scanning) && builder_add_pass(builder, &joining);
}
