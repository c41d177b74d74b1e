/*
 * A view of elements in memory that someone else owns. Shapes are outermost axis first; strides
 * are in bytes and may be zero or negative.
 */
#pragma once

#include "base/dtype.h"
#include "base/text.h"

/* Small enough that every index and offset within a tensor fits 32 bits, on any device. */
#define TENSOR_MAX_BYTES ((size_t)INT32_MAX)

struct tensor {
    acld_dtype dtype;
    int rank;
    size_t shape[ACLD_MAX_RANK];
    ptrdiff_t strides[ACLD_MAX_RANK];
    void *data;
};

/* A tensor that has a type and a shape but no memory: SHAPED(ACLD_U8, height, width). */
#define SHAPED(type, ...)                                                                          \
    ((struct tensor){                                                                              \
        .dtype = (type), .rank = COUNT_OF(((size_t[]){__VA_ARGS__})), .shape = {__VA_ARGS__}})

/* Checks the size against the limit, then gives dense strides. All else here relies on it. */
bool tensor_lay_out(struct tensor *tensor, struct error *error);

/* The number of elements spanned by the axes from `first` up to, not including, `last`. */
static inline size_t tensor_extent(const struct tensor *tensor, int first, int last)
{
    size_t count = 1;
    for (int axis = first; axis < last; axis++)
        count *= tensor->shape[axis];
    return count;
}

static inline size_t tensor_count(const struct tensor *tensor)
{
    return tensor_extent(tensor, 0, tensor->rank);
}

static inline size_t tensor_bytes(const struct tensor *tensor)
{
    return tensor_count(tensor) * dtype_size(tensor->dtype);
}

/* The slice at `index` along the first axis. */
static inline void *tensor_row(const struct tensor *tensor, size_t index)
{
    return (char *)tensor->data + (ptrdiff_t)index * tensor->strides[0];
}

/* Whether the axes from `first` on lie in memory in order and without gaps. */
bool tensor_is_dense_from(const struct tensor *tensor, int first);

bool tensor_same_shape(const struct tensor *a, const struct tensor *b);

/*
 * Finds the bytes that a non-empty view spans, relative to its first element: from `low`, which is
 * not positive, up to `high`. False if they do not fit 62 bits.
 */
bool tensor_span(const struct tensor *view, int64_t *low, int64_t *high);

/* Whether every element lies within `size` bytes, if the first is at `offset` in them. */
bool tensor_fits(const struct tensor *view, int64_t offset, size_t size);

/* Copies `count` elements, from the `first` in row-major order, between views of one shape. */
void tensor_copy_part(const struct tensor *to, const struct tensor *from, size_t first,
                      size_t count);

/* As in "u8 [480, 640]". */
struct phrase tensor_phrase(const struct tensor *tensor);
