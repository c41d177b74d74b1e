/*
 * Canny's edge detector: gradients, a strength and a sector for each, thinning to the crests, and
 * hysteresis. A strength is an i32 that rises with the gradient's length: the l1 length, or the
 * bits of the squared l2 length in f32. So no root is taken, and one comparison serves both norms.
 */
#pragma once

#include "kernels/ops/features/sobel.h"

struct canny {
    double low, high;
    enum { CANNY_L1, CANNY_L2 } norm;
    int64_t size;
    struct border border;
};

/* Which neighbours lie along the gradient. FALLING is from the top left to the bottom right. */
enum sector { SECTOR_LEVEL, SECTOR_UPRIGHT, SECTOR_FALLING, SECTOR_RISING };

/* tan(22.5 degrees), in 15 bits. Times a gradient of size 7, it fits a u32. */
enum { TANGENT = 13573, TANGENT_BITS = 15 };

/* The greatest strength of a gradient that is no longer than the threshold. */
int32_t canny_bar(const struct canny *canny, double threshold);

DECLARE_TIERS(canny_configure)
