#include "kernels/ops/shape/transpose.h"

#include "kernels/ops/shape/words.h"

extern const struct program transpose_program;

static bool validate(struct node *node, struct error *error)
{
    const struct tensor *input = &node->inputs[0];
    if (input->rank < 1 || input->rank > 3)
        return refuse(error, "input 0 is %s, and must be [N], [H, W] or [H, W, C]",
                      tensor_phrase(input).string);
    const struct matrix matrix = transpose_matrix(input);
    struct tensor *output = &node->outputs[0];
    *output = *input;
    output->rank = input->rank == 3 ? 3 : 2;
    output->shape[0] = matrix.columns;
    output->shape[1] = matrix.rows;
    return true;
}

static void reference(const struct node *node, const struct tensor *inputs,
                      const struct tensor *outputs)
{
    const struct matrix matrix = transpose_matrix(&inputs[0]);
    for (size_t y = 0; y < matrix.rows; y++)
        for (size_t x = 0; x < matrix.columns; x++)
            memcpy((char *)outputs[0].data + (x * matrix.rows + y) * matrix.cell_bytes,
                   (char *)inputs[0].data + (y * matrix.columns + x) * matrix.cell_bytes,
                   matrix.cell_bytes);
}

static bool configure_opencl(struct builder *builder, const struct node *node)
{
    enum { TILE = 32, GROUP = 256 };
    const struct matrix matrix = transpose_matrix(&node->inputs[0]);
    const struct word word = widest_word(matrix.cell_bytes);
    const size_t words = matrix.cell_bytes / word.bytes;
    const size_t tiles = divide_up(matrix.rows, TILE) * divide_up(matrix.columns, TILE);
    const bool is_tiled = words == 1 && min_size(matrix.rows, matrix.columns) >= TILE / 2;
    const struct launch launch = {
        .program = &transpose_program,
        .kernel = is_tiled ? "transpose_tiles" : "transpose_words",
        .options = word.option,
        .window = {.x = {0, is_tiled ? tiles * GROUP : matrix.rows * matrix.columns * words, 1}},
        .local = {GROUP},
        .arguments = {READS(input_of(builder, 0)), WRITES(output_of(builder, 0)),
                      INTEGER(matrix.rows), INTEGER(matrix.columns), INTEGER(words)},
    };
    return builder_add_launch(builder, &launch);
}

const struct op transpose_op = {
    .name = "transpose",
    .doc = "Swaps the first two axes. A vector [N] becomes the column [N, 1].",
    .inputs = {{"input", "[N], [H, W] or [H, W, C]", ANY_TYPE}},
    .outputs = {{"output", "[N, 1], [W, H] or [W, H, C]"}},
    .validate = validate,
    .reference = reference,
    .cpu = {EVERY_TIER(transpose_configure)},
    .opencl = configure_opencl,
};
