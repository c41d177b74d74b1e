/*
 * Ordered compaction, for operators of any family that return lists. It lists the elements of a
 * tensor that are not zero, in row-major order, as many as fit, and counts them all.
 *
 * The list is made of temporaries, which no client can change. So the operator's last task may
 * steer by them as it turns each entry into its own outputs, and zeroes the rest of those.
 */
#pragma once

#include "kernels/core/builder.h"

/* OpenCL kernels declare the same struct, or read a uint2. */
struct entry {
    uint32_t index; /* among the elements of the marks */
    float mark;     /* the element there */
};

struct compacted {
    struct value *entries; /* struct entry [capacity]; those from the count on are undefined */
    struct value *count;   /* u32 [1], which may exceed the capacity */
};

/*
 * The marks are u8 or f32, of any shape, and may be empty. A failure is left in the builder. A
 * .simd.c file calls TIERED(compact_add_passes).
 */
typedef struct compacted compact_function(struct builder *builder, struct value *marks,
                                          size_t capacity);
compact_function EVERY_TIER(compact_add_passes), compact_add_launches;

/* Temporaries for a list that some other task fills. */
struct compacted compacted_temporaries(struct builder *builder, size_t capacity);
