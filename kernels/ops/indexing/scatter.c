#include "kernels/ops/indexing/scatter.h"

#include <math.h>

#include "kernels/ops/shape/coordinates.h"
#include "kernels/ops/shape/strided.h"
#include "kernels/ops/shape/words.h"

extern const struct program indexing_program;

static const char *const reduction_names[] = {"none", "add", "mul", "max", "min", NULL};

static const struct parameter parameters[] = {
    {PARAMETER(struct scatter, reduction, CHOICE,
               "how an update combines with what is there; none replaces it. Integers wrap, and "
               "max and min pass NaN on"),
     .choices = reduction_names},
    {0},
};

static bool validate(struct node *node, struct error *error)
{
    const struct scatter *scatter = node->parameters;
    const struct tensor *data = &node->inputs[0], *indices = &node->inputs[1];
    struct tensor updates;
    if (!check_tuples(data, indices, 0, error) ||
        !shape_of_cells(&updates, data, indices, 0, indices->rank - 1,
                        (int)indices->shape[indices->rank - 1], error))
        return false;
    if (!tensor_same_shape(&updates, &node->inputs[2]))
        return refuse(error, "the updates are %s, and the indices name %s",
                      tensor_phrase(&node->inputs[2]).string, tensor_phrase(&updates).string);
    if (scatter->reduction != SCATTER_NONE && (data->dtype == ACLD_F64 || data->dtype == ACLD_BOOL))
        return refuse(error, "the data is %s, which takes no reduction", dtype_name(data->dtype));
    node->outputs[0] = *data;
    return true;
}

struct lookup scatter_lookup(const struct node *node)
{
    const struct tensor *indices = &node->inputs[1];
    return lookup_along(&node->inputs[0], 0, (int)indices->shape[indices->rank - 1],
                        tensor_extent(indices, 0, indices->rank - 1));
}

static bool has_fault(const struct node *node, const struct tensor *inputs)
{
    const struct lookup lookup = scatter_lookup(node);
    return lookup_has_fault(&lookup, &inputs[1]);
}

static float combine_floats(enum scatter_reduction reduction, float old, float update)
{
    if (reduction == SCATTER_ADD || reduction == SCATTER_MUL)
        return reduction == SCATTER_ADD ? old + update : old * update;
    return isnan(update) || (reduction == SCATTER_MAX ? update > old : update < old) ? update : old;
}

static uint64_t combine_integers(enum scatter_reduction reduction, int64_t old, int64_t update)
{
    if (reduction == SCATTER_ADD)
        return (uint64_t)old + (uint64_t)update;
    if (reduction == SCATTER_MUL)
        return (uint64_t)old * (uint64_t)update;
    return (uint64_t)((reduction == SCATTER_MAX) == (update > old) ? update : old);
}

#define COMBINE_INTEGERS(type)                                                                     \
    for (size_t i = 0; i < count; i++)                                                             \
    ((type *)elements)[i] =                                                                        \
        (type)combine_integers(reduction, ((type *)elements)[i], ((const type *)update)[i])

void scatter_combine(enum scatter_reduction reduction, acld_dtype dtype, void *elements,
                     const void *update, size_t count)
{
    if (reduction == SCATTER_NONE)
        memcpy(elements, update, count * dtype_size(dtype));
    else if (dtype == ACLD_U8)
        COMBINE_INTEGERS(uint8_t);
    else if (dtype == ACLD_I8)
        COMBINE_INTEGERS(int8_t);
    else if (dtype == ACLD_U16)
        COMBINE_INTEGERS(uint16_t);
    else if (dtype == ACLD_I16)
        COMBINE_INTEGERS(int16_t);
    else if (dtype == ACLD_U32)
        COMBINE_INTEGERS(uint32_t);
    else if (dtype == ACLD_I32)
        COMBINE_INTEGERS(int32_t);
    else if (dtype == ACLD_I64)
        COMBINE_INTEGERS(int64_t);
    else
        for (size_t i = 0; i < count; i++)
            element_set(dtype, elements, i,
                        combine_floats(reduction, (float)element_get(dtype, elements, i),
                                       (float)element_get(dtype, update, i)));
}

static void reference(const struct node *node, const struct tensor *inputs,
                      const struct tensor *outputs)
{
    const struct scatter *scatter = node->parameters;
    const struct tensor *indices = &inputs[1];
    const int depth = (int)indices->shape[indices->rank - 1];
    const size_t count = tensor_extent(outputs, depth, outputs->rank);
    memcpy(outputs->data, inputs->data, tensor_bytes(outputs));
    for (size_t i = 0, next = 0; i < tensor_count(&inputs[2]); i += count) {
        int64_t at[ACLD_MAX_RANK] = {0};
        for (int axis = 0; axis < depth; axis++)
            at[axis] = reference_index(indices, next++, outputs->shape[axis]);
        scatter_combine(scatter->reduction, outputs->dtype, element_at(outputs, at),
                        (char *)inputs[2].data + i * dtype_size(outputs->dtype), count);
    }
}

