#include "kernels/ops/geometry/weights.h"

#include <math.h>

/*
 * Where a sample falls exactly between two pixels, rounding errors choose. So center and
 * align_corners take ACL's steps in f32, and top_left takes OpenCV's in f64.
 */
static int32_t nearest_index(struct axis axis, size_t index)
{
    double position = 0;
    if (axis.resize->sampling == SAMPLING_CENTER)
        position = ((float)index + 0.5f) * ((float)axis.from / (float)axis.to);
    else if (axis.resize->sampling == SAMPLING_TOP_LEFT)
        position = (double)index * (1 / ((double)axis.to / (double)axis.from));
    else if (axis.to > 1)
        position = roundf((float)index * ((float)(axis.from - 1) / (float)(axis.to - 1)));
    return (int32_t)clamp((int64_t)position, 0, axis.from - 1);
}

/* One division, so that a sample on a pixel is found exactly. */
static double sample_position(struct axis axis, int64_t index)
{
    if (axis.resize->sampling == SAMPLING_CENTER)
        return (double)((2 * index + 1) * axis.from - axis.to) / (double)(2 * axis.to);
    if (axis.resize->sampling == SAMPLING_TOP_LEFT)
        return (double)(index * axis.from) / (double)axis.to;
    return axis.to > 1 ? (double)(index * (axis.from - 1)) / (double)(axis.to - 1) : 0;
}

struct footprint footprint_of(struct axis axis, size_t index)
{
    if (axis.resize->interpolation == RESIZE_AREA) {
        const int64_t start = (int64_t)index * axis.from, first = start / axis.to;
        return (struct footprint){axis, first, (start + axis.from - 1) / axis.to - first + 1,
                                  (double)(start % axis.to) / (double)axis.to};
    }
    const double position = sample_position(axis, (int64_t)index), pixel = floor(position);
    const int64_t reach = axis.resize->interpolation == RESIZE_CUBIC ? 2 : 1;
    /* A sample that is on a pixel needs none of those after it. */
    return (struct footprint){axis, (int64_t)pixel + 1 - reach,
                              position == pixel ? reach : 2 * reach, position - pixel};
}

int32_t picked_index(struct axis axis, size_t index)
{
    return axis.resize->interpolation == RESIZE_NEAREST ? nearest_index(axis, index)
                                                        : (int32_t)footprint_of(axis, index).first;
}

static size_t most_taps(struct axis axis)
{
    size_t taps = 0;
    for (size_t i = 0; i < (size_t)axis.to; i++)
        taps = max_size(taps, (size_t)footprint_of(axis, i).count);
    return taps;
}

bool is_picked(struct axis axis)
{
    return axis.resize->interpolation == RESIZE_NEAREST || most_taps(axis) == 1;
}

static double cubic(double distance)
{
    const double a = -0.75, d = fabs(distance);
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

/* The weight of all the taps before one. */
static double share_before(const struct footprint *footprint, size_t tap)
{
    const struct axis axis = footprint->axis;
    if (tap == 0 || (int64_t)tap >= footprint->count)
        return tap > 0;
    if (axis.resize->interpolation == RESIZE_AREA)
        return ((double)tap - footprint->phase) * (double)axis.to / (double)axis.from;
    if (axis.resize->interpolation == RESIZE_BILINEAR)
        return 1 - footprint->phase;
    double share = 0;
    for (size_t k = 0; k < tap; k++)
        share += cubic((double)k - 1 - footprint->phase);
    return share;
}

float footprint_weight(const struct footprint *footprint, size_t tap, bool is_fixed)
{
    const double before = share_before(footprint, tap), after = share_before(footprint, tap + 1);
    const double one = 1 << WEIGHT_BITS;
    return (float)(is_fixed ? round(after * one) - round(before * one) : after - before);
}

/* Weights such as a third are inexact. Truncation forgives that, so the mean of 0, 3, 6 is 3. */
float rounding_bias(enum rounding rounding)
{
    return rounding == ROUNDING_NEAREST ? 0.5f : 3 / 256.0f;
}

bool weights_tabulate(struct builder *builder, struct axis axis, bool is_fixed,
                      struct weights *weights)
{
    const size_t length = (size_t)axis.to, taps = most_taps(axis);
    int32_t *firsts = BUILDER_NEW(builder, int32_t, length);
    float *values = builder_allocate(builder, length * taps, sizeof(float));
    if (!firsts || !values)
        return false;
    for (size_t i = 0; i < length; i++) {
        const struct footprint footprint = footprint_of(axis, i);
        firsts[i] = (int32_t)footprint.first;
        for (size_t tap = 0; tap < taps; tap++)
            values[i * taps + tap] = footprint_weight(&footprint, tap, is_fixed);
    }
    *weights = (struct weights){taps, firsts, values};
    return true;
}

static const int32_t *picked_indexes(struct builder *builder, struct axis axis)
{
    int32_t *indexes = BUILDER_NEW(builder, int32_t, (size_t)axis.to);
    for (size_t i = 0; indexes && i < (size_t)axis.to; i++)
        indexes[i] = picked_index(axis, i);
    return indexes;
}

struct pick resize_pick(struct builder *builder, const struct resize *resize, struct value *from,
                        struct value *to)
{
    return (struct pick){
        .from = image_plane(from),
        .to = image_plane(to),
        .rows = picked_indexes(builder, axis_of(resize, &from->tensor, &to->tensor, 0)),
        .columns = picked_indexes(builder, axis_of(resize, &from->tensor, &to->tensor, 1)),
    };
}

struct tensor between_shape(const struct tensor *from, const struct tensor *to)
{
    const bool columns_lead = first_axis(from, to) == 1;
    return SHAPED(from->dtype == ACLD_U8 ? ACLD_I16 : ACLD_F32,
                  (columns_lead ? from : to)->shape[0], (columns_lead ? to : from)->shape[1],
                  image_channels(from));
}
