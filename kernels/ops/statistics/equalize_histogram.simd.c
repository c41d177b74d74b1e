#include "kernels/ops/statistics/equalize_histogram.h"
#include "kernels/ops/pointwise/lookup_table.h"
#include "kernels/ops/statistics/histogram.h"
#include "kernels/simd/vector.h"

bool TIERED(equalize_histogram_configure)(struct builder *builder, const struct node *node)
{
    return equalize_add_passes(builder, TIERED(histogram_configure),
                               TIERED(lookup_table_configure));
}
