#include "kernels/ops/matrix/matrix.h"
#include "kernels/ops/pointwise/broadcast.h"

static bool validate(struct node *node, struct error *error)
{
    struct matmul_shape shape;
    if (!matmul_resolve(&shape, &node->inputs[0], &node->inputs[1], error))
        return false;
    node->outputs[0] = shape.output;
    return true;
}

static void reference(const struct node *node, const struct tensor *inputs,
                      const struct tensor *outputs)
{
    struct matmul_shape shape;
    if (!matmul_resolve(&shape, &inputs[0], &inputs[1], &(struct error){0}))
        return;
    const size_t rows = shape.rows, columns = shape.columns, depth = shape.depth;
    for (size_t i = 0; i < tensor_count(outputs); i++) {
        const size_t column = i % columns, row = i / columns % rows, batch = i / columns / rows;
        const size_t a = broadcast_index(&shape.a_batches, &shape.batches, batch);
        const size_t b = broadcast_index(&shape.b_batches, &shape.batches, batch);
        element_set(outputs->dtype, outputs->data, i,
                    dot_product(&inputs[0], (a * rows + row) * depth, 1, &inputs[1],
                                b * depth * columns + column, columns, depth));
    }
}

static bool configure(struct builder *builder, const struct node *node)
{
    struct gemm gemm;
    if (!matmul_describe(builder, &gemm))
        return false;
    gemm.finish = builder->finish;
    return gemm_add(builder, &gemm);
}

/* With a vector for b, the output's last axis is not the product's columns. */
static enum offer offer(const struct node *node)
{
    return node->inputs[1].rank > 1 ? OFFER_FINISH_WITH_BIAS : OFFER_FINISH;
}

/* Keeps the ranks that chance gave, and makes small batch axes that broadcast. */
static void example(struct node *node, size_t height, size_t width)
{
    size_t sizes[3];
    product_example(height, width, tensor_count(node->inputs), sizes);
    for (size_t side = 0; side < 2; side++) {
        struct tensor *input = &node->inputs[side];
        const int rank = input->rank = input->rank > 5 ? 4 : input->rank;
        for (int axis = 0; axis < rank - 2; axis++)
            input->shape[axis] =
                (input->shape[axis] + side) % 3 ? 2 + (size_t)(rank - axis) % 2 : 1;
        if (rank == 1)
            input->shape[0] = sizes[2];
        if (rank > 1) {
            input->shape[rank - 2] = sizes[side ? 2 : 0];
            input->shape[rank - 1] = sizes[side ? 1 : 2];
        }
    }
}

static void example_elements(const struct node *node, const struct tensor *inputs)
{
    scale_example_weights(&inputs[1], inputs[0].shape[inputs[0].rank - 1]);
}

const struct op matmul_op = {
    .name = "matmul",
    .doc = "Multiplies matrices as NumPy's matmul does. The last two axes are the matrices, and "
           "those before them broadcast. A vector is a row of a or a column of b, and that axis is "
           "left out of the result.",
    .inputs = {{"a", "[..., M, K] or [K]", REAL_TYPES},
               {"b", "[..., K, N] or [K]", REAL_TYPES, .same_type = true}},
    .outputs = {{"product", "[..., M, N]"}},
    .tolerance = PRODUCT_TOLERANCE,
    .validate = validate,
    .reference = reference,
    .cpu = {ANY_TIER(configure)},
    .opencl = configure,
    .offer = offer,
    .example = example,
    .example_elements = example_elements,
};
