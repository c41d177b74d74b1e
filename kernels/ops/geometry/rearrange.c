#include "kernels/ops/geometry/rearrange.h"

#include <math.h>
#include <string.h>

/* The place of `index` along the axes from `first` up to `last`, taken together, or -1. */
static ptrdiff_t source_along(const struct placing *placing, const struct tensor *from,
                              const struct tensor *to, int first, int last, size_t index)
{
    ptrdiff_t source = 0, step = 1;
    for (int axis = last - 1; axis >= first; axis--) {
        const ptrdiff_t length = (ptrdiff_t)from->shape[axis];
        const ptrdiff_t i = (ptrdiff_t)(index % to->shape[axis]) - placing->before[axis];
        const ptrdiff_t place = border_index(
            placing->border.mode, placing->is_reversed[axis] ? length - 1 - i : i, length);
        if (place < 0)
            return -1;
        source += place * step;
        step *= length;
        index /= to->shape[axis];
    }
    return source;
}

static void reference(const struct node *node, const struct tensor *inputs,
                      const struct tensor *outputs)
{
    const struct placing *placing = node->parameters;
    const size_t size = dtype_size(outputs->dtype);
    for (size_t i = 0; i < tensor_count(outputs); i++) {
        const ptrdiff_t source = source_along(placing, inputs, outputs, 0, outputs->rank, i);
        if (source < 0)
            element_set(outputs->dtype, outputs->data, i, placing->border.value);
        else
            memcpy((char *)outputs->data + i * size, (char *)inputs->data + (size_t)source * size,
                   size);
    }
}

static const int32_t *tabulate(struct builder *builder, const struct placing *placing,
                               const struct tensor *from, const struct tensor *to, int first,
                               int last)
{
    const size_t count = tensor_extent(to, first, last);
    int32_t *sources = BUILDER_NEW(builder, int32_t, count);
    for (size_t i = 0; sources && i < count; i++)
        sources[i] = (int32_t)source_along(placing, from, to, first, last, i);
    return sources;
}

static struct plane plane_along(struct value *value, int axis)
{
    const struct tensor *tensor = &value->tensor;
    return (struct plane){
        .value = value,
        .height = tensor_extent(tensor, 0, axis),
        .count = tensor_extent(tensor, axis, tensor->rank),
        .channels = tensor_extent(tensor, axis + 1, tensor->rank),
    };
}

/* Columns run along the last axis that changes, and all after it make one pixel. */
struct pick placing_pick(struct builder *builder, const struct placing *placing, struct value *from,
                         struct value *to)
{
    const struct tensor *input = &from->tensor, *output = &to->tensor;
    int axis = output->rank - 1;
    while (axis > 1 && input->shape[axis] == output->shape[axis] && !placing->before[axis] &&
           !placing->is_reversed[axis])
        axis--;
    return (struct pick){
        .from = plane_along(from, axis),
        .to = plane_along(to, axis),
        .rows = tabulate(builder, placing, input, output, 0, axis),
        .columns = tabulate(builder, placing, input, output, axis, axis + 1),
        .has_constant = placing->border.mode == BORDER_CONSTANT,
        .constant = placing->border.value,
    };
}

static bool configure_opencl(struct builder *builder, const struct node *node)
{
    const struct pick pick =
        placing_pick(builder, node->parameters, input_of(builder, 0), output_of(builder, 0));
    return pick_add_opencl(builder, &pick);
}

#define REARRANGES(op)                                                                             \
    .parameters = op##_parameters, .parameters_size = sizeof(struct op),                           \
    .validate = validate_##op, .reference = reference, .cpu = {EVERY_TIER(rearrange_configure)},   \
    .opencl = configure_opencl

struct crop {
    struct placing placing;
    int64_t x, y, width, height;
};

static const struct parameter crop_parameters[] = {
    {PARAMETER(struct crop, x, INTEGER, "the first column"), .maximum = INT32_MAX},
    {PARAMETER(struct crop, y, INTEGER, "the first row"), .maximum = INT32_MAX},
    {PARAMETER(struct crop, width, INTEGER, "of the output"), .presence = PRESENCE_REQUIRED,
     .maximum = INT32_MAX},
    {PARAMETER(struct crop, height, INTEGER, "of the output"), .presence = PRESENCE_REQUIRED,
     .maximum = INT32_MAX},
    {0},
};

