/* Joins a run of stages into one pass of the row executor (rows.h). */
#pragma once

#include "kernels/core/builder.h"

/* Whether a stage can follow `count` others: all that it reads of theirs can be streamed. */
bool group_admits(const struct task *first, size_t count, const struct task *candidate);

/*
 * Returns NULL if the builder fails, or if branches of the group drift so far apart that their
 * rings would hold most of an image. That never happens to a single stage.
 */
const struct pass *group_compile(struct builder *builder, const struct task *first, size_t count);
