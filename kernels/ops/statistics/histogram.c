#include "kernels/ops/statistics/histogram.h"

extern const struct program histogram_program;

enum { MOST_VALUES = 65536 };

static const struct parameter parameters[] = {
    {PARAMETER(struct histogram, bins, INTEGER, "how many bins share the range"), .preset = 256,
     .minimum = 1, .maximum = MOST_VALUES},
    {PARAMETER(struct histogram, offset, INTEGER, "the lowest value counted"),
     .maximum = MOST_VALUES - 1},
    {PARAMETER(struct histogram, range, INTEGER, "how many values are counted"), .preset = 256,
     .minimum = 1, .maximum = MOST_VALUES},
    {0},
};

static bool validate(struct node *node, struct error *error)
{
    const struct histogram *histogram = node->parameters;
    node->outputs[0] = SHAPED(ACLD_U32, (size_t)histogram->bins);
    return true;
}

static void reference(const struct node *node, const struct tensor *inputs,
                      const struct tensor *outputs)
{
    uint32_t *counts = memset(outputs[0].data, 0, tensor_bytes(&outputs[0]));
    for (size_t i = 0; i < tensor_count(&inputs[0]); i++) {
        const double value = element_get(inputs[0].dtype, inputs[0].data, i);
        const int64_t bin = histogram_bin(node->parameters, (int64_t)value);
        if (bin >= 0)
            counts[bin]++;
    }
}

static bool configure_opencl(struct builder *builder, const struct node *node)
{
    enum { GROUP = 256, LEAST_PER_ITEM = 64 };
    const struct histogram *histogram = node->parameters;
    const size_t count = tensor_count(&node->inputs[0]);
    builder_add_launch(builder,
                       &(struct launch){
                           .program = &histogram_program,
                           .kernel = "clear",
                           .window = {.x = {0, (size_t)histogram->bins, 1}},
                           .arguments = {WRITES(output_of(builder, 0)), INTEGER(histogram->bins)},
                       });
    const size_t items = min_size(divide_up(count, LEAST_PER_ITEM), builder->device_width);
    return builder_add_launch(
        builder, &(struct launch){
                     .program = &histogram_program,
                     .kernel = node->inputs[0].dtype == ACLD_U8 ? "count_u8" : "count_u16",
                     .window = {.x = {0, items, 1}},
                     .local = {GROUP},
                     .arguments = {READS(input_of(builder, 0)), WRITES(output_of(builder, 0)),
                                   INTEGER(count), INTEGER(histogram->bins),
                                   INTEGER(histogram->offset), INTEGER(histogram->range)},
                 });
}

const struct op histogram_op = {
    .name = "histogram",
    .doc = "Counts values into equal bins. A value p counts if offset <= p < offset + range, in "
           "bin (p - offset) * bins / range; others are dropped.",
    .inputs = {{"values", "any shape", TYPE(U8) | TYPE(U16)}},
    .outputs = {{"counts", "u32 [bins]"}},
    .parameters = parameters,
    .parameters_size = sizeof(struct histogram),
    .validate = validate,
    .reference = reference,
    .cpu = {EVERY_TIER(histogram_configure)},
    .opencl = configure_opencl,
};
