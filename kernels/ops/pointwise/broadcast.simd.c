/* Writes out the rows of a stretched input, so that the loops that follow need know of no shapes.
 */
#include "kernels/ops/pointwise/broadcast.h"
#include "kernels/ops/pointwise/operand.h"
#include "kernels/simd/saturate.h"

struct expansion {
    struct broadcast broadcast; /* of rank 2 or more */
    size_t period;              /* elements after which the output repeats */
    size_t row_count, size;
};

/* The two innermost axes make a sheet. Where the one with this number starts in the input. */
static size_t sheet_start(const struct broadcast *broadcast, size_t sheet)
{
    size_t start = 0;
    for (uint32_t axis = 2; axis < broadcast->rank; axis++) {
        start += sheet % broadcast->extents[axis] * broadcast->strides[axis];
        sheet /= broadcast->extents[axis];
    }
    return start;
}

/* The same run of bytes again and again, from `skip` bytes into it. */
static void repeat_run(char *out, const char *end, const char *run, size_t length, size_t skip)
{
    for (; out < end; out += length - skip, skip = 0)
        memcpy(out, run + skip, min_size(length - skip, (size_t)(end - out)));
}

/* Each element fills `length` bytes. What one store writes too much, the next overwrites. */
INLINE void repeat_elements(char *out, const char *end, const char *in, size_t length, size_t skip,
                            size_t size)
{
    for (; out < end; out += length - skip, skip = 0, in += size) {
        uint64_t bits = 0;
        memcpy(&bits, in, size);
        const u8v copies = size == 1   ? splat_u8((uint8_t)bits)
                           : size == 2 ? (u8v)splat_u16((uint16_t)bits)
                           : size == 4 ? (u8v)splat_u32((uint32_t)bits)
                                       : (u8v)(bits + (u64v){0});
        ptrdiff_t x = 0;
        do {
            store_bytes(out + x, copies, end - out - x);
            x += VECTOR_BYTES;
        } while (x < (ptrdiff_t)(length - skip) && x < end - out);
    }
}

static void expand_sheet(const struct expansion *expansion, const char *in, char *out, size_t first,
                         size_t count)
{
    const size_t size = expansion->size, inner = expansion->broadcast.extents[0];
    const size_t length = inner * size, skip = first % inner * size;
    const char *end = out + count * size, *element = in + first / inner * size;
    if (expansion->broadcast.strides[0])
        repeat_run(out, end, in, length, skip);
    else if (size == 1)
        repeat_elements(out, end, element, length, skip, 1);
    else if (size == 2)
        repeat_elements(out, end, element, length, skip, 2);
    else if (size == 4)
        repeat_elements(out, end, element, length, skip, 4);
    else
        repeat_elements(out, end, element, length, skip, 8);
}

static void expand(const struct row *row)
{
    const struct expansion *expansion = row->state;
    const struct broadcast *broadcast = &expansion->broadcast;
    const size_t size = expansion->size, fresh = min_size(row->count, expansion->period);
    const size_t sheet = (size_t)broadcast->extents[0] * broadcast->extents[1];
    const char *in = row->whole[0]->data;
    char *out = row->out[0];
    for (size_t x = 0, count; x < fresh; x += count) {
        const size_t index = row->y * expansion->row_count + x;
        count = min_size(sheet - index % sheet, fresh - x);
        expand_sheet(expansion, in + sheet_start(broadcast, index / sheet) * size, out + x * size,
                     index % sheet, count);
    }
    for (size_t done = fresh; done < row->count; done *= 2)
        memcpy(out + done * size, out, min_size(done, row->count - done) * size);
}

struct plane TIERED(broadcast_plane)(struct builder *builder, struct value *input,
                                     struct plane output)
{
    const acld_dtype dtype = input->tensor.dtype;
    struct tensor shape = with_dtype(&output.value->tensor, dtype);
    struct plane plane = output;
    plane.value = input;
    if (tensor_count(&input->tensor) == tensor_count(&shape))
        return plane;

    struct expansion expansion = {broadcast_of(&input->tensor, &shape), 1, plane.count,
                                  dtype_size(dtype)};
    struct broadcast *broadcast = &expansion.broadcast;
    while (broadcast->rank < 2)
        broadcast->extents[broadcast->rank++] = 1;
    for (uint32_t axis = 0; axis < broadcast->rank; axis++)
        expansion.period *= broadcast->extents[axis];
    /* If all rows are alike, one is made, and a tap's replicated border supplies the others. */
    if (plane.count % expansion.period == 0) {
        shape = SHAPED(dtype, plane.count);
        plane.height = 1;
    }
    plane.value = builder_temporary(builder, shape);
    const struct stage stage = {
        .run = expand,
        .state = builder_copy(builder, &expansion, sizeof expansion),
        .whole = {input},
        .outputs = {plane},
        .cost = 0.03 * (double)expansion.size + 1.0 / broadcast->extents[0],
    };
    builder_add_stage(builder, &stage);
    return plane;
}
