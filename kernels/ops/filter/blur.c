#include "kernels/ops/filter/filter.h"

#include <math.h>

enum { GAUSSIAN, BOX };

struct blur {
    int64_t size;
    double sigma;
    struct border border;
    enum rounding rounding;
};

/* The box has all but the first. */
static const struct parameter parameters[] = {
    {PARAMETER(struct blur, sigma, NUMBER,
               "the standard deviation in pixels, best below size / 6; 0 for binomial weights"),
     .maximum = 1000},
    {PARAMETER(struct blur, size, INTEGER, "the odd side of the square"), .preset = 3, .minimum = 1,
     .maximum = MAX_FILTER_SIZE},
    BORDER_PARAMETERS(struct blur),
    ROUNDING_PARAMETER(struct blur),
    {0},
};

/* Scales the weights to add up to 1. Those too small to matter would only breed slow subnormals. */
static void normalize(double *weights, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    for (size_t i = 0; i < count; i++)
        weights[i] = weights[i] < total * 0x1p-40 ? 0 : weights[i] / total;
}

/* Rounds running totals from both ends, so that the whole weights add up to exactly `total`. */
static void quantize(double *weights, size_t count, double total)
{
    double wanted = 0, given = 0;
    for (size_t i = 0; i < count / 2; i++) {
        wanted += weights[i] * total;
        weights[i] = weights[count - 1 - i] = rint(wanted - given);
        given += weights[i];
    }
    weights[count / 2] = total - 2 * given;
}

struct filter gaussian_filter(size_t size, double sigma, acld_dtype dtype, enum rounding rounding,
                              struct border border)
{
    /* The most that whole weights may add up to, if the column sums of u8 are to fit 16 bits. */
    const double most = 256;
    const size_t radius = size / 2;
    double weights[MAX_FILTER_SIZE], total = ldexp(1, (int)size - 1);
    binomial_weights(weights, size);
    for (size_t i = 0; sigma > 0 && i < size; i++)
        weights[i] = exp(-pow(((double)i - (double)radius) / sigma, 2) / 2);
    if (sigma > 0 || total > most) {
        normalize(weights, size);
        total = 1;
    }
    if (sigma > 0 && dtype == ACLD_U8) {
        quantize(weights, size, most);
        total = most;
    }
    struct filter filter = separable_filter(weights, size, weights, size, border);
    filter.divisor = total * total;
    filter.rounding = rounding;
    return filter;
}

struct filter blur_filter(const struct node *node)
{
    const struct blur *blur = node->parameters;
    const size_t size = (size_t)blur->size;
    if (node->op->variant == GAUSSIAN)
        return gaussian_filter(size, blur->sigma, node->inputs[0].dtype, blur->rounding,
                               blur->border);

    double ones[MAX_FILTER_SIZE];
    for (size_t i = 0; i < COUNT_OF(ones); i++)
        ones[i] = 1;
    struct filter filter = separable_filter(ones, size, ones, size, blur->border);
    filter.divisor = (double)(size * size);
    filter.rounding = blur->rounding;
    return filter;
}

static bool validate(struct node *node, struct error *error)
{
    struct blur *blur = node->parameters;
    border_fit(&blur->border, node->inputs[0].dtype);
    node->outputs[0] = node->inputs[0];
    return filter_check_size(blur->size, error);
}

static void reference(const struct node *node, const struct tensor *inputs,
                      const struct tensor *outputs)
{
    const struct filter filter = blur_filter(node);
    filter_reference(&filter, &inputs[0], &outputs[0]);
}

static bool configure_opencl(struct builder *builder, const struct node *node)
{
    const struct filter filter = blur_filter(node);
    return filter_add_launches(builder, &filter, input_of(builder, 0), output_of(builder, 0));
}

/* Small kernels on u8 have the most code of their own. */
static void example(struct node *node, size_t height, size_t width)
{
    struct blur *blur = node->parameters;
    if ((height + width) % 2) {
        node->inputs[0].dtype = ACLD_U8;
        blur->size = 3 + 2 * (int64_t)(height % 3);
    }
}

#define BLUR_MEMBERS                                                                               \
    .inputs = {{"image", "each channel is filtered apart", FILTER_TYPES, FORM_IMAGE}},             \
    .outputs = {{"blurred", "of the same type and shape"}},                                        \
    .parameters_size = sizeof(struct blur), .validate = validate, .reference = reference,          \
    .cpu = {EVERY_TIER(blur_configure)}, .opencl = configure_opencl, .example = example

const struct op gaussian_blur_op = {
    .name = "gaussian_blur",
    .doc = "Averages a square around each pixel, with binomial weights (1 2 1, 1 4 6 4 1, ...) "
           "along each axis. Given a sigma the weights are Gaussian, in 256ths for u8.",
    .parameters = parameters,
    .variant = GAUSSIAN,
    BLUR_MEMBERS,
};

const struct op box_filter_op = {
    .name = "box_filter",
    .doc = "Averages a square around each pixel, with equal weights.",
    .parameters = parameters + 1,
    .variant = BOX,
    BLUR_MEMBERS,
};
