#pragma once

#include "kernels/core/builder.h"

struct concat {
    int64_t axis;
};

/* A tensor is a series of slabs, one for each index before the axis. Slabs join end to end. */
static inline size_t concat_slab_bytes(const struct concat *concat, const struct tensor *tensor)
{
    return tensor_extent(tensor, (int)concat->axis, tensor->rank) * dtype_size(tensor->dtype);
}

DECLARE_TIERS(concat_configure)
