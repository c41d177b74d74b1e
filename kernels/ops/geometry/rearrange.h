/* crop, flip and pad: each axis is shifted or reversed, and no element changes. */
#pragma once

#include "kernels/ops/geometry/pick.h"

/* Output index i of an axis comes from i - before, or from the other end if it is reversed. */
struct placing {
    int64_t before[ACLD_MAX_RANK];
    bool is_reversed[ACLD_MAX_RANK];
    struct border border;
};

struct pick placing_pick(struct builder *builder, const struct placing *placing, struct value *from,
                         struct value *to);

/* Their parameters start with a struct placing, which validate fills in. */
DECLARE_TIERS(rearrange_configure)
