/* The pixels that a rank filter looks at, and the ways of visiting fewer than all of them. */
#pragma once

#include "kernels/core/builder.h"

/* A line of that size takes four factors, each way, and one more takes what is left. */
enum { MAX_RANK_SIZE = 127, MOST_FACTORS = 9 };

struct offset {
    int16_t y, x;
};

struct offsets {
    struct offset *items;
    size_t count;
};

/* Members are measured from the centre, and lie within the radius. */
struct footprint {
    struct offset radius;
    struct offsets members;
};

static inline bool footprint_is_box(const struct footprint *footprint)
{
    const struct offset radius = footprint->radius;
    return footprint->members.count == (size_t)(2 * radius.y + 1) * (size_t)(2 * radius.x + 1);
}

/*
 * The members that have no other one `step` further on: those that enter as the footprint moves by
 * that step, or that leave as it moves the other way. The list is empty if the builder has failed.
 */
struct offsets footprint_front(struct builder *builder, const struct footprint *footprint,
                               struct offset step);

/*
 * Small footprints whose extremes, taken one after another, give this one's. A box needs a number
 * of members that grows with the logarithm of its side. Their radii add up to the whole radius.
 * Returns how many there are, or 0 if the builder has failed.
 */
size_t footprint_factor(struct builder *builder, const struct footprint *footprint,
                        struct footprint factors[MOST_FACTORS]);
