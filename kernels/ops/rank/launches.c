/* Rank filters on OpenCL. rank.cl says how the kernels fit together. */
#include "kernels/ops/rank/rank.h"

extern const struct program rank_program;

/* Counting pays from this many members on. A work item then makes SLIDE_ROWS pixels. */
enum { FEWEST_TO_SLIDE = 64, SLIDE_ROWS = 32 };

static struct value *add_keys(struct builder *builder, const struct selection *selection,
                              struct value *input)
{
    const struct tensor *image = &input->tensor;
    const struct offset radius = selection->footprint.radius;
    struct tensor shape = with_dtype(image, key_dtype(image->dtype));
    shape.shape[0] += 2 * (size_t)radius.y;
    shape.shape[1] += 2 * (size_t)radius.x;
    struct value *keys = builder_temporary(builder, shape);
    const struct plane plane = image_plane(keys);
    const struct launch launch = {
        .program = &rank_program,
        .kernel = "make_keys",
        .options = launch_type_option(shape.dtype),
        .window = {.x = {0, plane.count, 1}, .y = {0, plane.height, 1}},
        .arguments = {READS(input), WRITES(keys), INTEGER(image->shape[0]),
                      INTEGER(image->shape[1]), INTEGER(plane.channels), INTEGER(radius.y),
                      INTEGER(radius.x), INTEGER(selection->border.mode),
                      INTEGER((uint32_t)selection->border.value),
                      INTEGER(key_flips(image->dtype, false)),
                      INTEGER(key_flips(image->dtype, true))},
    };
    builder_add_launch(builder, &launch);
    return keys;
}

/* The members' distances from the footprint's top left, in the elements of the keys. */
static struct value *table_of(struct builder *builder, struct offsets members, struct offset radius,
                              struct plane keys)
{
    int32_t *table = BUILDER_NEW(builder, int32_t, members.count);
    for (size_t i = 0; table && i < members.count; i++)
        table[i] = (int32_t)((size_t)(members.items[i].y + radius.y) * keys.count +
                             (size_t)(members.items[i].x + radius.x) * keys.channels);
    return builder_constant(builder, SHAPED(ACLD_I32, members.count), table);
}

static bool add_selection(struct builder *builder, const struct footprint *footprint, size_t rank,
                          bool is_extreme, struct value *keys, struct value *output)
{
    const struct plane from = image_plane(keys), to = image_plane(output);
    const struct offset radius = footprint->radius;
    struct value *members = table_of(builder, footprint->members, radius, from);
    struct launch launch = {
        .program = &rank_program,
        .kernel = is_extreme ? "extreme" : "bisect",
        .options = launch_type_option(keys->tensor.dtype),
        .window = {.x = {0, to.count, 1}, .y = {0, to.height, 1}},
        .arguments = {READS(keys), INTEGER(from.count), WRITES(output), INTEGER(to.height),
                      INTEGER(to.count), INTEGER(key_flips(output->tensor.dtype, true)),
                      INTEGER(key_flips(output->tensor.dtype, false)), READS(members),
                      INTEGER(footprint->members.count), INTEGER(rank)},
    };
    if (!is_extreme && footprint->members.count >= FEWEST_TO_SLIDE) {
        const struct offsets top = footprint_front(builder, footprint, (struct offset){.y = -1});
        const struct offsets bottom = footprint_front(builder, footprint, (struct offset){.y = 1});
        struct argument *more = launch.arguments;
        while (more->kind != ARGUMENT_NONE)
            more++;
        more[0] = READS(table_of(builder, top, radius, from));
        more[1] = READS(table_of(builder, bottom, radius, from));
        more[2] = INTEGER(top.count);
        more[3] = INTEGER(SLIDE_ROWS);
        launch.kernel = "slide";
        launch.window.y.step = SLIDE_ROWS;
    }
    return builder_add_launch(builder, &launch);
}

bool rank_configure_opencl(struct builder *builder, const struct node *node)
{
    struct selection selection;
    if (!rank_selection(builder, node, &selection))
        return false;
    struct value *keys = add_keys(builder, &selection, input_of(builder, 0));
    const bool is_extreme = selects_extreme(&selection);
    struct footprint factors[MOST_FACTORS] = {selection.footprint};
    const size_t count = is_extreme ? footprint_factor(builder, &selection.footprint, factors) : 1;
    for (size_t i = 0; i < count; i++) {
        struct tensor shape = keys->tensor;
        shape.shape[0] -= 2 * (size_t)factors[i].radius.y;
        shape.shape[1] -= 2 * (size_t)factors[i].radius.x;
        struct value *next =
            i + 1 < count ? builder_temporary(builder, shape) : output_of(builder, 0);
        add_selection(builder, &factors[i], selection.rank, is_extreme, keys, next);
        keys = next;
    }
    return builder->error.status == ACLD_OK;
}
