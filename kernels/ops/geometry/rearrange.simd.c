#include "kernels/ops/geometry/rearrange.h"
#include "kernels/simd/vector.h"

bool TIERED(rearrange_configure)(struct builder *builder, const struct node *node)
{
    const struct pick pick =
        placing_pick(builder, node->parameters, input_of(builder, 0), output_of(builder, 0));
    return TIERED(pick_add)(builder, &pick);
}
