/* For the operators whose parameters start with a layout, and whose vectors go by channel. */
#pragma once

#include <float.h>

#include "kernels/ops/reduction/lines.h"

#define EPSILON_PARAMETER(holder)                                                                  \
    {                                                                                              \
        PARAMETER(holder, epsilon, NUMBER, "added to the variance"), .preset = 1e-5,               \
                                                                     .maximum = FLT_MAX            \
    }

/* Input 0 as lines along its channels. A vector has one channel first, or all of them last. */
static inline struct lines channel_lines(const struct node *node)
{
    const struct tensor *input = &node->inputs[0];
    if (*(const enum layout *)node->parameters == LAYOUT_NHWC)
        return lines_along(input, input->rank - 1);
    return input->rank > 1 ? lines_along(input, 1) : (struct lines){input->shape[0], 1, 1};
}

static inline bool check_rank(const struct node *node, int least, struct error *error)
{
    return node->inputs[0].rank >= least ||
           refuse(error, "input 0 is %s, and must have rank %d or more",
                  tensor_phrase(&node->inputs[0]).string, least);
}

/* That each input after the first has an element for each channel. */
static inline bool check_channel_vectors(const struct node *node, struct error *error)
{
    const size_t channels = channel_lines(node).length;
    for (size_t i = 1; i < node->input_count; i++)
        if (node->inputs[i].rank != 1 || node->inputs[i].shape[0] != channels)
            return refuse(error, "%s is %s, and must be [%zu]: one for each channel of %s in %s",
                          node->op->inputs[i].name, tensor_phrase(&node->inputs[i]).string,
                          channels, tensor_phrase(&node->inputs[0]).string,
                          layout_names[*(const enum layout *)node->parameters]);
    return true;
}

/* For op.example. */
static inline void fit_channel_vectors(struct node *node)
{
    for (size_t i = 1; node->inputs[0].rank > 0 && i < node->input_count; i++)
        node->inputs[i] = SHAPED(node->inputs[i].dtype, channel_lines(node).length);
}

static inline double real_at(const struct tensor *tensor, size_t index)
{
    return element_get(tensor->dtype, tensor->data, index);
}

static inline enum offer offer_finish(const struct node *node)
{
    return OFFER_FINISH;
}
