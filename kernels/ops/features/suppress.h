/* Non-maximum suppression in 3x3 neighbourhoods, for its own operator and the corner detectors. */
#pragma once

#include "kernels/core/builder.h"

enum ties { TIES_KEEP_LAST, TIES_DROP };

extern const char *const ties_names[];

struct suppression {
    enum ties ties;
    int64_t margin; /* pixels along each side that become 0 */
};

enum { WIDEST_MARGIN = 1 << 16 };

/* A table row for a holder with an `enum ties` at this member. */
/* clang-format off */
#define TIES_PARAMETER(holder, member)                                                             \
    {.name = "ties", .doc = "of two equal neighbours, keep the later in row-major order, or none", \
     .type = PARAMETER_CHOICE, .offset = offsetof(holder, member), .choices = ties_names}
/* clang-format on */

/* The output is like the input, and not empty. A .simd.c file calls TIERED(suppress_add_stage). */
typedef bool suppress_function(struct builder *builder, struct suppression suppression,
                               struct value *input, struct value *output);
suppress_function EVERY_TIER(suppress_add_stage), suppress_add_launch;

/* For references: an element of the output. */
double suppressed_at(struct suppression suppression, const struct tensor *image, ptrdiff_t y,
                     ptrdiff_t x, size_t channel);

static inline bool is_clear_of_margin(ptrdiff_t index, size_t length, int64_t margin)
{
    return index >= margin && index + margin < (ptrdiff_t)length;
}

DECLARE_TIERS(suppress_configure)
