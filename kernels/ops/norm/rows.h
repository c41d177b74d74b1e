/*
 * Transformers normalize many contiguous rows of modest length. One step does all the work on such
 * a row while it is in cache. Other lines take separate folds and an affine step.
 */
#pragma once

#include "kernels/ops/norm/affine.h"

enum row_kind { ROW_SOFTMAX, ROW_LOG_SOFTMAX, ROW_LAYER_NORM };

struct rows {
    enum row_kind kind;
    struct lines lines;
    struct value *scale, *bias; /* for a layer: f32, as long as a row; the bias is optional */
    float epsilon;
};

static inline bool are_rows(struct lines lines)
{
    enum { LONGEST_ROW = 16384 };
    return lines.inner == 1 && lines.length <= LONGEST_ROW;
}

bool add_rows(struct builder *builder, const struct rows *rows, struct value *from,
              struct value *to);

/* Reads the elements, the scale and the bias. */
pass_function EVERY_TIER(normalize_rows);
