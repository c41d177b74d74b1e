/*
 * What the operators that work along an axis share. They are put together from a few steps, each of
 * which adds a pass or a launch according to where its values are. So one configure function serves
 * every tier and OpenCL.
 */
#pragma once

#include "kernels/core/builder.h"
#include "kernels/core/network.h"

/* A tensor seen as [outer, length, inner]. A line runs along the middle axis. */
struct lines {
    size_t outer, length, inner;
};

#define LINES_ARGUMENTS(lines)                                                                     \
    INTEGER((lines).outer), INTEGER((lines).length), INTEGER((lines).inner)

static inline struct lines lines_along(const struct tensor *tensor, int64_t axis)
{
    return (struct lines){tensor_extent(tensor, 0, (int)axis), tensor->shape[axis],
                          tensor_extent(tensor, (int)axis + 1, tensor->rank)};
}

static inline size_t line_count(struct lines lines)
{
    return lines.outer * lines.inner;
}

/* The index of the element at `place` on a line. */
static inline size_t line_element(struct lines lines, size_t line, size_t place)
{
    return (line / lines.inner * lines.length + place) * lines.inner + line % lines.inner;
}

#define AXIS_PARAMETER(holder, text, usual)                                                        \
    {                                                                                              \
        PARAMETER(holder, axis, INTEGER, text "; a negative one counts from the end"),             \
            .preset = (usual), .minimum = -ACLD_MAX_RANK, .maximum = ACLD_MAX_RANK - 1             \
    }

/* For parameters that start with an axis: op.validate for an output like the input, and the hook.
 */
bool validate_along_axis(struct node *node, struct error *error);
uint32_t follow_axis(struct node *node);

/* Sets a bit for each axis in a list. */
bool mask_of_axes(struct numbers axes, int rank, unsigned *mask, struct error *error);

/* For op.example: turns an arbitrary list into distinct axes. */
void pick_axes(struct numbers *axes, int rank);

/* In a descriptor, for a file whose function `configure` serves every backend. */
#define CONFIGURE_TIER(tier) configure,
#define CONFIGURED_ANYWHERE .cpu = {TIERS(CONFIGURE_TIER)}, .opencl = configure

/* What a tier supplies for a step. */
typedef void pass_function(const struct call *call, const struct window *window,
                           const struct thread_info *thread);

/* Has another operator do a step. It makes no offer, and its output is not empty. */
bool add_operator(struct builder *builder, const struct op *op, const struct setting *settings,
                  size_t setting_count, struct values inputs, struct value *output);

/* Steps compute in f32, which holds the narrower types exactly, or else in i64. */
static inline acld_dtype working_type(const struct value *value)
{
    const acld_dtype dtype = value->tensor.dtype;
    return dtype == ACLD_I32 || dtype == ACLD_I64 ? ACLD_I64 : ACLD_F32;
}

/* An input in its working type: itself, or a cast of it. One with no elements is left alone. */
struct value *working_input(struct builder *builder, size_t index);

/* Where to put an output in its working type. deliver() then casts it, if that is elsewhere. */
struct value *working_output(struct builder *builder, size_t index);
bool deliver(struct builder *builder, struct value *result, size_t index, enum overflow overflow);

/* Whichever of the two suits the builder. */
static inline bool add_either(struct builder *builder, const struct pass *pass,
                              const struct launch *launch)
{
    return builder->on_device ? builder_add_launch(builder, launch)
                              : builder_add_pass(builder, pass);
}
