/* The FAST-9 detector of Rosten and Drummond. */
#pragma once

#include "kernels/ops/features/points.h"
#include "kernels/ops/features/suppress.h"

struct fast {
    int64_t threshold, capacity;
    bool suppress;
    struct suppression suppression;
};

enum { RADIUS = 3, CIRCLE = 16, ARC = 9 };

/* Clockwise from the top. The row of pixel i is the column of pixel i - 4. */
static inline int circle_x(int i)
{
    static const int columns[CIRCLE] = {0, 1, 2, 3, 3, 3, 2, 1, 0, -1, -2, -3, -3, -3, -2, -1};
    return columns[i % CIRCLE];
}

static inline int circle_y(int i)
{
    return circle_x(i + CIRCLE - 4);
}

/* The pixels along each side that get no score. One in the margin may still suppress another. */
static inline int64_t fast_unscored(const struct fast *fast)
{
    return fast->suppress ? RADIUS : fast->suppression.margin;
}

DECLARE_TIERS(fast_configure)
