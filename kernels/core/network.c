#include "kernels/core/network.h"

#include <math.h>

const char *const layout_names[] = {"nchw", "nhwc", NULL};

const struct finish no_finish = {.low = -INFINITY, .high = INFINITY};

uint32_t suits_any_layout(struct node *node)
{
    return UINT32_MAX;
}

uint32_t switch_layout(struct node *node)
{
    enum layout *layout = node->parameters;
    const bool was_first = *layout == LAYOUT_NCHW;
    *layout = LAYOUT_NHWC;
    return was_first;
}
