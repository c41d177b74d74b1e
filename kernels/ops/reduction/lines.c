#include "kernels/ops/reduction/lines.h"

#include "kernels/ops/shape/coordinates.h"

extern const struct op cast_op;

bool validate_along_axis(struct node *node, struct error *error)
{
    node->outputs[0] = node->inputs[0];
    return resolve_axis(node->parameters, node->inputs[0].rank, error);
}

uint32_t follow_axis(struct node *node)
{
    int64_t *axis = node->parameters;
    *axis = moved_axis(*axis, node->inputs[0].rank);
    return 1;
}

bool mask_of_axes(struct numbers axes, int rank, unsigned *mask, struct error *error)
{
    int resolved[ACLD_MAX_RANK];
    if (!resolve_axes(resolved, axes, axes.count, rank, error))
        return false;
    *mask = 0;
    for (size_t i = 0; i < axes.count; i++)
        *mask |= 1u << resolved[i];
    return true;
}

void pick_axes(struct numbers *axes, int rank)
{
    double *items = shorten_list(axes, ACLD_MAX_RANK);
    unsigned seen = 0;
    size_t count = 0;
    for (size_t i = 0; rank > 0 && i < axes->count && i < 3; i++) {
        const int axis = (int)pick_below(items[i], (size_t)rank);
        if (!(seen >> axis & 1))
            items[count++] = items[i] < 0 ? axis - rank : axis;
        seen |= 1u << axis;
    }
    axes->count = count;
}

/* Has `cast` configure itself, with these two in place of the node's own tensors. */
static bool add_cast(struct builder *builder, struct value *from, struct value *to,
                     enum overflow overflow)
{
    const struct setting settings[] = {
        {text_of("to"), SETTING_TEXT, .text = text_of(dtype_name(to->tensor.dtype))},
        {text_of("overflow"), SETTING_TEXT, .text = text_of(overflow_names[overflow])},
    };
    struct node node;
    if (!node_init(&node, &cast_op, settings, COUNT_OF(settings), 1, builder->region,
                   &builder->error))
        return false;
    node.inputs[0] = from->tensor;
    node.outputs[0] = to->tensor;
    const struct values inputs = builder->inputs, outputs = builder->outputs;
    builder->inputs = VALUES(from);
    builder->outputs = VALUES(to);
    const bool is_well =
        (builder->on_device ? cast_op.opencl : cast_op.cpu[builder->tier])(builder, &node);
    builder->inputs = inputs;
    builder->outputs = outputs;
    return is_well;
}

static struct value *in_working_type(struct builder *builder, struct value *value)
{
    const acld_dtype dtype = working_type(value);
    return dtype == value->tensor.dtype || tensor_count(&value->tensor) == 0
               ? value
               : builder_temporary(builder, with_dtype(&value->tensor, dtype));
}

struct value *working_input(struct builder *builder, size_t index)
{
    struct value *input = input_of(builder, index), *result = in_working_type(builder, input);
    if (result != input)
        add_cast(builder, input, result, OVERFLOW_SATURATE);
    return result;
}

struct value *working_output(struct builder *builder, size_t index)
{
    return in_working_type(builder, output_of(builder, index));
}

bool deliver(struct builder *builder, struct value *result, size_t index, enum overflow overflow)
{
    struct value *output = output_of(builder, index);
    return result == output ? builder->error.status == ACLD_OK
                            : add_cast(builder, result, output, overflow);
}
