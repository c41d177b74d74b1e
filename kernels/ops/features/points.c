#include "kernels/ops/features/points.h"

extern const struct program points_program;

enum { POINTS, STRENGTHS, COUNT };

bool points_validate(struct node *node, int64_t capacity, struct error *error)
{
    const size_t channels = image_channels(&node->inputs[0]);
    node->outputs[POINTS] = SHAPED(ACLD_F32, (size_t)capacity, 2);
    node->outputs[STRENGTHS] = SHAPED(ACLD_F32, (size_t)capacity);
    node->outputs[COUNT] = SHAPED(ACLD_U32, 1);
    return channels == 1 || refuse(error, "the image has %zu channels, and must have 1", channels);
}

static void set_point(const struct tensor *outputs, size_t place, size_t x, size_t y,
                      float strength)
{
    float(*points)[2] = outputs[POINTS].data;
    points[place][0] = (float)x;
    points[place][1] = (float)y;
    ((float *)outputs[STRENGTHS].data)[place] = strength;
}

static void write_points(const struct tensor *outputs, const struct entry *entries, size_t count,
                         size_t width, struct range places)
{
    const size_t used = (size_t)clamp((int64_t)count, (int64_t)places.start, (int64_t)places.end);
    for (size_t i = places.start; i < used; i++)
        set_point(outputs, i, entries[i].index % (uint32_t)width,
                  entries[i].index / (uint32_t)width, entries[i].mark);
    for (size_t i = used; i < places.end; i++)
        set_point(outputs, i, 0, 0, 0);
    if (places.start == 0)
        *(uint32_t *)outputs[COUNT].data = (uint32_t)count;
}

void points_reference(const struct tensor *outputs, const struct entry *entries, size_t count,
                      size_t width)
{
    write_points(outputs, entries, count, width, (struct range){0, outputs[POINTS].shape[0]});
}

static void run(const struct call *call, const struct window *window,
                const struct thread_info *thread)
{
    const struct tensor *image = call->state;
    const size_t end = min_size(window->x.end, call->writes[POINTS].shape[0]);
    write_points(call->writes, call->reads[0].data, *(const uint32_t *)call->reads[1].data,
                 image->shape[1], (struct range){window->x.start, end});
}

/* The count is written even where there is no room for a point. */
static struct window window_of(const struct builder *builder)
{
    return (struct window){.x = {0, max_size(output_of(builder, POINTS)->tensor.shape[0], 1), 1}};
}

bool points_add_pass(struct builder *builder, struct compacted list)
{
    const struct pass pass = {
        .run = run,
        .state = &input_of(builder, 0)->tensor,
        .reads = VALUES(list.entries, list.count),
        .writes = builder->outputs,
        .window = window_of(builder),
        .cost = 2,
    };
    return builder_add_pass(builder, &pass);
}

bool points_add_launch(struct builder *builder, struct compacted list)
{
    const struct launch launch = {
        .program = &points_program,
        .kernel = "write_points",
        .window = window_of(builder),
        .arguments = {READS(list.entries), READS(list.count),
                      INTEGER(input_of(builder, 0)->tensor.shape[1]),
                      INTEGER(output_of(builder, POINTS)->tensor.shape[0]),
                      WRITES(output_of(builder, POINTS)), WRITES(output_of(builder, STRENGTHS)),
                      WRITES(output_of(builder, COUNT))},
    };
    return builder_add_launch(builder, &launch);
}
