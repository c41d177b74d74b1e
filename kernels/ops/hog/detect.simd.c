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

/* Of the windows that would start at block `left` and at each of the next, without the bias. */
static void sum_windows(const struct row *row, size_t left, float out[AT_ONCE])
{
    const struct state *state = row->state;
    const struct window_axis down = state->grid.y, across = state->grid.x;
    f32v sums[VECTORS] = {0};
    for (size_t y = 0; y < down.blocks; y++) {
        const float *weights = (const float *)row->whole[0]->data + y * down.weight_stride;
        const float *plane = (const float *)row->in[0][y * down.dilation] + left;
        for (size_t k = 0; k < state->depth; k++, plane += state->blocks)
            for (size_t x = 0; x < across.blocks; x++) {
                const float weight = weights[x * across.weight_stride + k];
                UNROLLED
                for (size_t i = 0; i < VECTORS; i++)
                    sums[i] +=
                        weight * load_f32(plane + x * across.dilation + i * LANES_32, LANES_32);
            }
    }
    UNROLLED
    for (size_t i = 0; i < VECTORS; i++)
        store_f32(out + i * LANES_32, sums[i], LANES_32);
}

static void score_row(const struct row *row)
{
    const struct state *state = row->state;
    const struct window_grid *grid = &state->grid;
    const float bias = grid->has_bias ? ((const float *)row->whole[0]->data)[grid->weights] : 0;
    float sums[AT_ONCE], *scores = row->out[0];
    uint8_t *marks = row->out[1];
    for (size_t x = 0; x < row->count;) {
        sum_windows(row, x * grid->x.step, sums);
        for (size_t i = 0; i < AT_ONCE && x < row->count; i += grid->x.step, x++) {
            scores[x] = sums[i] + bias;
            marks[x] = scores[x] > state->threshold ? CANDIDATE : REJECTED;
        }
    }
}

static bool add_scores(struct builder *builder, const struct model *model, struct value *descriptor,
                       struct scored_windows windows)
{
    const struct window_grid *grid = &windows.grids[model->index];
    const struct state state = {*grid, model->layout.depth, model->layout.x.blocks,
                                (float)model->detector->threshold};
    const struct stage stage = {
        .run = score_row,
        .state = builder_copy(builder, &state, sizeof state),
        .taps = {{image_plane(descriptor),
                  hog_first_rows(builder, grid->y.windows, 1, grid->y.step),
                  .below = (size_t)(grid->y.blocks - 1) * grid->y.dilation}},
        .whole = {model->weights},
        .outputs = {{windows.scores, grid->first, grid->y.windows, grid->x.windows, 1},
                    {windows.marks, grid->first, grid->y.windows, grid->x.windows, 1}},
        .cost = 0.04 * (double)(grid->weights * min_size(grid->x.step, AT_ONCE)),
    };
    return builder_add_stage(builder, &stage);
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
