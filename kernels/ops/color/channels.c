/* channel_extract and channel_combine: conversions that copy, from or to plain planes. */
#include "kernels/ops/color/conversion.h"

#define CHANNEL_TYPES                                                                              \
    (TYPE(U8) | TYPE(I8) | TYPE(U16) | TYPE(I16) | TYPE(U32) | TYPE(I32) | TYPE(F16) | TYPE(F32))

struct channels {
    struct conversion conversion;
    int64_t channel;
    enum format format;
    bool planes;
};

static const struct parameter extract_parameters[] = {
    {PARAMETER(struct channels, channel, INTEGER,
               "its index; with a format, in the order R, G, B, A or Y, U, V"),
     .presence = PRESENCE_REQUIRED, .maximum = MAX_CHANNELS - 1},
    {PARAMETER(struct channels, format, CHOICE, "of a u8 input, shaped as for color_convert"),
     .presence = PRESENCE_OPTIONAL, .preset = FORMAT_NONE, .choices = format_names},
    {0},
};

static const struct parameter combine_parameters[] = {
    {PARAMETER(struct channels, format, CHOICE,
               "of a u8 output, shaped as for color_convert, from R, G, B, A or Y, U, V"),
     .presence = PRESENCE_OPTIONAL, .preset = FORMAT_NONE, .choices = format_names},
    {PARAMETER(struct channels, planes, BOOLEAN,
               "gives nv12, nv21, iyuv and yuv444 as separate planes")},
    {0},
};

static bool validate_extract(struct node *node, struct error *error)
{
    struct channels *extract = node->parameters;
    const acld_dtype dtype = node->inputs[0].dtype;
    struct frame frame = frame_of_image(&node->inputs[0]);
    if (extract->format == FORMAT_NONE && node->input_count > 1)
        return refuse(error, "separate planes need the parameter 'format'");
    if (extract->format != FORMAT_NONE && !frame_of_inputs(&frame, extract->format, node, error))
        return false;
    if (extract->channel >= frame.count)
        return refuse(error, "there is no channel %d in an image that has %u",
                      (int)extract->channel, frame.count);

    const struct component *chosen = &frame.components[extract->channel];
    node->outputs[0] = SHAPED(dtype, chosen->height, chosen->width);
    extract->conversion = (struct conversion){
        .from = {1, {*chosen}},
        .to = frame_of_image(&node->outputs[0]),
        .element_size = (uint32_t)dtype_size(dtype),
    };
    return true;
}

/* Sets the outputs and their frame, going by the size of the first input. */
static bool shape_combined(struct node *node, struct error *error)
{
    struct channels *combine = node->parameters;
    const struct tensor *first = &node->inputs[0];
    if (combine->format != FORMAT_NONE)
        return frame_of_outputs(&combine->conversion.to, combine->format, first->shape[0],
                                first->shape[1], combine->planes, node, error);
    node->output_count = 1;
    node->outputs[0] = SHAPED(first->dtype, first->shape[0], first->shape[1], node->input_count);
    combine->conversion.to = frame_of_image(&node->outputs[0]);
    return true;
}

static struct tensor channel_shape(const struct node *node, size_t c)
{
    const struct conversion *conversion = node->parameters;
    const struct component *component = &conversion->to.components[c];
    return SHAPED(node->outputs[0].dtype, component->height, component->width);
}

static bool validate_combine(struct node *node, struct error *error)
{
    struct channels *combine = node->parameters;
    struct conversion *conversion = &combine->conversion;
    if (!shape_combined(node, error))
        return false;
    if (node->input_count != conversion->to.count)
        return refuse(error, "%s takes %u input%s, not %zu", format_names[combine->format],
                      conversion->to.count, conversion->to.count > 1 ? "s" : "", node->input_count);

    conversion->element_size = (uint32_t)dtype_size(node->outputs[0].dtype);
    conversion->from.count = conversion->to.count;
    for (uint32_t c = 0; c < conversion->to.count; c++) {
        const struct tensor *input = &node->inputs[c], wanted = channel_shape(node, c);
        if (input->dtype != wanted.dtype || image_channels(input) > 1 ||
            input->shape[0] != wanted.shape[0] || input->shape[1] != wanted.shape[1])
            return refuse(error, "input %u is %s, and must be %s", c, tensor_phrase(input).string,
                          tensor_phrase(&wanted).string);
        conversion->from.components[c] = frame_of_image(input).components[0];
        conversion->from.components[c].tensor = c;
    }
    return true;
}

/* Chance names a format far more often than not, so the examples drop it for wider types. */
static bool example_has_format(struct node *node)
{
    struct channels *channels = node->parameters;
    if (dtype_size(node->inputs[0].dtype) > 1)
        channels->format = FORMAT_NONE;
    return channels->format != FORMAT_NONE;
}

static void example_extract(struct node *node, size_t height, size_t width)
{
    const struct channels *extract = node->parameters;
    if (example_has_format(node))
        frame_example(extract->format, height, width, node);
    else
        node->input_count = 1;
}

static void example_combine(struct node *node, size_t height, size_t width)
{
    const struct conversion *conversion = node->parameters;
    const size_t multiple = example_has_format(node) ? 2 : 1;
    node->inputs[0] =
        SHAPED(node->inputs[0].dtype, round_up(height, multiple), round_up(width, multiple));
    (void)shape_combined(node, &(struct error){0});
    node->input_count = conversion->to.count;
    for (size_t c = 0; c < node->input_count; c++)
        node->inputs[c] = channel_shape(node, c);
}

const struct op channel_extract_op = {
    .name = "channel_extract",
    .doc = "Takes one channel out of an image. Subsampled U and V keep their own size.",
    .inputs = {{"image", "an image, or the plane Y", CHANNEL_TYPES, FORM_IMAGE},
               {"u", "the plane U, or both U and V for nv12 and nv21", TYPE(U8), FORM_IMAGE,
                .optional = true},
               {"v", "the plane V", TYPE(U8), FORM_IMAGE, .optional = true}},
    .outputs = {{"channel", "[H, W], of the same type"}},
    .parameters = extract_parameters,
    .parameters_size = sizeof(struct channels),
    .validate = validate_extract,
    .example = example_extract,
    CONVERSION_BACKENDS,
};

const struct op channel_combine_op = {
    .name = "channel_combine",
    .doc = "Makes an image out of its channels. Subsampled U and V come in their own size.",
    .inputs = {{"first", "[H, W]: channel 0, R or Y", CHANNEL_TYPES, FORM_IMAGE},
               {"second", "channel 1, G or U", CHANNEL_TYPES, FORM_IMAGE, .optional = true},
               {"third", "channel 2, B or V", CHANNEL_TYPES, FORM_IMAGE, .optional = true},
               {"fourth", "channel 3 or A", CHANNEL_TYPES, FORM_IMAGE, .optional = true}},
    .outputs = {{"image", "[H, W, C] unless a format says otherwise; with planes, the plane Y"},
                {"u", "with planes: U, or both U and V for nv12 and nv21", .optional = true},
                {"v", "with planes: V, for iyuv and yuv444", .optional = true}},
    .parameters = combine_parameters,
    .parameters_size = sizeof(struct channels),
    .validate = validate_combine,
    .example = example_combine,
    CONVERSION_BACKENDS,
};
