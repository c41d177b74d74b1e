#include "kernels/ops/statistics/integral_image.h"

#include <string.h>

extern const struct program integral_image_program;

static const char *const sum_names[] = {"u32", "i64", NULL};

static const struct parameter parameters[] = {
    {PARAMETER(struct integral_image, to, CHOICE,
               "the type of the sums. Past 16.8 megapixels u32 can wrap around, but the four "
               "corners of any box below that size still give its sum"),
     .choices = sum_names},
    {PARAMETER(struct integral_image, padded, BOOLEAN,
               "puts a row and a column of zeros first, so that no box needs a special case")},
    {0},
};

static bool validate(struct node *node, struct error *error)
{
    const struct integral_image *integral = node->parameters;
    node->outputs[0] = with_dtype(&node->inputs[0], integral->to == SUMS_I64 ? ACLD_I64 : ACLD_U32);
    node->outputs[0].shape[0] += integral->padded;
    node->outputs[0].shape[1] += integral->padded;
    return true;
}

/* Sums are copied by their low bytes, so that one loop serves both types. */
static void reference(const struct node *node, const struct tensor *inputs,
                      const struct tensor *outputs)
{
    const size_t pad = ((const struct integral_image *)node->parameters)->padded;
    const size_t channels = image_channels(&inputs[0]), size = dtype_size(outputs[0].dtype);
    const uint8_t *pixel = inputs[0].data;
    memset(outputs[0].data, 0, tensor_bytes(&outputs[0]));
    for (size_t y = pad; y < outputs[0].shape[0]; y++) {
        uint64_t left[MAX_CHANNELS] = {0};
        for (size_t i = pad * channels; i < outputs[0].shape[1] * channels; i++) {
            uint64_t sum = 0;
            if (y > 0)
                memcpy(&sum, (char *)tensor_row(&outputs[0], y - 1) + i * size, size);
            left[i % channels] += *pixel++;
            sum += left[i % channels];
            memcpy((char *)tensor_row(&outputs[0], y) + i * size, &sum, size);
        }
    }
}

static bool configure_opencl(struct builder *builder, const struct node *node)
{
    enum { GROUP = 64, MOST_GROUPS = 1 << 16 };
    const struct integral_image *integral = node->parameters;
    const struct tensor *sums = &node->outputs[0];
    const size_t height = sums->shape[0], width = sums->shape[1], channels = image_channels(sums);
    const char *options = launch_type_option(sums->dtype);
    const struct launch across = {
        .program = &integral_image_program,
        .kernel = "sum_across",
        .options = options,
        .window = {.x = {0, min_size(height * channels, MOST_GROUPS) * GROUP, 1}},
        .local = {GROUP},
        .arguments = {READS(input_of(builder, 0)), WRITES(output_of(builder, 0)), INTEGER(height),
                      INTEGER(width), INTEGER(channels), INTEGER(integral->padded)},
    };
    const struct launch down = {
        .program = &integral_image_program,
        .kernel = "sum_down",
        .options = options,
        .window = {.x = {0, width * channels, 1}},
        .local = {GROUP},
        .arguments = {WRITES(output_of(builder, 0)), INTEGER(height), INTEGER(width * channels)},
    };
    return builder_add_launch(builder, &across) && builder_add_launch(builder, &down);
}

const struct op integral_image_op = {
    .name = "integral_image",
    .doc = "The summed-area table: at each pixel, for each channel, the sum of the rectangle from "
           "the top left corner up to and including that pixel.",
    .inputs = {{"image", "1 to 4 channels", TYPE(U8), FORM_IMAGE}},
    .outputs = {{"sums", "of the image's shape, or if padded one larger in height and width"}},
    .parameters = parameters,
    .parameters_size = sizeof(struct integral_image),
    .validate = validate,
    .reference = reference,
    .cpu = {EVERY_TIER(integral_image_configure)},
    .opencl = configure_opencl,
};
