/*
 * A line is the scores of one class in one batch. Its boxes are sorted, and then sifted: each is
 * kept unless it overlaps one that was kept before. That is sequential, so it is done in rounds of
 * bounded work, which carry on from each other.
 */
#pragma once

#include "kernels/ops/reduction/sort.h"

/* The sides of a box, whose two axes need not be told apart. */
enum { LOW_A, LOW_B, HIGH_A, HIGH_B, SIDES };

/* One that is not finite becomes empty, and so overlaps nothing. */
static inline void read_box(float sides[SIDES], const float *given, bool is_centred)
{
    bool is_finite = true;
    for (int axis = 0; axis < 2; axis++) {
        const float a = given[axis], b = given[2 + axis];
        sides[LOW_A + axis] = is_centred ? a - b / 2 : a < b ? a : b;
        sides[HIGH_A + axis] = is_centred ? a + b / 2 : a < b ? b : a;
        is_finite &= isfinite(sides[LOW_A + axis]) && isfinite(sides[HIGH_A + axis]);
    }
    if (!is_finite)
        memset(sides, 0, SIDES * sizeof *sides);
}

struct sift {
    size_t classes, boxes;
    size_t most;       /* that a line keeps */
    size_t first, end; /* the ranks of this round */
    float iou_threshold;
    bool is_centred;
};

/* What a line has kept: i64 [lines], u32 [lines, most], and on the CPU f32 [lines, SIDES, most]. */
enum { KEPT_COUNTS, KEPT_PLACES, KEPT_SIDES, KEPT_VALUES };

/* Reads the boxes and the sorted runs, and adds to what is kept, over a window of the lines. */
pass_function EVERY_TIER(sift_boxes);
