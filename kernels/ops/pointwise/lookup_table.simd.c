#include "kernels/ops/pointwise/lookup_table.h"
#include "kernels/simd/convert.h"
#include "kernels/simd/lookup.h"

static void bytes_to_bytes(const struct row *row)
{
    look_up_row(row->out[0], row->in[0][0], row->count, row->whole[0]->data);
}

/* Vectors bound the indexes. Gather instructions are no faster than the loads that follow. */
INLINE void look_up(const struct row *row, size_t size)
{
    const acld_dtype dtype = *(const acld_dtype *)row->state;
    const struct tensor *table = row->whole[0];
    const char *in = row->in[0][0], *entries = table->data;
    char *out = row->out[0];
    const i32v origin = splat_i32((int32_t)lookup_origin(dtype, table));
    const i32v last = splat_i32((int32_t)table->shape[0] - 1);
    EACH_VECTOR(x, n, row->count, LANES_8, {
        i32v quad[QUAD];
        int32_t indexes[LANES_8];
        load_quad_as_i32(dtype, in, x, quad, n);
        for (ptrdiff_t k = 0; k < QUAD; k++)
            store_i32(indexes + k * LANES_32, min_i32(max_i32(quad[k] + origin, (i32v){0}), last),
                      LANES_32);
        for (ptrdiff_t i = 0; i < n; i++)
            memcpy(out + (size_t)(x + i) * size, entries + (size_t)indexes[i] * size, size);
    });
}

static void any_to_any(const struct row *row)
{
    const size_t size = dtype_size(row->whole[0]->dtype);
    size == 1   ? look_up(row, 1)
    : size == 2 ? look_up(row, 2)
    : size == 4 ? look_up(row, 4)
                : look_up(row, 8);
}

bool TIERED(lookup_table_configure)(struct builder *builder, const struct node *node)
{
    const acld_dtype dtype = node->inputs[0].dtype;
    const struct tensor *table = &node->inputs[1];
    const bool is_bytes =
        dtype == ACLD_U8 && dtype_size(table->dtype) == 1 && table->shape[0] >= BYTE_TABLE_SIZE;
    const struct stage stage = {
        .run = is_bytes ? bytes_to_bytes : any_to_any,
        .state = builder_copy(builder, &dtype, sizeof dtype),
        .taps = {{flat_plane(input_of(builder, 0))}},
        .whole = {input_of(builder, 1)},
        .outputs = {flat_plane(output_of(builder, 0))},
        .cost = is_bytes ? 0.1 : 0.5,
        .is_elementwise = true,
    };
    return builder_add_stage(builder, &stage);
}
