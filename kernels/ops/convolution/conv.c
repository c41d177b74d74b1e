#include "kernels/ops/convolution/conv.h"

#include "kernels/ops/matrix/matrix.h"

struct conv {
    struct sliding_parameters sliding;
    struct numbers kernel_shape;
    int64_t group;
    enum conv_method method;
};

static const char *const method_names[] = {"auto", "direct", "gemm", "winograd", NULL};

static const struct parameter parameters[] = {
    SLIDING_PARAMETERS,
    {AXES_PARAMETER(struct conv, kernel_shape, 1, "if given, it must agree with the weights")},
    {PARAMETER(struct conv, group, INTEGER, "how many separate groups the channels form"),
     .preset = 1, .minimum = 1, .maximum = INT32_MAX},
    {PARAMETER(struct conv, method, CHOICE,
               "the way to compute it, where that way applies: `direct` suits few input channels, "
               "and `winograd` a 3x3 kernel with no stride, dilation or groups, on the CPU"),
     .choices = method_names},
    {0},
};

enum { INPUT, WEIGHTS, BIAS };

static bool check_weights(const struct conv *conv, const struct sliding *sliding,
                          const struct tensor *weights, struct error *error)
{
    const size_t groups = (size_t)conv->group;
    size_t kernel[SPATIAL_AXES];
    if (sliding->channels % groups || weights->shape[0] % groups)
        return refuse(error,
                      "group is %zu, which must divide the %zu input and %zu output channels",
                      groups, sliding->channels, weights->shape[0]);
    if (weights->shape[1] != sliding->channels / groups)
        return refuse(error, "the weights, %s, take %zu channels in each group; the input has %zu",
                      tensor_phrase(weights).string, weights->shape[1], sliding->channels / groups);
    if (!sliding_list(kernel, sliding->rank, conv->kernel_shape, 0, "kernel_shape", error))
        return false;
    for (int axis = 0; conv->kernel_shape.count && axis < sliding->rank; axis++)
        if (kernel[axis] != weights->shape[2 + axis])
            return refuse(error, "kernel_shape does not agree with the weights, %s",
                          tensor_phrase(weights).string);
    return true;
}

static bool validate(struct node *node, struct error *error)
{
    const struct conv *conv = node->parameters;
    const struct tensor *input = &node->inputs[INPUT], *weights = &node->inputs[WEIGHTS];
    struct sliding sliding;
    if (!sliding_check_rank(input, error))
        return false;
    if (weights->rank != input->rank)
        return refuse(error, "the weights are %s; they must have the input's %d axes",
                      tensor_phrase(weights).string, input->rank);
    if (!sliding_resolve(&sliding, &conv->sliding, input, weights->shape + 2, false, error) ||
        !check_weights(conv, &sliding, weights, error))
        return false;
    const struct tensor bias = SHAPED(input->dtype, weights->shape[0]);
    if (node->input_count > BIAS && !tensor_same_shape(&node->inputs[BIAS], &bias))
        return refuse(error, "the bias is %s; it must be %s",
                      tensor_phrase(&node->inputs[BIAS]).string, tensor_phrase(&bias).string);
    node->outputs[0] = sliding_output(&sliding, input->dtype, weights->shape[0]);
    return true;
}

static struct convolution convolution_of(const struct node *node)
{
    const struct conv *conv = node->parameters;
    const struct tensor *weights = &node->inputs[WEIGHTS];
    return (struct convolution){
        .sliding = sliding_of(&conv->sliding, &node->inputs[INPUT], weights->shape + 2, false),
        .groups = (size_t)conv->group,
        .inputs = weights->shape[1],
        .outputs = weights->shape[0] / (size_t)conv->group,
        .method = conv->method,
    };
}

static double window_sum(const struct convolution *conv, const struct tensor *inputs, size_t batch,
                         size_t channel, size_t place)
{
    const struct sliding *sliding = &conv->sliding;
    const size_t taps = sliding_taps(sliding), places = sliding_inputs(sliding);
    double sum = 0;
    for (size_t tap = 0; conv->inputs && tap < taps; tap++) {
        const ptrdiff_t source = sliding_source(sliding, place, tap);
        if (source < 0)
            continue;
        const size_t first = layout_index(sliding->layout, sliding->channels, places, batch,
                                          channel / conv->outputs * conv->inputs, (size_t)source);
        sum +=
            dot_product(&inputs[INPUT], first, sliding->layout == LAYOUT_NCHW ? places : 1,
                        &inputs[WEIGHTS], channel * conv->inputs * taps + tap, taps, conv->inputs);
    }
    return sum;
}

