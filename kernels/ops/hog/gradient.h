/* The first step of HOG: the magnitude and phase of the central differences at each pixel. */
#pragma once

#include "kernels/core/builder.h"

struct hog_gradient {
    bool is_signed, precise, gamma;
    struct border border;
};

/* clang-format off */
#define HOG_IMAGE_DOC "of several channels, the one with the steepest gradient counts at each pixel"

/* Table rows for a holder that starts with a struct hog_gradient. */
#define HOG_GRADIENT_PARAMETERS                                                                    \
    {.name = "signed", .doc = "whether opposite directions differ", .type = PARAMETER_BOOLEAN,     \
     .offset = offsetof(struct hog_gradient, is_signed)},                                          \
    {PARAMETER(struct hog_gradient, precise, BOOLEAN,                                              \
               "magnitude and phase are f32, and are not rounded to integers")},                   \
    {PARAMETER(struct hog_gradient, gamma, BOOLEAN,                                                \
               "takes the square root of the image first; implies precise")},                      \
    BORDER_PARAMETERS(struct hog_gradient)
/* clang-format on */

/* The arcsine in degrees, up to 45 and within 0.0002: its odd terms, the highest first. */
static const float arcsine_terms[] = {6.2036548f, -0.30709814f, 5.0087035f, 9.4805591f, 57.297594f};

struct magnitude_phase {
    struct value *magnitude, *phase;
};

/* For validate. The rest of this header relies on it. */
void hog_gradient_fit(struct hog_gradient *gradient);

/* What is differentiated in place of an element. */
float hog_level(const struct hog_gradient *gradient, double element);

/* A full turn, in the unit of the phase. */
static inline float hog_turn(const struct hog_gradient *gradient)
{
    return gradient->is_signed && !gradient->precise ? 256 : 360;
}

struct magnitude_phase hog_gradient_temporaries(struct builder *builder,
                                                const struct hog_gradient *gradient,
                                                const struct tensor *image);

typedef bool hog_gradient_function(struct builder *builder, const struct hog_gradient *gradient,
                                   struct value *image, struct magnitude_phase outputs);
hog_gradient_function EVERY_TIER(hog_gradient_add_stages), hog_gradient_add_launch;

/* For references. */
void hog_gradient_at(const struct hog_gradient *gradient, const struct tensor *image, size_t y,
                     size_t x, float *magnitude, float *phase);

DECLARE_TIERS(hog_gradient_configure)
