#include "kernels/ops/geometry/pick.h"

#include "kernels/ops/shape/words.h"

extern const struct program pick_program;

const void *pick_constant_row(struct builder *builder, const struct pick *pick)
{
    const acld_dtype dtype = pick->to.value->tensor.dtype;
    void *row = builder_allocate(builder, pick->to.count, dtype_size(dtype));
    for (size_t i = 0; row && i < pick->to.count; i++)
        element_set(dtype, row, i, pick->constant);
    return row;
}

bool pick_add_opencl(struct builder *builder, const struct pick *pick)
{
    const acld_dtype dtype = pick->to.value->tensor.dtype;
    const size_t size = dtype_size(dtype), height = pick->to.height;
    const size_t width = pick->to.count / pick->to.channels;
    const struct word word = widest_word(pick->to.channels * size);
    const size_t row_words = pick->to.count * size / word.bytes;
    struct value *constant = pick->has_constant
                                 ? builder_constant(builder, SHAPED(dtype, pick->to.count),
                                                    pick_constant_row(builder, pick))
                                 : pick->from.value;
    const struct launch launch = {
        .program = &pick_program,
        .kernel = "pick",
        .options = word.option,
        .window = {.x = {0, height * row_words, 1}},
        .arguments = {READS(pick->from.value), WRITES(pick->to.value), READS(constant),
                      READS(builder_constant(builder, SHAPED(ACLD_I32, height), pick->rows)),
                      READS(builder_constant(builder, SHAPED(ACLD_I32, width), pick->columns)),
                      INTEGER(height), INTEGER(row_words), INTEGER(row_words / width),
                      INTEGER(pick->from.count * size / word.bytes)},
    };
    return builder_add_launch(builder, &launch);
}
