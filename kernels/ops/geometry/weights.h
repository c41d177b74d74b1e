/* Which input pixels make up an output pixel of a resize, along one axis, and in what shares. */
#pragma once

#include "kernels/ops/geometry/resize.h"

struct axis {
    const struct resize *resize;
    int64_t from, to; /* lengths */
};

/* It may reach a few pixels outside the image. */
struct footprint {
    struct axis axis;
    int64_t first, count;
    double phase; /* the sample's distance past a pixel; for area, the part of `first` left out */
};

static inline struct axis axis_of(const struct resize *resize, const struct tensor *from,
                                  const struct tensor *to, int axis)
{
    return (struct axis){resize, (int64_t)from->shape[axis], (int64_t)to->shape[axis]};
}

/* Whether each output pixel along the axis copies one input pixel, and if so which. */
bool is_picked(struct axis axis);
int32_t picked_index(struct axis axis, size_t index);

struct footprint footprint_of(struct axis axis, size_t index);

/* Of pixel first + tap. In fixed point they are whole, and add up to exactly 1 << WEIGHT_BITS. */
float footprint_weight(const struct footprint *footprint, size_t tap, bool is_fixed);

/* What is added to a magnitude before its fraction is dropped. */
float rounding_bias(enum rounding rounding);

/* All the footprints of an axis, filled up with zeros to one count of taps. */
struct weights {
    size_t taps;
    const int32_t *firsts;
    const float *values; /* [index][tap] */
};

/* Such a tap must not be read, since zero times infinity or NaN would spoil the sum. */
static inline bool is_filler(const float *weights, size_t tap)
{
    return tap > 0 && weights[tap] == 0;
}

bool weights_tabulate(struct builder *builder, struct axis axis, bool is_fixed,
                      struct weights *weights);

/* For a resize that picks along both axes. */
struct pick resize_pick(struct builder *builder, const struct resize *resize, struct value *from,
                        struct value *to);

/*
 * Columns cost more than rows, so they are weighed where there are fewer rows. Not so for u8,
 * which is cheapest to gather while it is still bytes.
 */
static inline int first_axis(const struct tensor *from, const struct tensor *to)
{
    return from->dtype == ACLD_U8 || to->shape[0] >= from->shape[0];
}

/* The temporary, in which the first axis has its new length. */
struct tensor between_shape(const struct tensor *from, const struct tensor *to);
