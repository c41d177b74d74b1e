#include "base/tensor.h"

bool tensor_lay_out(struct tensor *tensor, struct error *error)
{
    /* An empty axis counts as 1, so that no partial product of an empty shape overflows either. */
    size_t bytes = dtype_size(tensor->dtype);
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        tensor->strides[axis] = (ptrdiff_t)bytes;
        if (__builtin_mul_overflow(bytes, max_size(tensor->shape[axis], 1), &bytes) ||
            bytes > TENSOR_MAX_BYTES)
            return fail(error, ACLD_RESOURCE_EXHAUSTED,
                        "%s is too large: the limit for a tensor is %zu bytes",
                        tensor_phrase(tensor).string, TENSOR_MAX_BYTES);
    }
    return true;
}

bool tensor_is_dense_from(const struct tensor *tensor, int first)
{
    size_t bytes = dtype_size(tensor->dtype);
    for (int axis = tensor->rank - 1; axis >= first; axis--) {
        if (tensor->shape[axis] > 1 && tensor->strides[axis] != (ptrdiff_t)bytes)
            return false;
        bytes *= tensor->shape[axis];
    }
    return true;
}

bool tensor_same_shape(const struct tensor *a, const struct tensor *b)
{
    return a->rank == b->rank && memcmp(a->shape, b->shape, (size_t)a->rank * sizeof(size_t)) == 0;
}

bool tensor_span(const struct tensor *view, int64_t *low, int64_t *high)
{
    const int64_t farthest = INT64_C(1) << 61;
    *low = 0;
    *high = (int64_t)dtype_size(view->dtype);
    for (int axis = 0; axis < view->rank; axis++) {
        int64_t reach;
        if (__builtin_mul_overflow(view->shape[axis] - 1, view->strides[axis], &reach) ||
            reach < -farthest || reach > farthest)
            return false;
        *(reach < 0 ? low : high) += reach;
        if (*low < -farthest || *high > farthest)
            return false;
    }
    return true;
}

bool tensor_fits(const struct tensor *view, int64_t offset, size_t size)
{
    int64_t low = 0, high = 0;
    if (tensor_count(view) > 0 && !tensor_span(view, &low, &high))
        return false;
    return offset >= -low && offset <= (int64_t)size - high;
}

static char *element_address(const struct tensor *tensor, size_t index)
{
    char *address = tensor->data;
    for (int axis = tensor->rank - 1; axis >= 0 && index; axis--) {
        address += (ptrdiff_t)(index % tensor->shape[axis]) * tensor->strides[axis];
        index /= tensor->shape[axis];
    }
    return address;
}

INLINE void copy_blocks(char *to, ptrdiff_t to_step, const char *from, ptrdiff_t from_step,
                        size_t count, size_t size)
{
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

static void copy_strided(char *to, ptrdiff_t to_step, const char *from, ptrdiff_t from_step,
                         size_t count, size_t size)
{
    if (size == 1)
        copy_blocks(to, to_step, from, from_step, count, 1);
    else if (size == 2)
        copy_blocks(to, to_step, from, from_step, count, 2);
    else if (size == 4)
        copy_blocks(to, to_step, from, from_step, count, 4);
    else
        copy_blocks(to, to_step, from, from_step, count, size);
}

void tensor_copy_part(const struct tensor *to, const struct tensor *from, size_t first,
                      size_t count)
{
    /* The axes from `dense` on form one block in both views; the axis before them steps blocks. */
    int dense = to->rank;
    while (dense > 0 && tensor_is_dense_from(to, dense - 1) &&
           tensor_is_dense_from(from, dense - 1))
        dense--;
    const size_t block = tensor_extent(to, dense, to->rank), size = dtype_size(to->dtype);

    for (size_t at = first, end = first + count; at < end;) {
        char *target = element_address(to, at);
        const char *source = element_address(from, at);
        if (dense == 0 || at % block || end - at < block) {
            const size_t part = min_size(block - at % block, end - at);
            memcpy(target, source, part * size);
            at += part;
        } else {
            const size_t extent = to->shape[dense - 1];
            const size_t blocks = min_size(extent - at / block % extent, (end - at) / block);
            copy_strided(target, to->strides[dense - 1], source, from->strides[dense - 1], blocks,
                         block * size);
            at += blocks * block;
        }
    }
}

struct phrase tensor_phrase(const struct tensor *tensor)
{
    struct phrase phrase = {""};
    phrase_append(&phrase, "%s [", dtype_name(tensor->dtype));
    for (int axis = 0; axis < tensor->rank; axis++)
        phrase_append(&phrase, "%s%zu", axis ? ", " : "", tensor->shape[axis]);
    phrase_append(&phrase, "]");
    return phrase;
}
