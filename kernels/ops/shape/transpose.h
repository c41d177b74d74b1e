#pragma once

#include "kernels/core/builder.h"

/* The input as a matrix of cells, a cell being one pixel's channels. */
struct matrix {
    size_t rows, columns, cell_bytes;
};

static inline struct matrix transpose_matrix(const struct tensor *input)
{
    if (input->rank == 1)
        return (struct matrix){1, input->shape[0], dtype_size(input->dtype)};
    return (struct matrix){input->shape[0], input->shape[1],
                           tensor_extent(input, 2, input->rank) * dtype_size(input->dtype)};
}

DECLARE_TIERS(transpose_configure)
