/* Where `interpolate` samples one axis, and with what weights. The rules are ONNX's. */
#pragma once

#include "base/base.h"

struct sampling {
    enum { INTERPOLATE_NEAREST, INTERPOLATE_LINEAR, INTERPOLATE_CUBIC } mode;
    enum {
        HALF_PIXEL,
        HALF_PIXEL_SYMMETRIC,
        PYTORCH_HALF_PIXEL,
        ALIGN_CORNERS,
        ASYMMETRIC,
        TF_HALF_PIXEL_FOR_NN,
        TF_CROP_AND_RESIZE,
    } coordinate_transformation_mode;
    enum { ROUND_PREFER_FLOOR, ROUND_PREFER_CEIL, ROUND_FLOOR, ROUND_CEIL } nearest_mode;
    double cubic_coeff_a, extrapolation_value;
    bool exclude_outside, antialias;
};

struct sampled_axis {
    size_t from, to;   /* lengths */
    double scale;      /* to / from, but for rounding */
    double start, end; /* of the region to crop, from 0 to 1 */
};

/* The source of an output that lies outside the input, and takes the extrapolation value. */
enum { EXTRAPOLATED = -1 };

static inline bool is_resampled(const struct sampled_axis *axis)
{
    return axis->from != axis->to || axis->scale != 1 || axis->start != 0 || axis->end != 1;
}

ptrdiff_t sampling_nearest(const struct sampling *sampling, const struct sampled_axis *axis,
                           size_t index);

/* How many neighbours every output is weighed from. */
size_t sampling_taps(const struct sampling *sampling, const struct sampled_axis *axis);

/* Fills in their weights, and returns the first. All of them lie within the input. */
int32_t sampling_weights(const struct sampling *sampling, const struct sampled_axis *axis,
                         size_t index, float *weights);
