/*
 * Linear and cubic interpolation weigh one axis after another, in f32. Every backend adds the taps
 * in order and fuses nothing, so that integers come out the same.
 */
#pragma once

#include "kernels/core/builder.h"
#include "kernels/ops/geometry/sampling.h"

/* One such step, from [outer, from, inner] to [outer, to, inner]. */
struct weighing {
    size_t outer, from, to, inner, taps;
    const int32_t *firsts; /* for each output, or EXTRAPOLATED */
    const float *weights;  /* [output][tap] */
    float extrapolation_value;
};

/* On the CPU it casts where a value is not f32. */
typedef bool weighing_function(struct builder *builder, const struct weighing *weighing,
                               struct value *from, struct value *to);
weighing_function EVERY_TIER(weighing_add);
