#include "kernels/ops/norm/affine.h"

#include "kernels/simd/across.h"
#include "kernels/simd/maths.h"

enum { STEP = 4096 };
enum { INPUT = COEFFICIENTS, RESIDUAL };

/* A coefficient along a run of elements. With a mask of 0, one vector serves them all. */
struct source {
    const float *data;
    ptrdiff_t mask;
};

INLINE f32v load_source(struct source source, ptrdiff_t x, ptrdiff_t n)
{
    return load_floats(source.data + (x & source.mask), n);
}

INLINE void map_run(const struct call *call, const struct source sources[COEFFICIENTS],
                    size_t first, size_t count, bool exponentiates)
{
    const struct finish *finish = ((const struct affine *)call->state)->finish;
    const float *in = (const float *)call->reads[INPUT].data + first;
    const float *residual = (const float *)call->reads[RESIDUAL].data + first;
    float *out = (float *)call->writes[0].data + first;
    const float low = finish->low, high = finish->high;
    const bool adds = finish->residual;
    EACH_VECTOR(x, n, count, LANES_32, {
        f32v value = load_floats(in + x, n) - load_source(sources[CENTRE], x, n);
        if (exponentiates)
            value = exp_nonpositive_f32(value);
        value = multiply_add_f32(value, load_source(sources[FACTOR], x, n),
                                 load_source(sources[SHIFT], x, n));
        if (adds)
            value += load_floats(residual + x, n);
        store_floats(out + x, at_most_f32(at_least_f32(value, low), high), n);
    });
}

/* A run is a line where those are contiguous, and else a row across them. */
INLINE void map_step(const struct call *call, size_t start, size_t end, bool exponentiates)
{
    const struct affine *affine = call->state;
    const size_t inner = affine->lines.inner, length = affine->lines.length;
    const size_t run = inner > 1 ? inner : length, runs_alike = inner > 1 ? length : 1;
    size_t skipped = start % run, row = start / run % runs_alike;
    size_t set = start / run / runs_alike % affine->period;
    f32v uniform[COEFFICIENTS] = {[FACTOR] = splat_f32(1)};
    for (size_t count; start < end; start += count, skipped = 0) {
        struct source sources[COEFFICIENTS];
        UNROLLED
        for (int which = 0; which < COEFFICIENTS; which++) {
            const float *given = call->reads[which].data;
            sources[which] = (struct source){(const float *)&uniform[which], 0};
            if (affine->coefficients[which] && inner > 1)
                sources[which] = (struct source){given + set * inner + skipped, -1};
            else if (affine->coefficients[which])
                uniform[which] = splat_f32(given[set]);
        }
        count = min_size(run - skipped, end - start);
        map_run(call, sources, start, count, exponentiates);
        if (++row == runs_alike) {
            row = 0;
            set = set + 1 == affine->period ? 0 : set + 1;
        }
    }
}

static void map_steps(const struct call *call, const struct window *window,
                      const struct thread_info *thread)
{
    const struct affine *affine = call->state;
    for (size_t start = window->x.start; start < window->x.end; start += STEP) {
        const size_t end = min_size(start + STEP, window->x.end);
        if (affine->exponentiates)
            map_step(call, start, end, true);
        else
            map_step(call, start, end, false);
        if (affine->finish->map)
            affine->finish->map(affine->finish->map_state, (float *)call->writes[0].data + start,
                                end - start);
    }
}

bool TIERED(add_affine)(struct builder *builder, const struct affine *affine, struct value *from,
                        struct value *to)
{
    struct affine state = *affine;
    state.finish = affine->finish ? affine->finish : &no_finish;
    const size_t run = affine->lines.inner > 1 ? affine->lines.inner : affine->lines.length;
    const bool is_slow = affine->exponentiates || state.finish->map;
    const struct pass pass = {
        .run = map_steps,
        .state = builder_copy(builder, &state, sizeof state),
        .reads = VALUES(coefficient_or(affine, CENTRE, from), coefficient_or(affine, FACTOR, from),
                        coefficient_or(affine, SHIFT, from), from,
                        state.finish->residual ? state.finish->residual : from),
        .writes = VALUES(to),
        .window = {.x = {0, tensor_count(&to->tensor), STEP}},
        .cost = (double)min_size(STEP, tensor_count(&to->tensor)) *
                ((is_slow ? 0.6 : 0.2) + 5 / (double)run),
    };
    return builder_add_pass(builder, &pass);
}
