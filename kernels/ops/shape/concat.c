#include "kernels/ops/shape/concat.h"

#include "kernels/ops/shape/strided.h"

static const struct parameter parameters[] = {
    {PARAMETER(struct concat, axis, INTEGER,
               "the axis to join along; negative counts from the end"),
     .preset = -1, .minimum = -ACLD_MAX_RANK, .maximum = ACLD_MAX_RANK - 1},
    {0},
};

static bool check_agreement(const struct tensor *input, size_t index, const struct tensor *first,
                            int joined, struct error *error)
{
    if (input->rank != first->rank)
        return refuse(error, "input %zu has rank %d, input 0 has %d", index, input->rank,
                      first->rank);
    for (int axis = 0; axis < first->rank; axis++) {
        if (axis == joined || input->shape[axis] == first->shape[axis])
            continue;
        if (first->rank <= 3)
            return refuse(error, "input %zu has %zu %s, input 0 has %zu", index, input->shape[axis],
                          axis == 0   ? "rows"
                          : axis == 1 ? "columns"
                                      : "channels",
                          first->shape[axis]);
        return refuse(error, "input %zu has %zu along axis %d, input 0 has %zu", index,
                      input->shape[axis], axis, first->shape[axis]);
    }
    return true;
}

static bool validate(struct node *node, struct error *error)
{
    struct concat *concat = node->parameters;
    struct tensor *output = &node->outputs[0];
    *output = node->inputs[0];
    if (!resolve_axis(&concat->axis, output->rank, error))
        return false;
    for (size_t i = 1; i < node->input_count; i++) {
        if (!check_agreement(&node->inputs[i], i, &node->inputs[0], (int)concat->axis, error))
            return false;
        output->shape[concat->axis] += node->inputs[i].shape[concat->axis];
        if (!tensor_lay_out(output, error))
            return false;
    }
    return true;
}

static void reference(const struct node *node, const struct tensor *inputs,
                      const struct tensor *outputs)
{
    const struct concat *concat = node->parameters;
    char *to = outputs[0].data;
    for (size_t slab = 0; slab < tensor_extent(&outputs[0], 0, (int)concat->axis); slab++)
        for (size_t i = 0; i < node->input_count; i++) {
            const size_t bytes = concat_slab_bytes(concat, &inputs[i]);
            if (bytes > 0)
                to = mempcpy(to, (char *)inputs[i].data + slab * bytes, bytes);
        }
}

static bool configure_opencl(struct builder *builder, const struct node *node)
{
    const size_t joined = concat_slab_bytes(node->parameters, &node->outputs[0]);
    const size_t slabs = tensor_bytes(&node->outputs[0]) / joined;
    bool ok = true;
    for (size_t i = 0, offset = 0; ok && i < node->input_count; i++) {
        const size_t slab = concat_slab_bytes(node->parameters, &node->inputs[i]);
        const struct strided copy = {
            {{slabs, (ptrdiff_t)slab, (ptrdiff_t)joined}}, 1, slab, .to = (ptrdiff_t)offset};
        ok = strided_copy(builder, input_of(builder, i), output_of(builder, 0), copy);
        offset += slab;
    }
    return ok;
}

const struct op concat_op = {
    .name = "concat",
    .doc = "Joins tensors along one axis.",
    .inputs = {{"inputs", "of one type, and one size on every other axis", ANY_TYPE,
                .same_type = true, .repeats = true}},
    .outputs = {{"output", "as long on the axis as all the inputs together"}},
    .parameters = parameters,
    .parameters_size = sizeof(struct concat),
    .validate = validate,
    .reference = reference,
    .cpu = {EVERY_TIER(concat_configure)},
    .opencl = configure_opencl,
};
