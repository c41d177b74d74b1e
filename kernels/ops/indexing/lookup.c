#include "kernels/ops/indexing/lookup.h"

struct lookup lookup_along(const struct tensor *data, int first, int depth, size_t tuples)
{
    const int end = first + depth;
    struct lookup lookup = {
        .depth = depth,
        .tuples = tuples,
        .cell_bytes = tensor_extent(data, end, data->rank) * dtype_size(data->dtype),
    };
    for (int axis = first; axis < end; axis++)
        lookup.indexed[axis - first] = (struct lookup_axis){
            (uint32_t)data->shape[axis], (uint32_t)tensor_extent(data, axis + 1, end)};
    return lookup;
}

/* The load is volatile so that the index that is checked is the one that is used. */
static int64_t load_index(const void *indices, bool is_wide, size_t at)
{
    return is_wide ? ((const volatile int64_t *)indices)[at]
                   : ((const volatile int32_t *)indices)[at];
}

/* For tuples along the innermost implied axis, the first of which implies `cell`. */
INLINE bool find_cells(const struct lookup *lookup, const void *indices, bool is_wide, size_t depth,
                       uint32_t cell, size_t count, uint32_t *restrict cells)
{
    const uint32_t step = lookup->implied[0].step;
    for (size_t i = 0; i < count; i++, cell += step) {
        uint32_t sum = cell;
        for (size_t k = 0; k < depth; k++) {
            const struct lookup_axis axis = lookup->indexed[k];
            const int64_t index = load_index(indices, is_wide, i * depth + k);
            const uint64_t place = (uint64_t)index + (axis.length & -(uint64_t)(index < 0));
            if (place >= axis.length)
                return false;
            sum += (uint32_t)place * axis.step;
        }
        cells[i] = sum;
    }
    return true;
}

bool lookup_cells(const struct lookup *lookup, const struct tensor *indices, size_t first,
                  size_t count, uint32_t *cells)
{
    const size_t depth = (size_t)lookup->depth;
    const size_t line = lookup->implied_count ? lookup->implied[0].length : lookup->tuples;
    const bool is_wide = indices->dtype == ACLD_I64;
    for (size_t at = first, run; at < first + count; at += run, cells += run) {
        uint32_t cell = 0, rest = (uint32_t)at;
        for (int i = 0; i < lookup->implied_count; rest /= lookup->implied[i++].length)
            cell += rest % lookup->implied[i].length * lookup->implied[i].step;
        run = min_size(first + count - at, line - at % line);
        const void *tuples = (char *)indices->data + at * depth * dtype_size(indices->dtype);
        if (!(depth == 1 && is_wide ? find_cells(lookup, tuples, true, 1, cell, run, cells)
                                    : find_cells(lookup, tuples, is_wide, depth, cell, run, cells)))
            return false;
    }
    return true;
}

bool lookup_has_fault(const struct lookup *lookup, const struct tensor *indices)
{
    for (size_t i = 0; i < tensor_count(indices); i++) {
        const int64_t length = lookup->indexed[i % (size_t)lookup->depth].length;
        const int64_t index = load_index(indices->data, indices->dtype == ACLD_I64, i);
        if (index < -length || index >= length)
            return true;
    }
    return false;
}

struct value *lookup_axes(struct builder *builder, const struct lookup *lookup)
{
    return builder_constant(builder, SHAPED(ACLD_U32, 2, ACLD_MAX_RANK, 2),
                            builder_copy(builder, lookup, sizeof *lookup));
}

bool check_tuples(const struct tensor *data, const struct tensor *indices, int first,
                  struct error *error)
{
    if (indices->rank <= first)
        return refuse(error, "the indices are %s, and lack a last axis for the tuples",
                      tensor_phrase(indices).string);
    const size_t depth = indices->shape[indices->rank - 1];
    if ((size_t)first + depth > (size_t)data->rank)
        return refuse(error, "tuples of %zu indices from axis %d on reach beyond %s", depth, first,
                      tensor_phrase(data).string);
    return true;
}

bool shape_of_cells(struct tensor *shape, const struct tensor *data, const struct tensor *indices,
                    int outer, int index_rank, int inner, struct error *error)
{
    const int rank = outer + index_rank + data->rank - inner;
    if (rank > ACLD_MAX_RANK)
        return refuse(error, "indexing %s with %s makes %d axes; the limit is %d",
                      tensor_phrase(data).string, tensor_phrase(indices).string, rank,
                      ACLD_MAX_RANK);
    *shape = (struct tensor){data->dtype, outer};
    memcpy(shape->shape, data->shape, sizeof shape->shape);
    for (int axis = 0; axis < index_rank; axis++)
        shape->shape[shape->rank++] = indices->shape[axis];
    for (int axis = inner; axis < data->rank; axis++)
        shape->shape[shape->rank++] = data->shape[axis];
    return true;
}

int64_t reference_index(const struct tensor *indices, size_t at, size_t length)
{
    const int64_t index = load_index(indices->data, indices->dtype == ACLD_I64, at);
    return clamp(index < 0 ? index + (int64_t)length : index, 0, (int64_t)length - 1);
}

void example_data(struct tensor *data)
{
    for (int axis = 0; axis < data->rank; axis++)
        data->shape[axis] = max_size(data->shape[axis], 1);
}

void example_indices(const struct lookup *lookup, const struct tensor *indices)
{
    for (size_t i = 0; i < tensor_count(indices); i++) {
        const uint64_t length = lookup->indexed[i % (size_t)lookup->depth].length;
        const uint64_t bits = (uint64_t)load_index(indices->data, indices->dtype == ACLD_I64, i);
        element_set(indices->dtype, indices->data, i,
                    (double)(bits % (2 * length)) - (double)length);
    }
}
