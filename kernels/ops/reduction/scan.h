/*
 * Running sums along lines. A long line is cut into parts: their totals are summed first, and each
 * part then starts from the total of those before it.
 */
#pragma once

#include "kernels/ops/reduction/fold.h"

struct scan {
    struct lines lines;
    bool exclusive, reverse;
    size_t part, parts; /* add_scan() sets these */
};

/* From and to values in one working type. */
bool add_scan(struct builder *builder, struct scan scan, struct value *from, struct value *to);
