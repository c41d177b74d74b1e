#pragma once

#include "kernels/ops/geometry/resize.h"

/* Adds a resize and a pad, with one backend's functions. */
bool letterbox_add(struct builder *builder, const struct node *node, resize_function *add_resize,
                   pick_function *add_pick);

DECLARE_TIERS(letterbox_configure)
