#include "kernels/ops/norm/standard.h"

#include <math.h>

#include "kernels/ops/norm/channels.h"
#include "kernels/ops/reduction/fold.h"

/* For each line: its rough mean, and the means of the deviations from that and of their squares. */
enum { ROUGH, LOST, SQUARE, SCALE, BIAS };

static void join_group(const struct call *call, size_t first, size_t end)
{
    const struct standard *standard = call->state;
    const float *rough = call->reads[ROUGH].data, *lost = call->reads[LOST].data;
    const float *square = call->reads[SQUARE].data;
    double mean = 0, variance = 0;
    for (size_t i = first; i < end; i++)
        mean += (double)rough[i] + lost[i];
    mean /= (double)standard->members;
    for (size_t i = first; i < end; i++) {
        const double offset = rough[i] - mean;
        variance += square[i] + offset * (offset + 2 * lost[i]);
    }
    variance = variance < 0 ? 0 : variance / (double)standard->members;

    const float *scale = call->reads[SCALE].data, *bias = call->reads[BIAS].data;
    const double inverse = 1 / sqrt(variance + standard->epsilon);
    size_t channel = standard->scale ? first % tensor_count(&call->reads[SCALE]) : 0;
    for (size_t i = first; i < end; i++, channel++) {
        const double factor = standard->scale ? inverse * scale[channel] : inverse;
        ((float *)call->writes[CENTRE].data)[i] = (float)mean;
        ((float *)call->writes[FACTOR].data)[i] = (float)factor;
        ((float *)call->writes[SHIFT].data)[i] =
            (float)((standard->bias ? bias[channel] : 0) - (mean - (float)mean) * factor);
    }
}

static void join_groups(const struct call *call, const struct window *window,
                        const struct thread_info *thread)
{
    const size_t members = ((const struct standard *)call->state)->members;
    for (size_t group = window->x.start; group < window->x.end; group++)
        join_group(call, group * members, (group + 1) * members);
}

static bool add_coefficients(struct builder *builder, const struct standard *standard,
                             struct value *from, struct value *const coefficients[COEFFICIENTS])
{
    struct fold mean = {FOLD_SUM, standard->lines, NULL, ENDING_MEAN, standard->lines.length};
    struct value *rough = folded(builder, mean, from);
    mean.centre = rough;
    struct value *lost = folded(builder, mean, from);
    mean.kind = FOLD_SQUARE;
    struct value *square = folded(builder, mean, from);

    struct value *scale = standard->scale ? standard->scale : rough;
    struct value *bias = standard->bias ? standard->bias : rough;
    const size_t groups = line_count(standard->lines) / standard->members;
    const struct pass pass = {
        .run = join_groups,
        .state = builder_copy(builder, standard, sizeof *standard),
        .reads = VALUES(rough, lost, square, scale, bias),
        .writes = {coefficients, COEFFICIENTS},
        .window = {.x = {0, groups, 1}},
        .cost = 15 + 3 * (double)standard->members,
    };
    const struct launch launch = {
        .program = &norm_program,
        .kernel = "join_groups",
        .window = pass.window,
        .arguments = {READS(rough), READS(lost), READS(square), READS(scale), READS(bias),
                      WRITES(coefficients[CENTRE]), WRITES(coefficients[FACTOR]),
                      WRITES(coefficients[SHIFT]), INTEGER(groups), INTEGER(standard->members),
                      INTEGER(standard->scale ? tensor_count(&scale->tensor) : 0),
                      NUMBER(standard->epsilon)},
    };
    return add_either(builder, &pass, &launch);
}

bool add_standard(struct builder *builder, const struct standard *standard, struct value *from,
                  struct value *to)
{
    struct affine affine = {
        .lines = standard->lines,
        .coefficients = {[CENTRE] = standard->means, [FACTOR] = standard->factors},
        .period = standard->lines.outer,
        .finish = standard->finish,
    };
    for (int which = 0; which < COEFFICIENTS; which++)
        if (!affine.coefficients[which])
            affine.coefficients[which] =
                builder_temporary(builder, SHAPED(ACLD_F32, line_count(standard->lines)));
    return add_coefficients(builder, standard, from, affine.coefficients) &&
           (standard->lines.length == 0 || add_affine(builder, &affine, from, to));
}

struct moments moments_of(const struct tensor *tensor, struct lines lines, size_t first_line,
                          size_t members, double epsilon)
{
    const size_t count = members * lines.length;
    double sum = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        sum += real_at(tensor, line_element(lines, first_line + i % members, i / members));
    const double mean = sum / (double)count;
    for (size_t i = 0; i < count; i++) {
        const double x =
            real_at(tensor, line_element(lines, first_line + i % members, i / members));
        squares += (x - mean) * (x - mean);
    }
    return (struct moments){mean, 1 / sqrt(squares / (double)count + epsilon)};
}

void offset_elements(const struct node *node, const struct tensor *inputs)
{
    const size_t count = tensor_count(inputs);
    const double offset = count == 0 || sin(1000 * real_at(inputs, 0)) < 0 ? 0
                          : inputs->dtype == ACLD_F32                      ? 3000
                                                                           : 10;
    for (size_t i = 0; i < count; i++)
        element_set(inputs->dtype, inputs->data, i, real_at(inputs, i) + offset);
}
