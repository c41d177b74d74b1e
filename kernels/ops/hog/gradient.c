#include "kernels/ops/hog/gradient.h"

#include <math.h>

#include "kernels/ops/hog/root.h"

extern const struct program hog_program;

static const struct parameter parameters[] = {HOG_GRADIENT_PARAMETERS, {0}};

void hog_gradient_fit(struct hog_gradient *gradient)
{
    gradient->precise |= gradient->gamma;
    border_fit(&gradient->border, ACLD_U8);
}

float hog_level(const struct hog_gradient *gradient, double element)
{
    return gradient->gamma ? sqrtf((float)element) : (float)element;
}

static struct tensor magnitude_shape(const struct hog_gradient *gradient,
                                     const struct tensor *image)
{
    return SHAPED(gradient->precise ? ACLD_F32 : ACLD_I16, image->shape[0], image->shape[1]);
}

static struct tensor phase_shape(const struct hog_gradient *gradient, const struct tensor *image)
{
    return SHAPED(gradient->precise ? ACLD_F32 : ACLD_U8, image->shape[0], image->shape[1]);
}

struct magnitude_phase hog_gradient_temporaries(struct builder *builder,
                                                const struct hog_gradient *gradient,
                                                const struct tensor *image)
{
    return (struct magnitude_phase){builder_temporary(builder, magnitude_shape(gradient, image)),
                                    builder_temporary(builder, phase_shape(gradient, image))};
}

static bool validate(struct node *node, struct error *error)
{
    hog_gradient_fit(node->parameters);
    node->outputs[0] = magnitude_shape(node->parameters, &node->inputs[0]);
    node->outputs[1] = phase_shape(node->parameters, &node->inputs[0]);
    return true;
}

/* Of the channel where they are steepest, or of the first such. */
static void differences_at(const struct hog_gradient *gradient, const struct tensor *image,
                           ptrdiff_t y, ptrdiff_t x, float *dx, float *dy)
{
    const struct border border = gradient->border;
    *dx = *dy = 0;
    for (size_t c = 0; c < image_channels(image); c++) {
        const float across = hog_level(gradient, image_get(image, border, y, x + 1, c)) -
                             hog_level(gradient, image_get(image, border, y, x - 1, c));
        const float down = hog_level(gradient, image_get(image, border, y + 1, x, c)) -
                           hog_level(gradient, image_get(image, border, y - 1, x, c));
        if (across * across + down * down > *dx * *dx + *dy * *dy)
            *dx = across, *dy = down;
    }
}

static float arcsine(float sine)
{
    float sum = 0;
    for (size_t i = 0; i < COUNT_OF(arcsine_terms); i++)
        sum = sum * (sine * sine) + arcsine_terms[i];
    return sum * sine;
}

/* As rough_angle() in simd/polar.h. */
static float rough_arctangent(float z, float turn)
{
    return ((0.2447f + 0.0663f * z) * (z * (1 - z)) + (float)M_PI_4 * z) *
           (turn / (float)(2 * M_PI));
}

void hog_gradient_at(const struct hog_gradient *gradient, const struct tensor *image, size_t y,
                     size_t x, float *magnitude, float *phase)
{
    float dx, dy;
    differences_at(gradient, image, (ptrdiff_t)y, (ptrdiff_t)x, &dx, &dy);
    const float square = dx * dx + dy * dy, turn = hog_turn(gradient);
    const float smaller = fminf(fabsf(dx), fabsf(dy)), larger = fmaxf(fabsf(dx), fabsf(dy));
    float angle = gradient->precise ? arcsine(smaller * inverse_root(square))
                                    : rough_arctangent(smaller / fmaxf(larger, 1), turn);
    angle = fabsf(dy) > fabsf(dx) ? turn / 4 - angle : angle;
    angle = dx < 0 ? turn / 2 - angle : angle;
    angle = dy < 0 ? turn - angle : angle;
    angle = dy < 0 && !gradient->is_signed ? angle - turn / 2 : angle;
    *magnitude = gradient->precise ? square * inverse_root(square) : roundf(sqrtf(square));
    *phase = gradient->precise ? angle : (float)((int)(angle + 0.5f) % 256);
}

static void reference(const struct node *node, const struct tensor *inputs,
                      const struct tensor *outputs)
{
    const size_t width = inputs[0].shape[1];
    for (size_t i = 0; i < tensor_count(&outputs[0]); i++) {
        float magnitude, phase;
        hog_gradient_at(node->parameters, &inputs[0], i / width, i % width, &magnitude, &phase);
        element_set(outputs[0].dtype, outputs[0].data, i, magnitude);
        element_set(outputs[1].dtype, outputs[1].data, i, phase);
    }
}

bool hog_gradient_add_launch(struct builder *builder, const struct hog_gradient *gradient,
                             struct value *image, struct magnitude_phase outputs)
{
    enum { LEVELS = 256 };
    float *levels = BUILDER_NEW(builder, float, LEVELS);
    if (!levels)
        return false;
    for (int i = 0; i < LEVELS; i++)
        levels[i] = hog_level(gradient, i);

    const size_t height = image->tensor.shape[0], width = image->tensor.shape[1];
    const float turn = hog_turn(gradient);
    const struct launch launch = {
        .program = &hog_program,
        .kernel = "gradient",
        .window = {.x = {0, width, 1}, .y = {0, height, 1}},
        .arguments = {READS(image),
                      READS(builder_constant(builder, SHAPED(ACLD_F32, LEVELS), levels)),
                      WRITES(outputs.magnitude), WRITES(outputs.phase), INTEGER(height),
                      INTEGER(width), INTEGER(image_channels(&image->tensor)),
                      INTEGER(gradient->border.mode), INTEGER(gradient->border.value),
                      INTEGER(gradient->precise), INTEGER(gradient->is_signed), NUMBER(turn),
                      NUMBER(turn / (float)(2 * M_PI))},
    };
    return builder_add_launch(builder, &launch);
}

static bool configure_opencl(struct builder *builder, const struct node *node)
{
    const struct magnitude_phase outputs = {output_of(builder, 0), output_of(builder, 1)};
    return hog_gradient_add_launch(builder, node->parameters, input_of(builder, 0), outputs);
}

const struct op hog_gradient_op = {
    .name = "hog_gradient",
    .doc = "Differentiates along each axis with -1 0 1, and gives the length and the angle of the "
           "result. Unless they are precise, those are what `magnitude` and `phase` make of the "
           "outputs of `derivative`.",
    .inputs = {{"image", HOG_IMAGE_DOC, TYPE(U8), FORM_IMAGE}},
    .outputs = {{"magnitude", "i16 [H, W], or f32 if precise"},
                {"phase", "u8 [H, W], in degrees up to 180, or in 256ths of a turn if signed; "
                          "f32 degrees if precise"}},
    .parameters = parameters,
    .parameters_size = sizeof(struct hog_gradient),
    .validate = validate,
    .reference = reference,
    .cpu = {EVERY_TIER(hog_gradient_configure)},
    .opencl = configure_opencl,
};
