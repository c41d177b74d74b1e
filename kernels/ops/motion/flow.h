/*
 * Pyramidal Lucas-Kanade tracking. Sums over a window are whole numbers, and the steps between
 * them use only floats that every device rounds alike, so all backends agree to the last bit.
 *
 * tracker.c moves a point. A backend only says how to sum over a window.
 */
#pragma once

#include "kernels/ops/motion/pyramid.h"

/* flow.cl repeats these. */
enum { MAX_WINDOW = 63 };
enum { BILINEAR_BITS = 14, PIXEL_BITS = 5 }; /* of fraction, in a weight and in a sampled pixel */

struct flow {
    struct pyramid pyramid;
    int64_t size, iterations;
    double epsilon, min_eigenvalue;
    enum { EDGES_LOSE, EDGES_EXTEND } edges;
};

enum { FLOW_PREVIOUS, FLOW_NEXT, FLOW_POINTS, FLOW_COUNT, FLOW_GUESSES };

/* The size of a level as a share of the image's. */
float flow_share(const struct flow *flow, size_t level);

/* The limits on a step's squared length and on the eigenvalues of a window's scaled sums. */
float flow_least_step(const struct flow *flow);
float flow_least_eigenvalue(const struct flow *flow);

/* A square of samples, each between four pixels. It is at most its own size outside the image. */
struct square {
    const struct tensor *image;
    ptrdiff_t left, top;
    int16_t weights[4]; /* row-major; they add up to 1 << BILINEAR_BITS */
};

struct summer {
    /*
     * Samples the Scharr gradients x and y, which are 0 outside the image, and keeps them. Gives
     * the sums of xx, xy and yy.
     */
    void (*take_gradients)(void *memory, const struct flow *flow, const struct square *square,
                           int64_t sums[3]);
    /* Samples pixels, and gives the sums of their products with the kept x and y. */
    void (*correlate)(void *memory, const struct flow *flow, const struct square *square,
                      int64_t sums[2]);
    void *memory;
};

/*
 * Fills rows `start` up to `end` of both outputs. `lists` are the operator's inputs from the
 * points on, and the pyramids have been made of the first two.
 */
struct tracking {
    const struct node *node;
    const struct tensor *previous, *next, *lists, *outputs;
    struct summer summer;
};

void track_points(const struct tracking *tracking, size_t start, size_t end);

DECLARE_TIERS(flow_configure)
