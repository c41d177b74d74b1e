/* Walks a range of a tensor's elements as runs that are dense in memory, following its pitch. */
#pragma once

#include "base/tensor.h"
#include "kernels/core/window.h"

/* It starts all zero. */
struct run {
    const void *data;
    size_t first, count; /* elements, in row-major order */
};

static inline bool next_run(const struct tensor *tensor, struct range range, struct run *run)
{
    const size_t first = run->count ? run->first + run->count : range.start;
    if (first >= range.end)
        return false;
    const size_t size = dtype_size(tensor->dtype), row = tensor_extent(tensor, 1, tensor->rank);
    if (tensor->rank < 2 || tensor->strides[0] == (ptrdiff_t)(row * size))
        *run = (struct run){(char *)tensor->data + first * size, first, range.end - first};
    else
        *run = (struct run){(char *)tensor_row(tensor, first / row) + first % row * size, first,
                            min_size(row - first % row, range.end - first)};
    return true;
}
