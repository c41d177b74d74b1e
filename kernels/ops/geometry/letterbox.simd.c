#include "kernels/ops/geometry/letterbox.h"
#include "kernels/simd/vector.h"

bool TIERED(letterbox_configure)(struct builder *builder, const struct node *node)
{
    return letterbox_add(builder, node, TIERED(resize_add), TIERED(pick_add));
}