struct chains scatter_begin(struct builder *builder, const struct lookup *lookup)
{
    struct value *data = input_of(builder, 0);
    strided_copy(builder, data, output_of(builder, 0), strided_whole(&data->tensor));
    return (struct chains){
        builder_temporary(builder, SHAPED(ACLD_U32, lookup->tuples)),
        builder_temporary(builder,
                          SHAPED(ACLD_U32, tensor_extent(&data->tensor, 0, lookup->depth))),
        builder_temporary(builder, SHAPED(ACLD_U32, lookup->tuples)),
    };
}

static bool configure_opencl(struct builder *builder, const struct node *node)
{
    const enum scatter_reduction reduction = ((struct scatter *)node->parameters)->reduction;
    const struct lookup lookup = scatter_lookup(node);
    const struct chains chains = scatter_begin(builder, &lookup);
    const struct word word = widest_word(lookup.cell_bytes);
    const acld_dtype dtype = node->inputs[0].dtype;
    const size_t width = lookup.cell_bytes / (reduction ? dtype_size(dtype) : word.bytes);
    struct launch launches[] = {
        {.kernel = "scatter_locate",
         .arguments = {WRITES(chains.cells), WRITES(chains.heads), READS(input_of(builder, 1)),
                       WRITES(builder_fault(builder)), READS(lookup_axes(builder, &lookup)),
                       INTEGER(node->inputs[1].dtype), INTEGER(lookup.depth),
                       INTEGER(lookup.tuples)}},
        {.kernel = "scatter_link",
         .arguments = {WRITES(chains.cells), WRITES(chains.heads), WRITES(chains.links),
                       INTEGER(reduction), INTEGER(lookup.tuples)}},
        {.kernel = reduction ? "scatter_order" : NULL,
         .arguments = {READS(chains.cells), WRITES(chains.heads), WRITES(chains.links),
                       INTEGER(lookup.tuples)}},
        {.kernel = "scatter_apply",
         .arguments = {READS(chains.cells), READS(chains.heads), READS(chains.links),
                       READS(input_of(builder, 2)), WRITES(output_of(builder, 0)),
                       INTEGER(reduction), INTEGER(dtype), INTEGER(width), INTEGER(lookup.tuples)}},
    };
    for (size_t i = 0; i < COUNT_OF(launches); i++) {
        const size_t count = lookup.tuples * (i + 1 == COUNT_OF(launches) ? width : 1);
        launches[i].program = &indexing_program;
        launches[i].options = word.option;
        launches[i].window.x = (struct range){0, count, 1};
        if (launches[i].kernel && !builder_add_launch(builder, &launches[i]))
            return false;
    }
    return true;
}

static void example(struct node *node, size_t height, size_t width)
{
    struct tensor *data = &node->inputs[0], *indices = &node->inputs[1];
    const size_t depth = height % (size_t)(data->rank + 1);
    struct error error;
    example_data(data);
    *indices = width % 5 == 1 ? SHAPED(indices->dtype, depth)
                              : SHAPED(indices->dtype, width, 1 + height % 7, depth);
    (void)shape_of_cells(&node->inputs[2], data, indices, 0, indices->rank - 1, (int)depth, &error);
}

static void example_elements(const struct node *node, const struct tensor *inputs)
{
    const struct lookup lookup = scatter_lookup(node);
    example_indices(&lookup, &inputs[1]);
}

const struct op scatter_op = {
    .name = "scatter",
    .doc = "Copies the data, with the elements or slices that tuples of indices name updated. "
           "Updates to one place take effect in their order. It is ONNX's ScatterND.",
    .inputs = {{"data", "of any shape", ANY_TYPE},
               {"indices", "[..., K], each K indexing the data's first axes", INDEX_TYPES},
               {"updates", "[...], then the data's remaining axes", ANY_TYPE, .same_type = true}},
    .outputs = {{"output", "in the data's type and shape"}},
    .parameters = parameters,
    .parameters_size = sizeof(struct scatter),
    .validate = validate,
    .reference = reference,
    .cpu = {EVERY_TIER(scatter_configure)},
    .opencl = configure_opencl,
    .fault = INDEX_FAULT,
    .has_fault = has_fault,
    .example = example,
    .example_elements = example_elements,
};
