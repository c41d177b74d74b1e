#include "kernels/runtime/views.h"

#include <stdlib.h>

/* The exact question is NP-hard. Views of one array take a few steps; others count as meeting. */
enum { MOST_STEPS = 1 << 18 };

/* The sums of step * k, for k from 0 to `most`, over terms sorted by falling step. */
struct sums {
    struct term {
        int64_t step, most;
    } terms[2 * ACLD_MAX_RANK + 1];
    int count;
};

static void add_term(struct sums *sums, int64_t step, int64_t most)
{
    int at = 0;
    while (at < sums->count && sums->terms[at].step > step)
        at++;
    if (at < sums->count && sums->terms[at].step == step) {
        sums->terms[at].most += most;
        return;
    }
    memmove(&sums->terms[at + 1], &sums->terms[at],
            (size_t)(sums->count++ - at) * sizeof(struct term));
    sums->terms[at] = (struct term){step, most};
}

static void add_axes(struct sums *sums, const struct tensor *view)
{
    for (int axis = 0; axis < view->rank; axis++)
        if (view->shape[axis] > 1 && view->strides[axis] != 0)
            add_term(sums, llabs(view->strides[axis]), (int64_t)view->shape[axis] - 1);
}

/* The largest sum of the terms from `first` on. */
static int64_t reach_from(const struct sums *sums, int first)
{
    int64_t reach = 0;
    for (int i = first; i < sums->count; i++)
        reach += sums->terms[i].step * sums->terms[i].most;
    return reach;
}

static bool can_sum_to(const struct sums *sums, int first, int64_t target, int *steps_left)
{
    if (first == sums->count)
        return target == 0;
    const struct term *term = &sums->terms[first];
    const int64_t rest = reach_from(sums, first + 1);
    for (int64_t k = clamp(target / term->step, 0, term->most);
         k >= 0 && target - k * term->step <= rest; k--)
        if (--*steps_left < 0 || can_sum_to(sums, first + 1, target - k * term->step, steps_left))
            return true;
    return false;
}

/* A byte of `a`, counted up from its lowest, is a byte of `b`, counted down from its highest. */
static bool views_meet(const struct tensor *a, int64_t a_offset, const struct tensor *b,
                       int64_t b_offset, int *steps_left)
{
    int64_t a_low, a_high, b_low, b_high;
    tensor_span(a, &a_low, &a_high);
    tensor_span(b, &b_low, &b_high);
    if (a_offset + a_high <= b_offset + b_low || b_offset + b_high <= a_offset + a_low)
        return false;
    struct sums sums = {0};
    add_axes(&sums, a);
    add_axes(&sums, b);
    add_term(&sums, 1, (int64_t)(dtype_size(a->dtype) + dtype_size(b->dtype)) - 2);
    return can_sum_to(&sums, 0, b_offset + b_high - 1 - (a_offset + a_low), steps_left);
}

/* Each axis must step over all that the axes with smaller strides span. */
static bool meets_itself(const struct tensor *view)
{
    struct sums sums = {0};
    add_axes(&sums, view);
    int long_axes = 0;
    for (int axis = 0; axis < view->rank; axis++)
        long_axes += view->shape[axis] > 1;
    for (int i = 0; i < sums.count; i++)
        if (sums.terms[i].step < reach_from(&sums, i + 1) + (int64_t)dtype_size(view->dtype))
            return true;
    return sums.count != long_axes;
}

static bool same_view(const struct tensor *a, const struct tensor *b)
{
    if (dtype_size(a->dtype) != dtype_size(b->dtype) || !tensor_same_shape(a, b))
        return false;
    for (int axis = 0; axis < a->rank; axis++)
        if (a->shape[axis] > 1 && a->strides[axis] != b->strides[axis])
            return false;
    return true;
}

bool views_check(const struct tensor *views, const struct origin *origins, size_t input_count,
                 size_t count, bool in_place, struct error *error)
{
    int steps_left = MOST_STEPS;
    for (size_t i = input_count; i < count; i++) {
        const size_t output = i - input_count;
        if (!origins[i].memory || tensor_count(&views[i]) == 0)
            continue;
        if (meets_itself(&views[i]))
            return refuse(error, "output %zu overlaps itself: its strides are too small", output);
        for (size_t j = 0; j < i; j++) {
            if (origins[j].memory != origins[i].memory || tensor_count(&views[j]) == 0)
                continue;
            const bool is_same =
                origins[i].offset == origins[j].offset && same_view(&views[i], &views[j]);
            if ((is_same && in_place && j < input_count) ||
                !views_meet(&views[i], origins[i].offset, &views[j], origins[j].offset,
                            &steps_left))
                continue;
            if (j >= input_count)
                return refuse(error, "output %zu overlaps output %zu", output, j - input_count);
            return refuse(error, "output %zu overlaps input %zu; %s", output, j,
                          in_place ? "to work in place, give the very same view"
                                   : "only pointwise operators work in place");
        }
    }
    return true;
}
