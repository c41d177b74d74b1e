#include "kernels/ops/shape/transpose.h"
#include "kernels/simd/vector.h"

/* A rectangle of the input, and where its first cell goes. */
struct patch {
    const char *from;
    char *to;
    ptrdiff_t from_pitch, to_pitch;
    ptrdiff_t rows, columns;
};

INLINE void move_cells(struct patch patch, ptrdiff_t size)
{
    for (ptrdiff_t x = 0; x < patch.columns; x++)
        for (ptrdiff_t y = 0; y < patch.rows; y++)
            memcpy(patch.to + x * patch.to_pitch + y * size,
                   patch.from + y * patch.from_pitch + x * size, (size_t)size);
}

/* A block from each of enough rows to fill a vector, which become a whole vector of each column. */
INLINE void move_vectors(const struct patch *patch, ptrdiff_t y, ptrdiff_t x, ptrdiff_t size)
{
    const ptrdiff_t side = BLOCK_BYTES / size;
    const char *from = patch->from + y * patch->from_pitch + x * size;
    char *to = patch->to + x * patch->to_pitch + y * size;
    u8v vectors[BLOCK_BYTES];
    UNROLLED
    for (ptrdiff_t i = 0; i < side; i++, from += patch->from_pitch)
        vectors[i] = load_blocks(from, side * patch->from_pitch);
    transpose_blocks(vectors, (size_t)size);
    UNROLLED
    for (ptrdiff_t i = 0; i < side; i++, to += patch->to_pitch)
        store_bytes(to, vectors[i], VECTOR_BYTES);
}

/* At the edges the last vectors overlap those before them. */
INLINE void move_patch(struct patch patch, ptrdiff_t size)
{
    const ptrdiff_t height = VECTOR_BYTES / size, width = BLOCK_BYTES / size;
    if (patch.rows < height || patch.columns < width) {
        move_cells(patch, size);
        return;
    }
    const ptrdiff_t last_y = patch.rows - height, last_x = patch.columns - width;
    for (ptrdiff_t x = 0; x < patch.columns; x += width)
        for (ptrdiff_t y = 0; y < patch.rows; y += height)
            move_vectors(&patch, y < last_y ? y : last_y, x < last_x ? x : last_x, size);
}

static void move(struct patch patch, size_t size)
{
    switch (size) {
    case 1:
        return move_patch(patch, 1);
    case 2:
        return move_patch(patch, 2);
    case 3:
        return move_cells(patch, 3);
    case 4:
        return move_patch(patch, 4);
    case 6:
        return move_cells(patch, 6);
    case 8:
        return move_patch(patch, 8);
    case 12:
        return move_cells(patch, 12);
    case 16:
        return move_patch(patch, 16);
    default:
        return move_cells(patch, (ptrdiff_t)size);
    }
}

/* The window is over the input, in tiles. */
static void run(const struct call *call, const struct window *window,
                const struct thread_info *thread)
{
    const struct tensor *input = &call->reads[0], *output = &call->writes[0];
    const size_t size = transpose_matrix(input).cell_bytes;
    for (size_t y = window->y.start; y < window->y.end; y += window->y.step)
        for (size_t x = window->x.start; x < window->x.end; x += window->x.step) {
            const struct patch patch = {
                .from = (char *)tensor_row(input, y) + x * size,
                .to = (char *)tensor_row(output, x) + y * size,
                .from_pitch = input->strides[0],
                .to_pitch = output->strides[0],
                .rows = (ptrdiff_t)min_size(window->y.step, window->y.end - y),
                .columns = (ptrdiff_t)min_size(window->x.step, window->x.end - x),
            };
            move(patch, size);
        }
}

bool TIERED(transpose_configure)(struct builder *builder, const struct node *node)
{
    const struct matrix matrix = transpose_matrix(&node->inputs[0]);
    const size_t side = matrix.cell_bytes > 64 ? 4 : 64;
    const size_t tile_cells = min_size(side, matrix.rows) * min_size(side, matrix.columns);
    const struct pass pass = {
        .run = run,
        .reads = builder->inputs,
        .writes = builder->outputs,
        .window = {.x = {0, matrix.columns, side}, .y = {0, matrix.rows, side}},
        .cost = 10 + 0.15 * (double)(tile_cells * matrix.cell_bytes),
        .follows_pitch = true,
    };
    return builder_add_pass(builder, &pass);
}
