/* Decides whether the views that a client gives for one run can be used together. */
#pragma once

#include "base/tensor.h"

/* Where a view lies. Views with different `memory` never meet; NULL memory is private. */
struct origin {
    const void *memory;
    int64_t offset; /* of the first element */
};

/*
 * Finds the bytes that a non-empty view spans, relative to its first element: from `low`, which is
 * not positive, up to `high`. False if they do not fit 62 bits.
 */
bool view_span(const struct tensor *view, int64_t *low, int64_t *high);

/*
 * The inputs, then the outputs. No output may share a byte with itself or with any other view,
 * except that with `in_place` it may be the very same view as an input.
 */
bool views_check(const struct tensor *views, const struct origin *origins, size_t input_count,
                 size_t count, bool in_place, struct error *error);
