/*
 * roi_pool and roi_align cut each box into bins, and give a value for each bin and channel. Which
 * pixels a bin reads turns on rounding, so every backend works it out in f32, step for step alike.
 */
#pragma once

#include <math.h>

#include "kernels/ops/convolution/sliding.h"

enum { ROI_POOL, ROI_ALIGN };

struct roi_parameters {
    enum layout layout;
    enum { ROI_AVERAGE, ROI_MAX } mode;
    enum { HALF_PIXEL, OUTPUT_HALF_PIXEL } coordinate_transformation_mode;
    struct numbers pooled_shape;
    int64_t output_height, output_width, sampling_ratio;
    double spatial_scale;
};

/* Axis 0 is y and axis 1 is x. */
struct roi {
    struct roi_parameters given;
    bool aligns;
    size_t batches, channels;
    int sizes[2], bins[2];
};

struct roi roi_of(const struct node *node);

struct box {
    int64_t batch;          /* -1 if it is out of range */
    float start[2], end[2]; /* in the input's pixels, and within a million or so of them */
};

/* Loads each number once. */
struct box roi_box(const struct roi *roi, const struct tensor *inputs, size_t index);

/* The pixels in one of roi_pool's bins. */
struct interval roi_pixels(const struct roi *roi, const struct box *box, int axis, int bin);

/* The samples in one of roi_align's bins. Any before `first` or from `end` on miss the input. */
struct samples {
    float origin, extent;
    int count, first, end, size;
};

struct samples roi_samples(const struct roi *roi, const struct box *box, int axis, int bin);

/* The two pixels around a sample. */
struct neighbours {
    size_t at[2];
    float weights[2];
};

/* False for a sample that misses the input, and so counts as 0. */
static inline bool roi_neighbours(const struct samples *samples, int index, struct neighbours *pair)
{
    const float position =
        samples->origin + ((float)index + 0.5f) * samples->extent / (float)samples->count;
    if (position < -1 || position > (float)samples->size)
        return false;
    const int last = samples->size - 1, low = (int)clamp((int)position, 0, last);
    const float fraction = position > 0 && low < last ? position - (float)low : 0;
    *pair =
        (struct neighbours){{(size_t)low, (size_t)low + (low < last)}, {1 - fraction, fraction}};
    return true;
}

DECLARE_TIERS(roi_configure)
