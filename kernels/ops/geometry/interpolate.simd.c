/* Vectors run across the axis if the inner axes fill one, and else along it. */
#include "kernels/ops/geometry/interpolate.h"

#include "kernels/ops/pointwise/operand.h"
#include "kernels/simd/gather.h"
#include "kernels/simd/permute.h"

enum { STEP_PRODUCTS = 8192 };

INLINE void weigh_rows(float *out, const float *in, ptrdiff_t pitch, const float *weights,
                       size_t taps, ptrdiff_t count)
{
    /* The last vector overlaps the one before it. */
    for (ptrdiff_t next = 0; next < count; next += LANES_32) {
        const ptrdiff_t x = next < count - LANES_32 ? next : count - LANES_32;
        f32v sum = {0};
        for (ptrdiff_t tap = 0; tap < (ptrdiff_t)taps; tap++)
            sum += weights[tap] * load_f32(in + tap * pitch + x, LANES_32);
        store_f32(out + x, sum, LANES_32);
    }
}

/* The window is whole vectors of the inner axes, the last with the remainder, by output rows. */
static void run_across(const struct call *call, const struct window *window,
                       const struct thread_info *thread)
{
    const struct weighing step = *(const struct weighing *)call->state;
    const size_t start = window->x.start, inner = step.inner;
    const size_t count = (window->x.end + LANES_32 > inner ? inner : window->x.end) - start;
    size_t slab = window->y.start / step.to, index = window->y.start % step.to;
    for (size_t y = window->y.start; y < window->y.end; y++) {
        const int32_t first = step.firsts[index];
        const float *weights = step.weights + index * step.taps;
        const float *in = (float *)call->reads[0].data +
                          (slab * step.from + (size_t)(first < 0 ? 0 : first)) * inner + start;
        float *out = (float *)call->writes[0].data + y * inner + start;
        if (first == EXTRAPOLATED)
            for (size_t x = 0; x < count; x++)
                out[x] = step.extrapolation_value;
        else if (step.taps == 2)
            weigh_rows(out, in, (ptrdiff_t)inner, (float[]){weights[0], weights[1]}, 2,
                       (ptrdiff_t)count);
        else
            weigh_rows(out, in, (ptrdiff_t)inner, weights, step.taps, (ptrdiff_t)count);
        if (++index == step.to) {
            index = 0;
            slab++;
        }
    }
}

/* One vector of a slab's outputs. */
struct lanes {
    i32v is_extrapolated;
    u32v places; /* of the first taps, in elements from `start` */
    size_t start;
    bool is_narrow; /* one load holds a tap of every lane */
};

struct lengthwise {
    struct weighing step;
    const struct lanes *vectors;
    const f32v *weights; /* [vector][tap] */
};

/* `room` is how many elements may be read from `in`. */
INLINE f32v weigh_lanes(const struct lanes *lanes, const f32v *weights, const float *in,
                        size_t inner, size_t taps, size_t room)
{
    f32v sum = {0};
    if (lanes->is_narrow && (taps - 1) * inner + LANES_32 <= room) {
        for (size_t tap = 0; tap < taps; tap++)
            sum += weights[tap] *
                   permute_f32(load_f32(in + tap * inner, LANES_32), (i32v)lanes->places);
        return sum;
    }
    uint32_t offsets[LANES_32];
    store_u32(offsets, lanes->places * sizeof(float), LANES_32);
    for (size_t tap = 0; tap < taps; tap++)
        sum += weights[tap] * (f32v)gather_words(in + tap * inner, offsets);
    return sum;
}

INLINE void weigh_slabs(const struct call *call, const struct window *window, size_t taps)
{
    const struct lengthwise table = *(const struct lengthwise *)call->state;
    const size_t inner = table.step.inner, from = table.step.from * inner,
                 to = table.step.to * inner;
    const size_t total = table.step.outer * from, first = window->x.start, end = window->x.end;
    const f32v outside = splat_f32(table.step.extrapolation_value);
    const float *in = call->reads[0].data;
    for (size_t slab = window->y.start; slab < window->y.end; slab++) {
        float *out = (float *)call->writes[0].data + slab * to;
        /* Lanes beyond a slab may spill into the next, if this piece is about to write it. */
        const size_t limit = first == 0 && end == to ? (window->y.end - slab) * to : end;
        for (size_t x = first; x < end; x += LANES_32) {
            const struct lanes *lanes = &table.vectors[x / LANES_32];
            const size_t start = slab * from + lanes->start;
            const f32v sum = weigh_lanes(lanes, table.weights + x / LANES_32 * taps, in + start,
                                         inner, taps, total - start);
            store_f32(out + x, select_f32(lanes->is_extrapolated, outside, sum),
                      (ptrdiff_t)(limit - x));
        }
    }
}

