/* crop, flip and pad: each axis is shifted or reversed, and no element changes. */
#pragma once

#include "kernels/ops/geometry/pick.h"

/* Output index i of an axis comes from i - before, or from the other end if it is reversed. */
struct placing {
    int64_t before[ACLD_MAX_RANK];
    bool is_reversed[ACLD_MAX_RANK];
    struct border border;
    int64_t period[ACLD_MAX_RANK]; /* if not 0, what is kept of the axis repeats instead */
};

struct places placing_places(const struct placing *placing);