static bool validate_crop(struct node *node, struct error *error)
{
    struct crop *crop = node->parameters;
    const int64_t starts[] = {crop->y, crop->x}, lengths[] = {crop->height, crop->width};
    node->outputs[0] = node->inputs[0];
    for (int axis = 0; axis < 2; axis++) {
        const size_t end = (size_t)(starts[axis] + lengths[axis]);
        if (end > node->inputs[0].shape[axis])
            return refuse(error, "%s is %zu, and the image has %zu %s",
                          axis ? "x + width" : "y + height", end, node->inputs[0].shape[axis],
                          axis ? "columns" : "rows");
        node->outputs[0].shape[axis] = (size_t)lengths[axis];
        crop->placing.before[axis] = -starts[axis];
    }
    return true;
}

const struct op crop_op = {
    .name = "crop",
    .doc = "Copies a rectangle that lies within an image.",
    .inputs = {{"image", "of any type", ANY_TYPE, FORM_IMAGE}},
    .outputs = {{"output", "of the same type and channels"}},
    REARRANGES(crop),
};

struct flip {
    struct placing placing;
    enum { FLIP_HORIZONTAL, FLIP_VERTICAL, FLIP_BOTH } direction;
};

static const char *const direction_names[] = {"horizontal", "vertical", "both", NULL};

static const struct parameter flip_parameters[] = {
    {PARAMETER(struct flip, direction, CHOICE,
               "horizontal swaps left and right; both is a half turn"),
     .choices = direction_names},
    {0},
};

static bool validate_flip(struct node *node, struct error *error)
{
    struct flip *flip = node->parameters;
    flip->placing.is_reversed[0] = flip->direction != FLIP_HORIZONTAL;
    flip->placing.is_reversed[1] = flip->direction != FLIP_VERTICAL;
    node->outputs[0] = node->inputs[0];
    return true;
}

const struct op flip_op = {
    .name = "flip",
    .doc = "Mirrors an image.",
    .inputs = {{"image", "of any type", ANY_TYPE, FORM_IMAGE}},
    .outputs = {{"output", "of the same type and shape"}},
    REARRANGES(flip),
};

struct pad {
    struct placing placing;
    struct numbers pads;
};

static const struct parameter pad_parameters[] = {
    {PARAMETER(struct pad, pads, NUMBERS,
               "elements to add before each axis, then after each, as in ONNX; negative removes. "
               "Last axes may be left out, so an image takes top, left, bottom, right, or one "
               "number for all four"),
     .presence = PRESENCE_REQUIRED, .minimum = -INT32_MAX, .maximum = INT32_MAX,
     .most_items = 2 * ACLD_MAX_RANK},
    BORDER_PARAMETERS(struct placing),
    {0},
};

static bool validate_pad(struct node *node, struct error *error)
{
    struct pad *pad = node->parameters;
    const struct tensor *input = &node->inputs[0];
    struct tensor *output = &node->outputs[0];
    const size_t count = pad->pads.count, rank = (size_t)input->rank;
    const size_t axes = count == 1 ? min_size(2, rank) : count / 2;
    if (axes == 0 || axes > rank || (count > 1 && count % 2))
        return refuse(error, "'pads' has %zu values, and takes two for each axis of %s", count,
                      tensor_phrase(input).string);

    *output = *input;
    for (size_t axis = 0; axis < axes; axis++) {
        const double before = pad->pads.items[axis % count];
        const double after = pad->pads.items[(axes + axis) % count];
        const double length = before + (double)input->shape[axis] + after;
        if (before != floor(before) || after != floor(after))
            return refuse(error, "'pads' must be whole numbers");
        if (length < 0)
            return refuse(error, "'pads' removes more than the %zu elements of axis %zu",
                          input->shape[axis], axis);
        if (input->shape[axis] == 0 && length > 0 && pad->placing.border.mode != BORDER_CONSTANT)
            return refuse(error, "axis %zu is empty, so only border=constant can fill it", axis);
        output->shape[axis] = (size_t)length;
        pad->placing.before[axis] = (int64_t)before;
    }
    return true;
}

static void example_pad(struct node *node, size_t height, size_t width)
{
    struct numbers *pads = &((struct pad *)node->parameters)->pads;
    const size_t rank = (size_t)node->inputs[0].rank;
    if (pads->count > 1)
        pads->count = 2 * min_size(pads->count / 2, rank);
    for (size_t i = 0; i < pads->count; i++)
        ((double *)pads->items)[i] = trunc(fmod(pads->items[i], rank > 3 ? 3 : 40));
}

const struct op pad_op = {
    .name = "pad",
    .doc = "Surrounds a tensor with a border.",
    .inputs = {{"input", "of any type, with one axis or more", ANY_TYPE}},
    .outputs = {{"output", "of the same type and rank"}},
    REARRANGES(pad),
    .example = example_pad,
};
