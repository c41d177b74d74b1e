/*
 * The warps differ only in where each output pixel finds its point in the source. Points and blends
 * are defined by the reference's very operations in f32, so that every backend gives the same bits.
 */
#pragma once

#include "kernels/core/builder.h"

/* The variants. warp.cl repeats them. */
enum mapping { AFFINE, PERSPECTIVE, MAPS };

/* The bound on a side and on a coordinate, within which an f32 counts pixels with room to spare. */
enum { FARTHEST = 1 << 22 };

/* The parameters, made plain. */
struct warp {
    enum mapping mapping;
    float matrix[3][3]; /* from the output to the source */
    bool is_bilinear, to_nearest;
    struct border border;
};

struct warp warp_of(const struct node *node);

DECLARE_TIERS(warp_configure)
