#include "kernels/ops/hog/descriptor.h"

#include <math.h>

#include "kernels/ops/hog/root.h"

extern const struct program hog_program;

static const struct parameter parameters[] = {HOG_PARAMETERS(1), {0}};

static bool validate(struct node *node, struct error *error)
{
    if (!hog_validate(node->parameters, 1, error))
        return false;
    const struct hog_layout layout = hog_layout(node->parameters, 0, &node->inputs[0]);
    node->outputs[0] = hog_shape(&layout);
    return true;
}

/* Adds a pixel's votes to a histogram with one bin more than the layout's. */
static void vote(const struct hog *hog, const struct hog_layout *layout, const struct tensor *image,
                 size_t y, size_t x, float weight, float *histogram)
{
    float magnitude, phase;
    hog_gradient_at(&hog->gradient, image, y, x, &magnitude, &phase);
    const float place = phase * layout->bins_per_unit + layout->shift, whole = floorf(place);
    const float upper = magnitude * (place - whole);
    const size_t bin = (size_t)(whole + (float)layout->bins) % layout->bins;
    histogram[bin] += weight * (magnitude - upper);
    histogram[bin + 1] += weight * upper;
}

/* Of the cell at these coordinates among all of the image's. */
static void count_cell(const struct hog *hog, const struct hog_layout *layout,
                       const struct tensor *image, size_t cell_y, size_t cell_x, float *histogram)
{
    const struct hog_axis *down = &layout->y, *across = &layout->x;
    const size_t top = cell_y / down->cells_in_group * down->spacing;
    const size_t left = cell_x / across->cells_in_group * across->spacing;
    cell_y %= down->cells_in_group;
    cell_x %= across->cells_in_group;
    const struct range rows = hog_support(down, cell_y), columns = hog_support(across, cell_x);

    float sums[MAX_BINS + 1] = {0};
    for (size_t x = columns.start; x < columns.end; x++) {
        float column[MAX_BINS + 1] = {0};
        for (size_t y = rows.start; y < rows.end; y++)
            vote(hog, layout, image, top + y, left + x, hog_weight(hog, down, cell_y, y), column);
        const float weight = hog_weight(hog, across, cell_x, x);
        for (size_t bin = 0; bin <= layout->bins; bin++)
            sums[bin] += weight * column[bin];
    }
    sums[0] += sums[layout->bins];
    memcpy(histogram, sums, layout->bins * sizeof(float));
}

/* Divides by the root of the sum of the values or of their squares, plus an epsilon. */
static void normalize(float *values, size_t count, bool squares, float epsilon, float clip)
{
    float sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += squares ? values[i] * values[i] : values[i];
    const float root = inverse_root(sum * inverse_root(sum) + epsilon);
    for (size_t i = 0; i < count; i++)
        values[i] = fminf(values[i] * (root * root), clip);
}

void hog_descriptor_reference(const struct hog *hog, const struct hog_layout *layout,
                              const struct tensor *image, float *descriptor)
{
    const size_t height = layout->y.cells_in_block, width = layout->x.cells_in_block;
    for (size_t i = 0; i < (size_t)layout->y.blocks * layout->x.blocks; i++) {
        float *block = descriptor + i * layout->depth;
        for (size_t y = 0; y < height; y++)
            for (size_t x = 0; x < width; x++)
                count_cell(hog, layout, image, i / layout->x.blocks * layout->y.step + y,
                           i % layout->x.blocks * layout->x.step + x,
                           block + hog_place(hog, y, x, height, width) * layout->bins);
        normalize(block, layout->depth, hog->norm != HOG_L1, 0.1f * (float)layout->depth,
                  hog->norm == HOG_L2HYS ? (float)hog->clip : INFINITY);
        if (hog->norm == HOG_L2HYS)
            normalize(block, layout->depth, true, 0.001f, INFINITY);
    }
}

static void reference(const struct node *node, const struct tensor *inputs,
                      const struct tensor *outputs)
{
    const struct hog_layout layout = hog_layout(node->parameters, 0, &inputs[0]);
    hog_descriptor_reference(node->parameters, &layout, &inputs[0], outputs[0].data);
}

static struct value *weights_of(struct builder *builder, const struct hog *hog,
                                const struct hog_axis *axis)
{
    return builder_constant(builder, SHAPED(ACLD_F32, axis->cells_in_group, axis->group),
                            hog_weights(builder, hog, axis));
}

bool hog_descriptor_add_launches(struct builder *builder, const struct hog *hog,
                                 const struct hog_layout *layout, struct magnitude_phase gradient,
                                 struct value *descriptor)
{
    struct value *shared = builder_constant(builder, SHAPED(ACLD_U8, sizeof *layout),
                                            builder_copy(builder, layout, sizeof *layout));
    struct value *cells = builder_temporary(
        builder, SHAPED(ACLD_F32, layout->y.cells, layout->x.cells, layout->bins));
    const struct launch count = {
        .program = &hog_program,
        .kernel = "count_cells",
        .window = {.x = {0, (size_t)layout->x.cells * layout->bins, 1},
                   .y = {0, layout->y.cells, 1}},
        .arguments = {READS(gradient.magnitude), READS(gradient.phase), WRITES(cells),
                      READS(shared), READS(weights_of(builder, hog, &layout->x)),
                      READS(weights_of(builder, hog, &layout->y)),
                      INTEGER(gradient.phase->tensor.shape[1]), INTEGER(hog->gradient.precise)},
    };
    const struct launch join = {
        .program = &hog_program,
        .kernel = "join_blocks",
        .window = {.x = {0, layout->x.blocks, 1}, .y = {0, layout->y.blocks, 1}},
        .arguments = {READS(cells), WRITES(descriptor), READS(shared),
                      INTEGER(hog->order == ORDER_ROWS), INTEGER(hog->norm), NUMBER(hog->clip)},
    };
    return builder_add_launch(builder, &count) && builder_add_launch(builder, &join);
}

static bool configure_opencl(struct builder *builder, const struct node *node)
{
    const struct hog *hog = node->parameters;
    const struct hog_layout layout = hog_layout(hog, 0, &node->inputs[0]);
    const struct magnitude_phase gradient =
        hog_gradient_temporaries(builder, &hog->gradient, &node->inputs[0]);
    return hog_gradient_add_launch(builder, &hog->gradient, input_of(builder, 0), gradient) &&
           hog_descriptor_add_launches(builder, hog, &layout, gradient, output_of(builder, 0));
}

static void example(struct node *node, size_t height, size_t width)
{
    hog_example(node->parameters, 1, height + width);
    node->inputs[0].shape[0] = height % 24 + 6;
    node->inputs[0].shape[1] = width + 6;
}

const struct op hog_descriptor_op = {
    .name = "hog_descriptor",
    .doc = "Describes an image by histograms of oriented gradients. Each pixel of `hog_gradient` "
           "splits its magnitude between the two bins nearest its phase, in the histogram of its "
           "cell. Cells are joined into blocks, which may overlap, and each block is normalized. "
           "A size is in pixels: one number, or the width and the height.",
    .inputs = {{"image", HOG_IMAGE_DOC, TYPE(U8), FORM_IMAGE}},
    .outputs = {{"descriptor", "f32 [blocks down, blocks across, cells in a block * bins], of "
                               "the blocks that lie wholly in the image"}},
    .parameters = parameters,
    .parameters_size = sizeof(struct hog),
    .validate = validate,
    .reference = reference,
    .cpu = {EVERY_TIER(hog_descriptor_configure)},
    .opencl = configure_opencl,
    .example = example,
};
