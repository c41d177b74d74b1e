/*
 * The discrete Fourier transform along one axis, in Stockham's form, which needs no reordering.
 *
 * The lines are first gathered side by side, as [length, lines] complex numbers, so that every step
 * works on long contiguous runs. A length with a prime factor above MAX_RADIX becomes a convolution
 * of a length that has none, by Bluestein's method.
 */
#pragma once

#include "kernels/ops/reduction/lines.h"

enum { MAX_RADIX = 7 };

struct transform {
    struct lines lines;           /* of complex numbers, unless an end is real */
    bool inverse;                 /* it divides by the length */
    bool real_input, real_output; /* the latter drops the imaginary parts */
};

/* From and to f32. */
bool add_transform(struct builder *builder, const struct transform *transform, struct value *from,
                   struct value *to);

/*
 * One step. Butterfly p * run + q takes the inputs p * run + q + k * count, for each k below
 * the radix. Its result j, turned by root p * j * done, goes to (p * radix + j) * run + q.
 */
struct butterflies {
    size_t radix, length;
    size_t done; /* the product of the earlier radixes */
    size_t run;  /* that times the lines */
    size_t count;
};

/* Reads the numbers and the `length` roots of unity, over a window of the butterflies. */
pass_function EVERY_TIER(do_butterflies);
