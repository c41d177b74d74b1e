#include "kernels/gemm/real.h"

extern const struct program gemm_program;

/* These two are as in gemm.cl. */
struct device_matrix {
    uint32_t dtype, offset, row_stride, column_stride, batch_stride;
    uint32_t picks; /* where they start among the words after the product, or 0 */
};

struct device_product {
    struct device_matrix a, b, addend, output;
    struct patches patches;
    uint32_t batches, rows, columns, depth, taps, tap_stride, has_addend;
    float alpha, beta;
};

enum { GROUP = 64, SMALL_TILE = 32, LARGE_TILE = 64, THIN_ROWS = 2, MOST_GROUPS = 1 << 20 };

static struct device_matrix describe(const struct gemm *gemm, const struct matrix *matrix,
                                     uint32_t *words, size_t *used)
{
    const struct device_matrix description = {
        .dtype = matrix->value ? matrix->value->tensor.dtype : ACLD_F32,
        .offset = (uint32_t)matrix->offset,
        .row_stride = (uint32_t)matrix->row_stride,
        .column_stride = (uint32_t)matrix->column_stride,
        .batch_stride = (uint32_t)matrix->batch_stride,
        .picks = matrix->picks ? (uint32_t)*used : 0,
    };
    if (matrix->picks) {
        memcpy(words + *used, matrix->picks, gemm->batches * sizeof *words);
        *used += gemm->batches;
    }
    return description;
}

/* Plain rows are patches of one tap, in images of one pixel. */
static struct value *describe_product(struct builder *builder, const struct gemm *gemm)
{
    const struct patch_axis unused = {1, 1, 1, 0, 1, 1};
    const size_t lists = (size_t) !!gemm->a.picks + !!gemm->b.picks + !!gemm->addend.picks;
    size_t used = sizeof(struct device_product) / sizeof(uint32_t);
    uint32_t *words = BUILDER_NEW(builder, uint32_t, used + lists * gemm->batches);
    if (!words)
        return NULL;
    struct device_product product = {
        .patches = gemm->patches ? *gemm->patches : (struct patches){{unused, unused, unused}},
        .batches = (uint32_t)gemm->batches,
        .rows = (uint32_t)gemm->rows,
        .columns = (uint32_t)gemm->columns,
        .depth = (uint32_t)gemm->depth,
        .taps = (uint32_t)gemm_taps(gemm),
        .tap_stride = (uint32_t)gemm->tap_stride,
        .has_addend = gemm->addend.value != NULL,
        .alpha = gemm->alpha,
        .beta = gemm->beta,
    };
    product.a = describe(gemm, &gemm->a, words, &used);
    product.b = describe(gemm, &gemm->b, words, &used);
    product.addend = describe(gemm, &gemm->addend, words, &used);
    product.output = describe(gemm, &gemm->output, words, &used);
    memcpy(words, &product, sizeof product);
    return builder_constant(builder, SHAPED(ACLD_U32, used), words);
}

static size_t count_tiles(const struct gemm *gemm, size_t side)
{
    return gemm->batches * divide_up(gemm->rows, side) * divide_up(gemm->columns, side);
}

bool add_product_launch(struct builder *builder, const struct gemm *gemm)
{
    struct value *product = describe_product(builder, gemm);
    if (!product)
        return false;
    const bool is_thin =
        !gemm->patches && min_size(gemm->rows, gemm->columns) <= THIN_ROWS && gemm->depth >= GROUP;
    /* Large tiles load half as much for each product, if there are enough to fill the device. */
    const bool is_large = min_size(gemm->rows, gemm->columns) >= LARGE_TILE &&
                          count_tiles(gemm, LARGE_TILE) * GROUP >= builder->device_width;
    const size_t groups = count_tiles(gemm, is_thin ? 1 : is_large ? LARGE_TILE : SMALL_TILE);
    const struct launch launch = {
        .program = &gemm_program,
        .kernel = is_thin ? "dots" : "tiles",
        .options = is_large ? "-DSIDE=8" : "-DSIDE=4",
        .window = {.x = {0, (is_thin ? min_size(groups, MOST_GROUPS) : groups) * GROUP, 1}},
        .local = {GROUP},
        .arguments = {READS(product), READS(gemm->a.value), READS(gemm->b.value),
                      READS(addend_or_a(gemm)), WRITES(gemm->output.value)},
    };
    return builder_add_launch(builder, &launch);
}
