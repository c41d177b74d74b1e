/*
 * What layer_norm, instance_norm and group_norm share: giving groups of lines a mean of 0 and a
 * variance of 1. A rough mean comes first, and the moments are taken about that. So nothing is lost
 * when the mean is large beside the spread, not even what rounding took from the mean itself.
 */
#pragma once

#include "kernels/ops/norm/affine.h"

struct standard {
    struct lines lines;
    size_t members;             /* consecutive lines in a group */
    struct value *scale, *bias; /* f32, repeating over the lines; both or neither */
    float epsilon;
    struct value *means, *factors; /* optional: where to leave these, an f32 for each line */
    const struct finish *finish;   /* optional */
};

bool add_standard(struct builder *builder, const struct standard *standard, struct value *from,
                  struct value *to);

/* For references. */
struct moments {
    double mean, inverse_deviation;
};

struct moments moments_of(const struct tensor *tensor, struct lines lines, size_t first_line,
                          size_t members, double epsilon);

/* For op.example_elements: moves input 0 far from zero in half of the cases. */
void offset_elements(const struct node *node, const struct tensor *inputs);
