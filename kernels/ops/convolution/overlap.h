/*
 * The reverse of sliding a window: each pixel of an image sums what the windows over it hold for
 * it. The pixel gathers, so no two threads or work items write one place.
 *
 * The geometry stays that of the forward slide, whose `input` is the image and whose `output`
 * counts the windows. All tensors have their channels last.
 */
#pragma once

#include "kernels/ops/convolution/sliding.h"
#include "kernels/ops/shape/strided.h"

struct overlap {
    struct sliding sliding; /* with the image's channels */
    size_t groups, depth;
    /*
     * Without weights, [batches, windows, groups, taps, channels in a group]. With them,
     * [batches, windows, groups, depth], which each tap multiplies by its own matrices.
     */
    struct value *windows;
    struct value *weights; /* optional: [taps, depth, channels] */
    struct value *slots;   /* optional: an i32 for each tap, its place among a window's taps */
    struct value *bias;    /* optional */
    struct value *image;
};

/* On either backend, in f32 or f16. It honours all of builder->finish but its bias. */
bool overlap_add(struct builder *builder, struct overlap overlap);

/* The weights in the order of these loops, of which there are at most 9. A constant stays one. */
struct value *overlap_arrange(struct builder *builder, struct value *weights, struct strided copy);

/* For the CPU, in f32. */
typedef bool overlap_function(struct builder *builder, const struct overlap *overlap);
overlap_function EVERY_TIER(overlap_add_pass);

/* The distance between those taps of different windows that meet one pixel. */
static inline ptrdiff_t overlap_period(const struct slide *slide)
{
    ptrdiff_t divisor = slide->stride;
    for (ptrdiff_t other = slide->dilation; other;) {
        const ptrdiff_t remainder = divisor % other;
        divisor = other;
        other = remainder;
    }
    return slide->stride / divisor;
}

/* The image's shape, in the geometry's layout. */
struct tensor overlap_image(const struct sliding *sliding, acld_dtype dtype);

/* For references. The window whose tap is on a place of the image, or -1; all are row-major. */
ptrdiff_t overlap_window(const struct sliding *sliding, size_t place, size_t tap);
