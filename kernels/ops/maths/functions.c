/* What each function of the family is called, which parameters it takes and what it means. */
#include <math.h>

#include "kernels/ops/maths/unary.h"

const char *const activation_names[] = {
    "relu",     "bounded_relu", "leaky_relu", "thresholded_relu",
    "sigmoid",  "hard_sigmoid", "tanh",       "softplus",
    "softsign", "elu",          "gelu",       "gelu_tanh",
    "swish",    "hard_swish",   "mish",       "linear",
    "identity", "square",       "abs",        "sqrt",
    NULL,
};

static const struct {
    int count;
    double alpha, beta;
} defaults[UNARY_COUNT] = {
    [UNARY_BOUNDED_RELU] = {2, 6, 0},
    [UNARY_LEAKY_RELU] = {1, 0.01},
    [UNARY_THRESHOLDED_RELU] = {1, 1},
    [UNARY_HARD_SIGMOID] = {2, 0.2, 0.5},
    [UNARY_TANH] = {2, 1, 1},
    [UNARY_ELU] = {2, 1, 1},
    [UNARY_SWISH] = {1, 1},
    [UNARY_LINEAR] = {2, 1, 0},
};

bool activation_complete(struct unary *activation, struct error *error)
{
    const enum unary_function function = activation->function;
    const int count = defaults[function].count;
    if (count < 1 && !isnan(activation->alpha))
        return refuse(error, "%s takes no alpha", activation_names[function]);
    if (count < 2 && !isnan(activation->beta))
        return refuse(error, "%s takes no beta", activation_names[function]);
    if (count >= 1 && isnan(activation->alpha))
        activation->alpha = defaults[function].alpha;
    if (count >= 2 && isnan(activation->beta))
        activation->beta = defaults[function].beta;
    return true;
}

static double bounded(double x, double low, double high)
{
    return isnan(x) ? x : fmin(fmax(x, low), high);
}

static double sigmoid(double x)
{
    return 1 / (1 + exp(-x));
}

static double softplus(double x)
{
    return fmax(x, 0) + log1p(exp(-fabs(x)));
}

/* A gate that is shut stops even an infinity. */
static double gated(double x, double gate)
{
    return gate == 0 ? 0 : x * gate;
}

/* A sum that may cancel is made in f32, as on every backend. */
static double activation_of(enum unary_function function, float alpha, float beta, float x)
{
    switch (function) {
    case UNARY_RELU:
        return bounded(x, 0, INFINITY);
    case UNARY_BOUNDED_RELU:
        return bounded(x, beta, alpha);
    case UNARY_LEAKY_RELU:
        return x < 0 ? alpha * x : x;
    case UNARY_THRESHOLDED_RELU:
        return x <= alpha ? 0 : x;
    case UNARY_SIGMOID:
        return sigmoid(x);
    case UNARY_HARD_SIGMOID:
        return bounded(alpha * x + beta, 0, 1);
    case UNARY_TANH:
        return alpha * tanh((double)beta * x);
    case UNARY_SOFTPLUS:
        return softplus(x);
    case UNARY_SOFTSIGN:
        return isinf(x) ? copysign(1, x) : x / (1.0 + fabsf(x));
    case UNARY_ELU:
        return beta * (x < 0 ? alpha * expm1((double)x) : x);
    case UNARY_GELU:
        return gated(x, erfc(-x * M_SQRT1_2) / 2);
    case UNARY_GELU_TANH:
        return gated(x, (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2);
    case UNARY_SWISH:
        return gated(x, sigmoid(alpha * x));
    case UNARY_HARD_SWISH:
        return gated(x, bounded(x / 6.0 + 0.5, 0, 1));
    case UNARY_MISH:
        return gated(x, tanh(softplus(x)));
    case UNARY_LINEAR:
        return alpha * x + beta;
    case UNARY_SQUARE:
        return x * x;
    case UNARY_ABS:
        return fabsf(x);
    case UNARY_SQRT:
        return sqrtf(x);
    default:
        return x;
    }
}

double unary_of(const struct unary *unary, float x)
{
    const double wide = x;
    switch (unary->function) {
    case UNARY_NEGATE:
        return -x;
    case UNARY_SIGN:
        return x > 0 ? 1 : x < 0 ? -1 : x;
    case UNARY_FLOOR:
        return floor(wide);
    case UNARY_CEIL:
        return ceil(wide);
    case UNARY_ROUND:
        return rint(wide);
    case UNARY_EXP:
        return exp(wide);
    case UNARY_LOG:
        return log(wide);
    case UNARY_RSQRT:
        return 1 / sqrt(wide);
    case UNARY_RECIPROCAL:
        return 1 / wide;
    case UNARY_ERF:
        return erf(wide);
    case UNARY_SIN:
        return sin(wide);
    case UNARY_COS:
        return cos(wide);
    default:
        return activation_of(unary->function, (float)unary->alpha, (float)unary->beta, x);
    }
}

static int64_t saturated(double bound, acld_dtype dtype)
{
    int64_t integer;
    element_set(ACLD_I64, &integer, 0, bounded(bound, dtypes[dtype].lowest, dtypes[dtype].highest));
    return integer;
}

struct integer_bounds unary_bounds(const struct unary *unary, acld_dtype dtype)
{
    if (unary->function != UNARY_BOUNDED_RELU)
        return (struct integer_bounds){-1, 1};
    const double high = floor(unary->max);
    return (struct integer_bounds){saturated(fmin(ceil(unary->min), high), dtype),
                                   saturated(high, dtype)};
}