static void reference(const struct node *node, const struct tensor *inputs,
                      const struct tensor *outputs)
{
    const struct convolution conv = convolution_of(node);
    const size_t channels = conv.groups * conv.outputs, places = sliding_outputs(&conv.sliding);
    for (size_t i = 0; i < tensor_count(outputs); i++) {
        const size_t place = i % places, channel = i / places % channels;
        const size_t batch = i / places / channels;
        double sum = window_sum(&conv, inputs, batch, channel, place);
        if (node->input_count > BIAS)
            sum += element_get(inputs[BIAS].dtype, inputs[BIAS].data, channel);
        element_set(outputs->dtype, outputs->data,
                    layout_index(conv.sliding.layout, channels, places, batch, channel, place),
                    sum);
    }
}

static bool configure(struct builder *builder, const struct node *node)
{
    struct convolution conv = convolution_of(node);
    conv.input = input_of(builder, INPUT);
    conv.weights = input_of(builder, WEIGHTS);
    conv.bias = node->input_count > BIAS ? input_of(builder, BIAS) : NULL;
    conv.output = output_of(builder, 0);
    return conv_add_real(builder, &conv);
}

/* The planner asks once the channels are last. */
static enum offer offer(const struct node *node)
{
    return OFFER_WEIGHTS;
}

static void example(struct node *node, size_t height, size_t width)
{
    struct conv *conv = node->parameters;
    struct tensor *input = &node->inputs[INPUT], *weights = &node->inputs[WEIGHTS];
    const uint64_t dice = (height * 521 + width + tensor_count(weights) * 77) * 0x9e3779b97f4a7c15;
    const bool is_depthwise = dice >> 61 == 0, is_deep = (dice >> 56 & 31) == 0;
    const size_t groups = is_depthwise      ? 2 + (dice >> 8) % 40
                          : conv->group % 4 ? 1
                                            : 2 + height % 2;
    const size_t inputs = is_depthwise ? 1
                                       : (dice >> 16) % (is_deep          ? 300
                                                         : dice >> 55 & 1 ? 5
                                                                          : 20);
    const size_t outputs = is_depthwise ? 1 + (width % 4 == 0) : (dice >> 32) % (is_deep ? 12 : 40);
    size_t kernel[SPATIAL_AXES];
    sliding_example(&conv->sliding, input, kernel, groups * inputs, height % (is_deep ? 6 : 14),
                    width % (is_deep ? 6 : 100));
    if (conv->method == CONV_WINOGRAD && dice >> 54 & 1) {
        kernel[0] = kernel[1] = 3;
        conv->sliding.strides.count = conv->sliding.dilations.count = 0;
    }
    conv->group = (int64_t)groups;
    conv->kernel_shape.count = 0;
    *weights = SHAPED(input->dtype, groups * outputs, inputs, kernel[0], kernel[1], kernel[2]);
    weights->rank = input->rank;
    node->inputs[BIAS] = SHAPED(input->dtype, groups * outputs);
}

static void example_elements(const struct node *node, const struct tensor *inputs)
{
    const struct tensor *weights = &inputs[WEIGHTS];
    scale_example_weights(weights, tensor_extent(weights, 1, weights->rank));
}

const struct op conv_op = {
    .name = "conv",
    .doc = "Convolution over one to three spatial axes, as in ONNX: the kernel is not flipped, and "
           "padding is zero. With as many groups as input channels it is depthwise.",
    .inputs = {{"input", "[N, C, ...] or [N, ..., C]", REAL_TYPES},
               {"weights", "[M, C / group, ...] in either layout", REAL_TYPES, .same_type = true},
               {"bias", "[M]", REAL_TYPES, .same_type = true, .optional = true}},
    .outputs = {{"output", "[N, M, ...] or [N, ..., M]"}},
    .parameters = parameters,
    .parameters_size = sizeof(struct conv),
    .tolerance = PRODUCT_TOLERANCE,
    .validate = validate,
    .reference = reference,
    .cpu = {ANY_TIER(configure)},
    .opencl = configure,
    .to_channels_last = switch_layout,
    .needs_channels_last = true,
    .offer = offer,
    .example = example,
    .example_elements = example_elements,
};
