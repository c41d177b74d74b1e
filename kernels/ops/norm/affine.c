#include "kernels/ops/norm/affine.h"

bool add_affine(struct builder *builder, const struct affine *affine, struct value *from,
                struct value *to)
{
    static affine_function *const tiers[] = {EVERY_TIER(add_affine)};
    if (!builder->on_device)
        return tiers[builder->tier](builder, affine, from, to);
    unsigned given = 0;
    for (int which = 0; which < COEFFICIENTS; which++)
        given |= (unsigned)(affine->coefficients[which] != NULL) << which;
    const struct launch launch = {
        .program = &norm_program,
        .kernel = "affine",
        .window = {.x = {0, tensor_count(&to->tensor), 1}},
        .arguments = {READS(from), READS(coefficient_or(affine, CENTRE, from)),
                      READS(coefficient_or(affine, FACTOR, from)),
                      READS(coefficient_or(affine, SHIFT, from)), WRITES(to),
                      LINES_ARGUMENTS(affine->lines), INTEGER(affine->period), INTEGER(given),
                      INTEGER(affine->exponentiates)},
    };
    return builder_add_launch(builder, &launch);
}
