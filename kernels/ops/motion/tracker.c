#include <math.h>
#include <string.h>

#include "kernels/ops/motion/flow.h"

/* Keeps products of sums in range. min_eigenvalue is in these units, as in ACL and OpenCV. */
#define SUM_SCALE 0x1p-20f

struct point {
    float x, y;
};

float flow_share(const struct flow *flow, size_t level)
{
    float share = 1;
    while (level--)
        share *= flow->pyramid.scale == SCALE_ORB ? ORB_SCALE : 0.5f;
    return share;
}

float flow_least_step(const struct flow *flow)
{
    return (float)(flow->epsilon * flow->epsilon);
}

float flow_least_eigenvalue(const struct flow *flow)
{
    return (float)(flow->min_eigenvalue * (double)(flow->size * flow->size));
}

/* In integers, since a device's division need not be correctly rounded. */
static float reciprocal(float value)
{
    int exponent;
    const int64_t mantissa = (int64_t)(frexpf(value, &exponent) * 0x1p24f);
    const int64_t quotient = ((int64_t)1 << 62) / mantissa;
    return ldexpf((float)quotient, 24 - 62 - exponent);
}

static bool is_in_reach(const struct flow *flow, float centre, size_t length)
{
    const int64_t radius = flow->size / 2;
    if (!(fabsf(centre) < 0x1p30f))
        return false;
    const int64_t pixel = (int64_t)floorf(centre);
    return flow->edges == EDGES_LOSE ? pixel >= radius && pixel + radius + 1 < (int64_t)length
                                     : pixel + radius + 1 >= 0 && pixel - radius < (int64_t)length;
}

static int16_t whole_weight(float share)
{
    return (int16_t)(share * (1 << BILINEAR_BITS) + 0.5f); /* NOLINT: it is not negative */
}

static bool place_square(const struct flow *flow, const struct tensor *image, struct point centre,
                         struct square *square)
{
    if (!is_in_reach(flow, centre.x, image->shape[1]) ||
        !is_in_reach(flow, centre.y, image->shape[0]))
        return false;
    const float x = floorf(centre.x), y = floorf(centre.y);
    const float right = centre.x - x, down = centre.y - y;
    const int16_t a = whole_weight((1 - right) * (1 - down));
    const int16_t b = whole_weight(right * (1 - down)), c = whole_weight((1 - right) * down);
    *square = (struct square){image,
                              (ptrdiff_t)x - flow->size / 2,
                              (ptrdiff_t)y - flow->size / 2,
                              {a, b, c, (int16_t)((1 << BILINEAR_BITS) - a - b - c)}};
    return true;
}

/* Both eigenvalues exceed `least` if the matrix less that on its diagonal is still positive. */
static bool is_trackable(float xx, float xy, float yy, float least)
{
    return xx >= least && yy >= least && (xx - least) * (yy - least) >= xy * xy &&
           xx * yy - xy * xy >= 1e-7f;
}

/* Moves `guess` until its window matches that of `point`. False if it lost the point. */
static bool refine(const struct tracking *tracking, size_t level, struct point point,
                   struct point *guess)
{
    const struct flow *flow = tracking->node->parameters;
    const struct summer *summer = &tracking->summer;
    struct square square;
    int64_t matrix[3], wanted[2], got[2];
    if (!place_square(flow, &tracking->previous[level], point, &square))
        return false;
    summer->take_gradients(summer->memory, flow, &square, matrix);
    const float xx = (float)matrix[0] * SUM_SCALE, xy = (float)matrix[1] * SUM_SCALE;
    const float yy = (float)matrix[2] * SUM_SCALE;
    if (!is_trackable(xx, xy, yy, flow_least_eigenvalue(flow)))
        return false;
    summer->correlate(summer->memory, flow, &square, wanted);

    const float inverse = reciprocal(xx * yy - xy * xy);
    struct point last = {INFINITY, INFINITY};
    for (int64_t i = 0; i < flow->iterations; i++) {
        if (!place_square(flow, &tracking->next[level], *guess, &square))
            return false;
        summer->correlate(summer->memory, flow, &square, got);
        const float x = (float)(got[0] - wanted[0]) * SUM_SCALE;
        const float y = (float)(got[1] - wanted[1]) * SUM_SCALE;
        const struct point step = {(xy * y - yy * x) * inverse, (xy * x - xx * y) * inverse};
        *guess = (struct point){guess->x + step.x, guess->y + step.y};
        if (step.x * step.x + step.y * step.y <= flow_least_step(flow))
            break;
        /* It swings between two places, so the answer lies halfway. */
        if (fabsf(step.x + last.x) < 0.01f && fabsf(step.y + last.y) < 0.01f) {
            *guess = (struct point){guess->x - step.x * 0.5f, guess->y - step.y * 0.5f};
            break;
        }
        last = step;
    }
    return true;
}

static struct point scaled(struct point point, float factor)
{
    return (struct point){point.x * factor, point.y * factor};
}

/* A level that loses the point passes its guess on, so only the last can lose it for good. */
static bool track(const struct tracking *tracking, struct point point, struct point *guess)
{
    const struct flow *flow = tracking->node->parameters;
    size_t level = (size_t)flow->pyramid.levels - 1;
    *guess = scaled(*guess, flow_share(flow, level));
    for (; level > 0; level--) {
        refine(tracking, level, scaled(point, flow_share(flow, level)), guess);
        *guess = scaled(*guess, 1 / flow_share(flow, 1));
    }
    return refine(tracking, 0, point, guess);
}

void track_points(const struct tracking *tracking, size_t start, size_t end)
{
    const size_t given = tracking->node->input_count;
    const struct tensor *points = tracking->lists;
    const struct tensor *guesses = given > FLOW_GUESSES ? points + 2 : points;
    const size_t count = given > FLOW_COUNT ? *(const uint32_t *)points[1].data : end;
    for (size_t i = start; i < end; i++) {
        struct point point, guess = {0, 0};
        bool is_found = false;
        if (i < count) {
            memcpy(&point, tensor_row(points, i), sizeof point);
            memcpy(&guess, tensor_row(guesses, i), sizeof guess);
            is_found = track(tracking, point, &guess);
        }
        memcpy(tensor_row(&tracking->outputs[0], i), &guess, sizeof guess);
        ((uint8_t *)tracking->outputs[1].data)[i] = is_found;
    }
}
