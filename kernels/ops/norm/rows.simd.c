#include "kernels/ops/norm/rows.h"

#include "kernels/ops/reduction/fold.simd.h"

enum { STRIDE = CHAINS * LANES_32 };

/* Runs the body for each vector of a row, with `k` the chain that it should use. */
#define EACH_CHAINED(x, n, k, length, ...)                                                         \
    do {                                                                                           \
        size_t done = 0;                                                                           \
        for (; done + STRIDE <= (length); done += STRIDE) {                                        \
            UNROLLED                                                                               \
            for (size_t k = 0; k < CHAINS; k++) {                                                  \
                const size_t x = done + k * LANES_32;                                              \
                const ptrdiff_t n = LANES_32;                                                      \
                __VA_ARGS__                                                                        \
            }                                                                                      \
        }                                                                                          \
        EACH_VECTOR(more, n, (length)-done, LANES_32, {                                            \
            const size_t x = done + (size_t)more, k = 0;                                           \
            __VA_ARGS__                                                                            \
        });                                                                                        \
    } while (0)

INLINE f32v total_of_chains(const f32v chains[CHAINS])
{
    return fold_lanes(FOLD_SUM, fold_chains(FOLD_SUM, chains));
}

/* Cheaper than a fold, since it may skip a NaN: that shows again in the sum of the powers. */
INLINE f32v greatest_of(const float *row, size_t length)
{
    const f32v lowest = splat_f32(-INFINITY);
    f32v chains[CHAINS] = {lowest, lowest, lowest, lowest};
    EACH_CHAINED(x, n, k, length, {
        chains[k] = max_f32(first_lanes(load_floats(row + x, n), n, lowest), chains[k]);
    });
    f32v greatest = max_f32(max_f32(chains[0], chains[1]), max_f32(chains[2], chains[3]));
    UNROLLED
    for (int distance = LANES_32 / 2; distance > 0; distance /= 2)
        greatest = max_f32(greatest, exchange_lanes(greatest, distance));
    return greatest;
}

static void softmax_row(const float *in, float *out, size_t length)
{
    const f32v greatest = greatest_of(in, length), zero = {0};
    const size_t whole = length / LANES_32 * LANES_32;
    f32v totals[CHAINS] = {0}, tail = zero;
    EACH_CHAINED(x, n, k, whole, {
        read_ahead(in + x);
        const f32v power = exp_nonpositive_f32(load_f32(in + x, LANES_32) - greatest);
        store_f32(out + x, power, LANES_32);
        totals[k] += power;
        (void)n;
    });
    const ptrdiff_t rest = (ptrdiff_t)(length - whole);
    if (rest) {
        const f32v centred = first_lanes(load_floats(in + whole, rest) - greatest, rest, zero);
        tail = first_lanes(exp_nonpositive_f32(centred), rest, zero);
        totals[1] += tail;
    }
    const f32v factor = 1 / total_of_chains(totals);
    for (size_t x = 0; x < whole; x += LANES_32)
        store_f32(out + x, load_f32(out + x, LANES_32) * factor, LANES_32);
    if (rest)
        store_floats(out + whole, tail * factor, rest);
}

static void log_softmax_row(const float *in, float *out, size_t length)
{
    const f32v greatest = greatest_of(in, length);
    const f32v logarithm = log_f32(fold_row(FOLD_EXP, in, 0, length, greatest));
    EACH_VECTOR(x, n, length, LANES_32,
                { store_floats(out + x, load_floats(in + x, n) - greatest - logarithm, n); });
}

/* The mean of the deviations is what the rough mean lost to rounding. */
static void layer_norm_row(const struct call *call, const float *in, float *out, size_t length)
{
    const struct rows *rows = call->state;
    const float *scale = call->reads[1].data, *bias = rows->bias ? call->reads[2].data : NULL;
    const float share = 1 / (float)length;
    const f32v zero = {0}, rough = fold_row(FOLD_SUM, in, 0, length, zero) * share;
    f32v sums[CHAINS] = {0}, squares[CHAINS] = {0};
    EACH_CHAINED(x, n, k, length, {
        const f32v deviation = first_lanes(load_floats(in + x, n) - rough, n, zero);
        sums[k] += deviation;
        squares[k] = multiply_add_f32(deviation, deviation, squares[k]);
    });
    const f32v lost = total_of_chains(sums) * share;
    const f32v variance = at_least_f32(total_of_chains(squares) * share - lost * lost, 0);
    const f32v factor = 1 / sqrt_f32(variance + rows->epsilon), shift = -lost * factor;
    EACH_VECTOR(x, n, length, LANES_32, {
        const f32v normal = multiply_add_f32(load_floats(in + x, n) - rough, factor, shift);
        store_floats(out + x,
                     multiply_add_f32(normal, load_floats(scale + x, n),
                                      bias ? load_floats(bias + x, n) : zero),
                     n);
    });
}

void TIERED(normalize_rows)(const struct call *call, const struct window *window,
                            const struct thread_info *thread)
{
    const struct rows *rows = call->state;
    const size_t length = rows->lines.length;
    for (size_t row = window->x.start; row < window->x.end; row++) {
        const float *in = (const float *)call->reads[0].data + row * length;
        float *out = (float *)call->writes[0].data + row * length;
        if (rows->kind == ROW_SOFTMAX)
            softmax_row(in, out, length);
        else if (rows->kind == ROW_LOG_SOFTMAX)
            log_softmax_row(in, out, length);
        else
            layer_norm_row(call, in, out, length);
    }
}
