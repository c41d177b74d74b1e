#include "kernels/ops/statistics/minmax_layer.h"

#include <math.h>

extern const struct program minmax_layer_program;

static bool validate(struct node *node, struct error *error)
{
    struct tensor *output = &node->outputs[0];
    *output = node->inputs[0];
    output->rank = minmax_first_axis(&node->inputs[0]) + 1;
    output->shape[output->rank - 1] = 2;
    return true;
}

static void reference(const struct node *node, const struct tensor *inputs,
                      const struct tensor *outputs)
{
    const size_t batches = tensor_count(&outputs[0]) / 2, size = tensor_count(&inputs[0]) / batches;
    const float *values = inputs[0].data;
    for (size_t batch = 0; batch < batches; batch++) {
        float low = INFINITY, high = -INFINITY;
        for (size_t i = batch * size; i < (batch + 1) * size; i++) {
            low = values[i] < low ? values[i] : low;
            high = values[i] > high ? values[i] : high;
        }
        minmax_store((float *)outputs[0].data + 2 * batch, low, high);
    }
}

enum { GROUP = 256, LEAST_PER_PART = GROUP * 16, MOST_GROUPS = 1 << 16 };

/* Reduces each of the `parts` in each batch of `from` to a pair. */
static bool add_reduction(struct builder *builder, struct value *from, struct value *to,
                          size_t batches, size_t parts)
{
    const struct launch launch = {
        .program = &minmax_layer_program,
        .kernel = "reduce",
        .window = {.x = {0, min_size(batches * parts, MOST_GROUPS) * GROUP, 1}},
        .local = {GROUP},
        .arguments = {READS(from), WRITES(to), INTEGER(batches),
                      INTEGER(tensor_count(&from->tensor) / batches), INTEGER(parts)},
    };
    return builder_add_launch(builder, &launch);
}

static bool configure_opencl(struct builder *builder, const struct node *node)
{
    const size_t batches = tensor_count(&node->outputs[0]) / 2;
    const size_t parts = min_size(tensor_count(&node->inputs[0]) / batches / LEAST_PER_PART,
                                  2 * builder->device_width / GROUP / batches);
    struct value *from = input_of(builder, 0);
    if (parts > 1) {
        from = builder_temporary(builder, SHAPED(ACLD_F32, batches, parts, 2));
        add_reduction(builder, input_of(builder, 0), from, batches, parts);
    }
    return add_reduction(builder, from, output_of(builder, 0), batches, 1);
}

const struct op minmax_layer_op = {
    .name = "minmax_layer",
    .doc = "The least and greatest value over the last three axes, for each batch in the axes "
           "before them. NaN is skipped. A batch with fewer than two distinct values gives (0, 1).",
    .inputs = {{"values", "any shape", TYPE(F32)}},
    .outputs = {{"range", "f32 [..., 2]"}},
    .validate = validate,
    .reference = reference,
    .cpu = {EVERY_TIER(minmax_layer_configure)},
    .opencl = configure_opencl,
};
