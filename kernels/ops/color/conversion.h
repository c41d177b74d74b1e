/*
 * Every operator of this family turns one frame into another. Its validate function describes how,
 * in a conversion at the start of its parameters, and all that runs is shared.
 */
#pragma once

#include "kernels/core/builder.h"
#include "kernels/ops/color/frame.h"

enum { WEIGHT_BITS = 22, CHROMA_ZERO = 128 };

/* Makes Y, U or V from red, green and blue, as kernels/simd/weigh.h describes. */
struct encoder {
    int8_t factors[4];
    int16_t scales[2];
    int32_t offset;
};

/* Makes red, green and blue from Y, U and V. Its two terms are floored to 64ths, then added. */
struct decoder {
    int32_t black, gain; /* the term max(Y - black, 0) * gain, with 14 bits of fraction */
    struct chroma_term {
        int32_t u, v, offset; /* of U and V less CHROMA_ZERO, with WEIGHT_BITS of fraction */
    } terms[3];
};

enum method { METHOD_COPY, METHOD_ENCODE, METHOD_DECODE };

/*
 * The method gives each component at the size of its source; a component with no source is opaque
 * alpha or neutral chroma. It is then doubled or halved to fit. conversion.cl repeats this struct.
 */
struct conversion {
    struct frame from, to;
    enum method method;
    uint32_t element_size;
    uint32_t averages; /* else halving takes the top left sample */
    struct encoder encoders[3];
    struct decoder decoder;
};

/* What fills a component that has no source. */
static inline uint8_t filler(size_t component)
{
    return component == 3 ? UINT8_MAX : CHROMA_ZERO;
}

void conversion_reference(const struct node *node, const struct tensor *inputs,
                          const struct tensor *outputs);
configure_function conversion_configure_opencl;
DECLARE_TIERS(conversion_configure)

/* The end of a descriptor. */
#define CONVERSION_BACKENDS                                                                        \
    .reference = conversion_reference, .cpu = {EVERY_TIER(conversion_configure)},                  \
    .opencl = conversion_configure_opencl
