/*
 * A window is the space that a kernel iterates over. Configure works out the largest one; the
 * runtime hands parts of it to threads, or turns it into an OpenCL work size.
 */
#pragma once

#include "base/base.h"

enum { WINDOW_AXES = 3 };

/* From start up to end. The last step may be cut short. */
struct range {
    size_t start, end, step;
};

/* Innermost axis first, as in OpenCL. An axis left all zero is unused and has one step. */
struct window {
    union {
        struct {
            struct range x, y, z;
        };
        struct range axes[WINDOW_AXES];
    };
};

static inline size_t range_steps(struct range range)
{
    return range.step ? divide_up(range.end - range.start, range.step) : 1;
}

static inline size_t window_steps(const struct window *window)
{
    return range_steps(window->x) * range_steps(window->y) * range_steps(window->z);
}

/* A window cut into numbered pieces of whole steps. */
struct tiling {
    size_t steps[WINDOW_AXES];  /* in one piece */
    size_t counts[WINDOW_AXES]; /* of pieces */
    size_t pieces;
};

/* Cuts pieces of at most `steps` steps, as long as possible along the inner axes. */
struct tiling window_tile(const struct window *window, size_t steps);
struct window window_piece(const struct window *window, const struct tiling *tiling, size_t index);
