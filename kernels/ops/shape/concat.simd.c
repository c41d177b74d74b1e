/* Threads take stretches of the output, so that each writes whole cache lines, in order. */
#include "kernels/ops/shape/concat.h"
#include "kernels/simd/vector.h"

enum { STEP_BYTES = 4096 };

struct joining {
    size_t input_count;
    size_t *starts; /* of each input within a slab, and the slab's end */
    bool slabs_are_rows;
};

INLINE void copy_slabs_of(char *to, ptrdiff_t to_step, const char *from, ptrdiff_t from_step,
                          size_t count, size_t bytes)
{
    for (size_t i = 0; i < count; i++, to += to_step, from += from_step)
        memcpy(to, from, bytes);
}

/* The last vector overlaps the one before it. */
static void copy_long(char *to, const char *from, size_t bytes)
{
    for (size_t i = 0; i + VECTOR_BYTES < bytes; i += VECTOR_BYTES)
        store_bytes(to + i, load_bytes(from + i, VECTOR_BYTES), VECTOR_BYTES);
    const size_t last = bytes - VECTOR_BYTES;
    store_bytes(to + last, load_bytes(from + last, VECTOR_BYTES), VECTOR_BYTES);
}

static void copy_slabs(char *to, ptrdiff_t to_step, const char *from, ptrdiff_t from_step,
                       size_t count, size_t bytes)
{
    if (bytes >= VECTOR_BYTES)
        for (size_t i = 0; i < count; i++, to += to_step, from += from_step)
            copy_long(to, from, bytes);
    else if (bytes == 1)
        copy_slabs_of(to, to_step, from, from_step, count, 1);
    else if (bytes == 2)
        copy_slabs_of(to, to_step, from, from_step, count, 2);
    else if (bytes == 3)
        copy_slabs_of(to, to_step, from, from_step, count, 3);
    else if (bytes == 4)
        copy_slabs_of(to, to_step, from, from_step, count, 4);
    else
        copy_slabs_of(to, to_step, from, from_step, count, bytes);
}

/* The first input that reaches beyond `byte` of a slab. */
static size_t input_at(const struct joining *joining, size_t byte)
{
    size_t low = 0, high = joining->input_count;
    while (high - low > 1) {
        const size_t middle = (low + high) / 2;
        *(joining->starts[middle] <= byte ? &low : &high) = middle;
    }
    return low;
}

/* The window is bytes of a slab, by slabs. */
static void run(const struct call *call, const struct window *window,
                const struct thread_info *thread)
{
    const struct joining *joining = call->state;
    const size_t *starts = joining->starts, first_input = input_at(joining, window->x.start);
    const ptrdiff_t to_step = joining->slabs_are_rows ? call->writes[0].strides[0]
                                                      : (ptrdiff_t)starts[joining->input_count];
    for (size_t slab = window->y.start; slab < window->y.end; slab += window->y.step) {
        const size_t count = min_size(window->y.step, window->y.end - slab);
        for (size_t i = first_input; i < joining->input_count && starts[i] < window->x.end; i++) {
            const size_t start = max_size(starts[i], window->x.start);
            const size_t end = min_size(starts[i + 1], window->x.end);
            const ptrdiff_t from_step = joining->slabs_are_rows
                                            ? call->reads[i].strides[0]
                                            : (ptrdiff_t)(starts[i + 1] - starts[i]);
            if (start < end)
                copy_slabs(
                    (char *)call->writes[0].data + (ptrdiff_t)slab * to_step + start, to_step,
                    (char *)call->reads[i].data + (ptrdiff_t)slab * from_step + (start - starts[i]),
                    from_step, count, end - start);
        }
    }
}

bool TIERED(concat_configure)(struct builder *builder, const struct node *node)
{
    const struct concat *concat = node->parameters;
    size_t *starts = BUILDER_NEW(builder, size_t, node->input_count + 1);
    if (!starts)
        return false;
    for (size_t i = 0; i < node->input_count; i++)
        starts[i + 1] = starts[i] + concat_slab_bytes(concat, &node->inputs[i]);
    const struct joining joining = {node->input_count, starts, concat->axis == 1};

    const size_t slab = starts[node->input_count], slabs_in_step = divide_up(STEP_BYTES, slab);
    const size_t slabs = tensor_extent(&node->outputs[0], 0, (int)concat->axis);
    const double pieces_in_step = (double)(min_size(slabs_in_step, slabs) * node->input_count) *
                                  (double)min_size(slab, STEP_BYTES) / (double)slab;
    const struct pass pass = {
        .run = run,
        .state = builder_copy(builder, &joining, sizeof joining),
        .reads = builder->inputs,
        .writes = builder->outputs,
        .window = {.x = {0, slab, STEP_BYTES}, .y = {0, slabs, slabs_in_step}},
        .cost = 0.06 * STEP_BYTES + pieces_in_step,
        .follows_pitch = joining.slabs_are_rows,
    };
    return builder_add_pass(builder, &pass);
}
