/* A lane is a window, so a sum is in the same order at any width, and each weight serves many. */
#include "kernels/ops/hog/detect.h"
#include "kernels/simd/vector.h"

/* Enough sums to keep the adders busy. */
enum { VECTORS = LANES_32 < 8 ? 8 : 4, AT_ONCE = VECTORS * LANES_32 };
_Static_assert(AT_ONCE <= (int)PLANAR_SLACK, "the last loads stay in the row");

struct state {
    struct window_grid grid;
    size_t depth, blocks;
    float threshold;
};

enum { DESCRIPTOR, WEIGHTS };

/* Of the windows that would start at this block and at each of the next, without the bias. */
static void sum_windows(const struct call *call, size_t top, size_t left, float out[AT_ONCE])
{
    const struct state *state = call->state;
    const struct window_axis down = state->grid.y, across = state->grid.x;
    f32v sums[VECTORS] = {0};
    for (size_t y = 0; y < down.blocks; y++) {
        const float *weights = (const float *)call->reads[WEIGHTS].data + y * down.weight_stride;
        const float *plane = tensor_row(&call->reads[DESCRIPTOR], top + y * down.dilation);
        for (size_t k = 0; k < state->depth; k++, plane += state->blocks)
            for (size_t x = 0; x < across.blocks; x++) {
                const float weight = weights[x * across.weight_stride + k];
                const float *values = plane + left + x * across.dilation;
                UNROLLED
                for (size_t i = 0; i < VECTORS; i++)
                    sums[i] += weight * load_f32(values + i * LANES_32, LANES_32);
            }
    }
    UNROLLED
    for (size_t i = 0; i < VECTORS; i++)
        store_f32(out + i * LANES_32, sums[i], LANES_32);
}

static void score(const struct call *call, const struct window *window,
                  const struct thread_info *thread)
{
    const struct state *state = call->state;
    const struct window_grid grid = state->grid;
    const float bias = grid.has_bias ? ((const float *)call->reads[WEIGHTS].data)[grid.weights] : 0;
    float sums[AT_ONCE], *scores = call->writes[0].data;
    uint8_t *marks = call->writes[1].data;
    for (size_t y = window->y.start; y < window->y.end; y++)
        for (size_t x = 0; x < grid.x.windows;) {
            sum_windows(call, y * grid.y.step, x * grid.x.step, sums);
            for (size_t i = 0; i < AT_ONCE && x < grid.x.windows; i += grid.x.step, x++) {
                const size_t number = grid.first + y * grid.x.windows + x;
                scores[number] = sums[i] + bias;
                marks[number] = scores[number] > state->threshold ? CANDIDATE : REJECTED;
            }
        }
}

/* As a stage, it would make a window's height of blocks again for each band that a thread takes. */
static bool add_scores(struct builder *builder, const struct model *model, struct value *descriptor,
                       struct scored_windows windows)
{
    const struct window_grid *grid = &windows.grids[model->index];
    const struct state state = {*grid, model->layout.depth, model->layout.x.blocks,
                                (float)model->detector->threshold};
    const struct pass pass = {
        .run = score,
        .state = builder_copy(builder, &state, sizeof state),
        .reads = VALUES(descriptor, model->weights),
        .writes = VALUES(windows.scores, windows.marks),
        .window = {.y = {0, grid->y.windows, 1}},
        .cost = 0.05 * grid->weights * (double)(grid->x.windows * min_size(grid->x.step, AT_ONCE)),
    };
    return builder_add_pass(builder, &pass);
}

bool TIERED(hog_detect_configure)(struct builder *builder, const struct node *node)
{
    static const struct detect_steps steps = {
        .add_gradient = TIERED(hog_gradient_add_stages),
        .add_descriptor = TIERED(hog_descriptor_add_stages),
        .add_planar = TIERED(hog_planar_add_stage),
        .add_scores = add_scores,
        .add_suppression = windows_add_suppression_pass,
        .add_compaction = TIERED(compact_add_passes),
        .add_list = windows_add_list_pass,
    };
    return detect_configure(builder, node, &steps);
}
