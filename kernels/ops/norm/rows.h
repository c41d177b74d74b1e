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

/* The limit keeps a step short, and the error of a row's sums small. */
static inline bool suit_one_step(const struct builder *builder, const struct rows *rows)
{
    const size_t longest = rows->kind == ROW_SOFTMAX && !builder->on_device ? 1 << 17 : 1 << 14;
    return rows->lines.inner == 1 && rows->lines.length <= longest;
}

bool add_rows(struct builder *builder, const struct rows *rows, struct value *from,
              struct value *to);

/* Reads the elements, the scale and the bias. */
pass_function EVERY_TIER(normalize_rows);
