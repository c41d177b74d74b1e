/*
 * The windows that a detector scores, and how those that pass become its list. The windows of all
 * models are numbered in one sequence: by model, and then row by row.
 */
#pragma once

#include "kernels/ops/features/compact.h"

/* hog_detect.cl declares the same two structs. */
struct window_axis {
    uint32_t length, stride; /* in pixels */
    uint32_t windows;        /* in the image */
    uint32_t blocks;         /* in a window */
    uint32_t step, dilation; /* the descriptor's blocks to the next window, and within a window */
    uint32_t weight_stride;  /* from the weights of a block to those of the next */
};

struct window_grid {
    struct window_axis x, y;
    uint32_t first;   /* the number of its first window */
    uint32_t weights; /* not counting the bias */
    uint32_t has_bias;
};

static inline size_t grid_windows(const struct window_grid *grid)
{
    return (size_t)grid->y.windows * grid->x.windows;
}

/* A window's mark. Suppression leaves no CANDIDATE. */
enum { REJECTED, CANDIDATE, KEPT };

/* The grids live as long as the plan. */
struct scored_windows {
    const struct window_grid *grids;
    size_t models;
    struct value *scores, *marks; /* f32 and u8, one for each window */
};

/* Squares of distances up to this, and the sum of two, fit 32 bits. */
enum { MAX_DISTANCE = 10000 };

/* Each changes the marks. The distance is positive. */
bool windows_add_suppression_pass(struct builder *builder, struct scored_windows windows,
                                  double min_distance);
bool windows_add_suppression_launch(struct builder *builder, struct scored_windows windows,
                                    double min_distance);
void windows_suppression_reference(const struct window_grid *grid, const float *scores,
                                   uint8_t *marks, double min_distance);

/* Each writes the node's outputs, from the compacted marks. */
bool windows_add_list_pass(struct builder *builder, struct scored_windows windows,
                           struct compacted list);
bool windows_add_list_launch(struct builder *builder, struct scored_windows windows,
                             struct compacted list);

enum { WINDOWS, STRENGTHS, COUNT };
enum { WINDOW_FIELDS = 5 };

/* Writes the window with this number into a place of the outputs. */
void windows_write(const struct window_grid *grids, size_t number, float score,
                   const struct tensor *outputs, size_t place);

/* Writes the count, and zeroes the places from there on. */
void windows_finish(const struct tensor *outputs, size_t count);

/* The grids, for a launch. */
struct value *windows_grids(struct builder *builder, struct scored_windows windows);
