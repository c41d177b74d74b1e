/* What image operators have in common: dimensions, borders and rounding. */
#pragma once

#include <float.h>

#include "kernels/core/op.h"

static inline size_t image_channels(const struct tensor *image)
{
    return image->rank == 3 ? image->shape[2] : 1;
}

/* The same shape in another type. */
static inline struct tensor with_dtype(const struct tensor *tensor, acld_dtype dtype)
{
    struct tensor result = *tensor;
    result.dtype = dtype;
    return result;
}

/* The prelude of the OpenCL programs repeats these three enums. */
enum border_mode { BORDER_REPLICATE, BORDER_CONSTANT, BORDER_REFLECT101 };
enum rounding { ROUNDING_TRUNCATE, ROUNDING_NEAREST };
enum overflow { OVERFLOW_SATURATE, OVERFLOW_WRAP };

extern const char *const border_names[], *const rounding_names[], *const overflow_names[];

/* What lies outside an image. */
struct border {
    enum border_mode mode;
    double value; /* for BORDER_CONSTANT; element_set() makes an element of it */
};

/* The index that stands in for `index` on an axis of `length`, or -1 for the constant. */
static inline ptrdiff_t border_index(enum border_mode mode, ptrdiff_t index, ptrdiff_t length)
{
    if (index >= 0 && index < length)
        return index;
    if (mode == BORDER_CONSTANT)
        return -1;
    if (mode == BORDER_REPLICATE || length == 1)
        return index < 0 ? 0 : length - 1;
    const ptrdiff_t period = 2 * (length - 1), folded = (index < 0 ? -index : index) % period;
    return folded < length ? folded : period - folded;
}

/* Clamps the border's value to what an element of the type can hold. */
void border_fit(struct border *border, acld_dtype dtype);

/* For references: the element at any coordinates of a dense image, inside it or not. */
double image_get(const struct tensor *image, struct border border, ptrdiff_t y, ptrdiff_t x,
                 size_t channel);

/* Table rows for a holder with the member `struct border border`, `rounding` or `overflow`. */
/* clang-format off */
#define BORDER_PARAMETERS(holder)                                                                  \
    {.name = "border", .doc = "what lies outside the image", .type = PARAMETER_CHOICE,             \
     .offset = offsetof(holder, border.mode), .choices = border_names},                            \
    {.name = "border_value", .doc = "the value of a constant border", .type = PARAMETER_NUMBER,    \
     .offset = offsetof(holder, border.value), .minimum = -FLT_MAX, .maximum = FLT_MAX}
#define ROUNDING_PARAMETER(holder)                                                                 \
    {PARAMETER(holder, rounding, CHOICE, "how a result becomes an integer"),                       \
     .choices = rounding_names}
#define OVERFLOW_PARAMETER(holder)                                                                 \
    {PARAMETER(holder, overflow, CHOICE, "what becomes of an integer that does not fit"),          \
     .choices = overflow_names}
/* clang-format on */
