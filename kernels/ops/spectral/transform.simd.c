#include "kernels/ops/spectral/transform.h"

#include "kernels/simd/across.h"

/* A vector holds pairs of a real and an imaginary part. */
INLINE f32v times_i(f32v numbers)
{
    return (f32v)((u32v)exchange_lanes(numbers, 1) ^ ~(u32v)lane_numbers() << 31);
}

struct root {
    float real, imaginary;
};

INLINE f32v turned(f32v numbers, struct root root)
{
    return multiply_add_f32(times_i(numbers), splat_f32(root.imaginary), numbers * root.real);
}

/* Inputs k and radix - k meet conjugate roots, which halves the products. */
INLINE void odd_butterfly(f32v *y, const f32v *x, size_t radix, const struct root *own)
{
    y[0] = x[0];
    UNROLLED
    for (size_t j = 1; j <= radix / 2; j++) {
        f32v even = x[0], odd = {0};
        UNROLLED
        for (size_t k = 1; k <= radix / 2; k++) {
            const struct root root = own[j * k % radix];
            even = multiply_add_f32(x[k] + x[radix - k], splat_f32(root.real), even);
            odd = multiply_add_f32(x[k] - x[radix - k], splat_f32(root.imaginary), odd);
        }
        y[0] += x[j] + x[radix - j];
        y[j] = even + times_i(odd);
        y[radix - j] = even - times_i(odd);
    }
}

INLINE void butterfly(f32v *y, const f32v *x, size_t radix, const struct root *own)
{
    if (radix == 2) {
        y[0] = x[0] + x[1];
        y[1] = x[0] - x[1];
    } else if (radix == 4) {
        y[0] = (x[0] + x[2]) + (x[1] + x[3]);
        y[1] = (x[0] - x[2]) - times_i(x[1] - x[3]);
        y[2] = (x[0] + x[2]) - (x[1] + x[3]);
        y[3] = (x[0] - x[2]) + times_i(x[1] - x[3]);
    } else {
        odd_butterfly(y, x, radix, own);
    }
}

INLINE void do_radix(const struct call *call, struct range range, size_t radix)
{
    const struct butterflies step = *(const struct butterflies *)call->state;
    const struct root *roots = call->reads[1].data;
    struct root own[MAX_RADIX], turns[MAX_RADIX];
    UNROLLED
    for (size_t j = 0; j < radix; j++)
        own[j] = roots[step.length / radix * j];
    size_t p = range.start / step.run, q = range.start % step.run;
    for (size_t count; range.start < range.end; range.start += count, p++, q = 0) {
        const float *in = (const float *)call->reads[0].data + 2 * range.start;
        float *out = (float *)call->writes[0].data + 2 * (p * radix * step.run + q);
        count = min_size(step.run - q, range.end - range.start);
        UNROLLED
        for (size_t j = 0; j < radix; j++)
            turns[j] = roots[p * j * step.done];
        EACH_VECTOR(at, n, 2 * count, LANES_32, {
            f32v x[MAX_RADIX], y[MAX_RADIX];
            UNROLLED
            for (size_t k = 0; k < radix; k++)
                x[k] = load_floats(in + 2 * k * step.count + at, n);
            butterfly(y, x, radix, own);
            UNROLLED
            for (size_t j = 0; j < radix; j++)
                store_floats(out + 2 * j * step.run + at, j ? turned(y[j], turns[j]) : y[j], n);
        });
    }
}

void TIERED(do_butterflies)(const struct call *call, const struct window *window,
                            const struct thread_info *thread)
{
    switch (((const struct butterflies *)call->state)->radix) {
    case 2:
        do_radix(call, window->x, 2);
        break;
    case 3:
        do_radix(call, window->x, 3);
        break;
    case 4:
        do_radix(call, window->x, 4);
        break;
    case 5:
        do_radix(call, window->x, 5);
        break;
    default:
        do_radix(call, window->x, MAX_RADIX);
    }
}