/* The window is the outputs of a slab, by slabs. */
static void run_lengthwise(const struct call *call, const struct window *window,
                           const struct thread_info *thread)
{
    const size_t taps = ((const struct lengthwise *)call->state)->step.taps;
    if (taps == 2)
        weigh_slabs(call, window, 2);
    else
        weigh_slabs(call, window, taps);
}

/* Lanes that are extrapolated, or beyond the slab, read where the lowest of the others does. */
static void plan_lanes(const struct weighing *step, size_t x, struct lanes *lanes, f32v *weights)
{
    size_t places[LANES_32], lowest = SIZE_MAX;
    for (size_t lane = 0; lane < LANES_32; lane++) {
        const size_t index = (x + lane) / step->inner;
        const bool is_weighed = index < step->to && step->firsts[index] != EXTRAPOLATED;
        lanes->is_extrapolated[lane] = -!is_weighed;
        places[lane] = is_weighed
                           ? (size_t)step->firsts[index] * step->inner + (x + lane) % step->inner
                           : SIZE_MAX;
        lowest = min_size(lowest, places[lane]);
        for (size_t tap = 0; is_weighed && tap < step->taps; tap++)
            weights[tap][lane] = step->weights[index * step->taps + tap];
    }
    lanes->start = lowest == SIZE_MAX ? 0 : lowest;
    for (size_t lane = 0; lane < LANES_32; lane++)
        lanes->places[lane] = places[lane] == SIZE_MAX ? 0 : (uint32_t)(places[lane] - lowest);
    lanes->is_narrow = !any_set((u8v)(lanes->places >= LANES_32));
}

/* The plan's memory is aligned for vectors only in blocks of a cache line or more. */
static const struct lengthwise *plan_lengthwise(struct builder *builder,
                                                const struct weighing *step)
{
    const size_t count = divide_up(step->to * step->inner, LANES_32);
    struct lanes *vectors = BUILDER_NEW(builder, struct lanes, count);
    f32v *weights = BUILDER_NEW(builder, f32v, count * step->taps + 1);
    for (size_t i = 0; vectors && weights && i < count; i++)
        plan_lanes(step, i * LANES_32, &vectors[i], weights + i * step->taps);
    return builder_copy(builder, &(struct lengthwise){*step, vectors, weights},
                        sizeof(struct lengthwise));
}

bool TIERED(weighing_add)(struct builder *builder, const struct weighing *weighing,
                          struct value *from, struct value *to)
{
    const bool is_across = weighing->inner >= LANES_32, is_cast = to->tensor.dtype != ACLD_F32;
    const struct plane floats =
        is_cast ? plane_like(builder, flat_plane(to), ACLD_F32) : flat_plane(to);
    const size_t row =
        is_across ? weighing->inner / LANES_32 * LANES_32 : weighing->to * weighing->inner;
    const size_t rows = weighing->outer * (is_across ? weighing->to : 1);
    const size_t outputs = round_up(divide_up(STEP_PRODUCTS, weighing->taps), LANES_32);
    const size_t width = min_size(outputs, round_up(row, LANES_32));
    const size_t height = min_size(outputs / width, rows);
    const struct pass pass = {
        .run = is_across ? run_across : run_lengthwise,
        .state = is_across ? builder_copy(builder, weighing, sizeof *weighing)
                           : (const void *)plan_lengthwise(builder, weighing),
        .reads = VALUES(plane_as(builder, flat_plane(from), ACLD_F32).value),
        .writes = VALUES(floats.value),
        .window = {.x = {0, row, width}, .y = {0, rows, height}},
        .cost = (double)(width * height * weighing->taps) * (is_across ? 0.1 : 0.2),
    };
    return builder_add_pass(builder, &pass) &&
           (!is_cast || TIERED(add_cast)(builder, (struct conversion){.rounding = ROUNDING_NEAREST},
                                         floats, flat_plane(to)));
}
