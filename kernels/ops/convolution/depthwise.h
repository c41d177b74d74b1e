/* Convolution in which each group has one input channel, on the CPU. */
#pragma once

#include "kernels/ops/convolution/sliding.h"

/* All are f32. The input and the output have their channels last. */
struct depthwise {
    struct sliding sliding;
    struct value *input, *output;
    struct value *weights; /* [output channels, 1, kernel...] */
    struct value *bias;    /* or NULL */
};

/* Adds the passes, which honour all of builder->finish but its bias. */
typedef bool depthwise_function(struct builder *builder, const struct depthwise *depthwise);

depthwise_function EVERY_TIER(depthwise_add);
