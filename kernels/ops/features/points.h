/* What the corner detectors share: one grey image in, and a list of points out. */
#pragma once

#include "kernels/ops/features/compact.h"

/* clang-format off */
#define CAPACITY_PARAMETER(holder)                                                                 \
    {PARAMETER(holder, capacity, INTEGER, "how many corners the outputs have room for"),           \
     .preset = 4096, .maximum = 1 << 27}
#define POINTS_PORTS                                                                               \
    .inputs = {{"image", "one channel", TYPE(U8), FORM_IMAGE}},                                    \
    .outputs = {{"points", "f32 [capacity, 2], each (x, y); the unused rest is 0"},                \
                {"strengths", "f32 [capacity]; the unused rest is 0"},                             \
                {"count", "u32 [1]: all that were found, which may exceed the capacity"}}
/* clang-format on */

bool points_validate(struct node *node, int64_t capacity, struct error *error);

/* Each writes the node's outputs from a list of its input's pixels, marked with their strengths. */
bool points_add_pass(struct builder *builder, struct compacted list);
bool points_add_launch(struct builder *builder, struct compacted list);
void points_reference(const struct tensor *outputs, const struct entry *entries, size_t count,
                      size_t width);
