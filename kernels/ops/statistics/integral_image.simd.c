/*
 * Each row of sums needs the one above. So that threads can start anywhere, a first pass finds
 * the row above each band of rows. It reads the image, which is far smaller than its sums.
 */
#include "kernels/ops/statistics/integral_image.h"
#include "kernels/simd/prefix.h"

/* A band's column fits 16 bits. A strip of columns is summed at a time, on the stack. */
enum { BAND = 64, STRIP = 1536 };

struct layout {
    size_t height, count; /* of the image, in rows and in elements */
    size_t channels, pad;
    size_t size; /* of a sum */
};

INLINE uint64_t load_sum(const void *sums, size_t i, size_t size)
{
    return size == 8 ? ((const uint64_t *)sums)[i] : ((const uint32_t *)sums)[i];
}

INLINE void store_sum(void *sums, size_t i, size_t size, uint64_t sum)
{
    if (size == 8)
        ((uint64_t *)sums)[i] = sum;
    else
        ((uint32_t *)sums)[i] = (uint32_t)sum;
}

static void sum_columns(uint16_t *columns, const struct tensor *image, size_t top, size_t first,
                        size_t count)
{
    enum { ROWS = 8 };
    memset(columns, 0, count * sizeof *columns);
    for (size_t y = top; y < top + BAND; y += ROWS) {
        const uint8_t *row = (const uint8_t *)tensor_row(image, y) + first;
        const ptrdiff_t pitch = image->strides[0];
        EACH_VECTOR(x, n, count, LANES_16, {
            u16v sums = load_u16(columns + x, n);
            UNROLLED
            for (int k = 0; k < ROWS; k++)
                sums += load_u8_as_u16(row + k * pitch + x, n);
            store_u16(columns + x, sums, n);
        });
    }
}

/* Each top becomes the last row of sums that the band before it would have on its own. */
static void sum_bands(const struct call *call, const struct window *window,
                      const struct thread_info *thread)
{
    const struct layout layout = *(const struct layout *)call->state;
    for (size_t band = window->x.start; band < window->x.end; band++) {
        void *top = tensor_row(&call->writes[0], band);
        uint64_t left[MAX_CHANNELS] = {0};
        if (band == 0)
            memset(top, 0, layout.count * layout.size);
        for (size_t first = 0; band > 0 && first < layout.count; first += STRIP) {
            const size_t count = min_size(STRIP, layout.count - first);
            uint16_t columns[STRIP];
            sum_columns(columns, &call->reads[0], (band - 1) * BAND, first, count);
            for (size_t c = 0; c < layout.channels; c++)
                for (size_t i = c; i < count; i += layout.channels)
                    store_sum(top, first + i, layout.size, left[c] += columns[i]);
        }
    }
}

/* Adds to each top those before it. */
static void stack_bands(const struct call *call, void *const *scratch, int threads)
{
    const struct layout layout = *(const struct layout *)call->state;
    const struct tensor *tops = &call->writes[0];
    for (size_t band = 2; band < tops->shape[0]; band++) {
        void *top = tensor_row(tops, band), *above = tensor_row(tops, band - 1);
        for (size_t i = 0; i < layout.count; i++)
            store_sum(top, i, layout.size,
                      load_sum(top, i, layout.size) + load_sum(above, i, layout.size));
    }
}

INLINE void sum_row_u32(uint32_t *out, const uint32_t *above, const uint8_t *in, size_t count,
                        uint8_t channels)
{
    u32v sums[2] = {0};
    EACH_VECTOR(x, n, count, LANES_16, {
        advance_sums(sums, load_u8_as_u16(in + x, n), channels);
        UNROLLED
        for (ptrdiff_t k = 0; k < 2; k++) {
            const ptrdiff_t at = x + k * LANES_32, left = n - k * LANES_32;
            store_u32(out + at, sums[k] + load_u32(above + at, left), left);
        }
    });
}

INLINE void sum_row(const struct layout *layout, void *out, const void *above, const uint8_t *in,
                    uint8_t channels)
{
    if (layout->size == 4) {
        sum_row_u32(out, above, in, layout->count, channels);
        return;
    }
    uint64_t left[MAX_CHANNELS] = {0};
    for (size_t i = 0; i < layout->count; i += channels)
        for (size_t c = 0; c < channels; c++)
            store_sum(out, i + c, 8, load_sum(above, i + c, 8) + (left[c] += in[i + c]));
}

static void sum_rows(const struct call *call, const struct window *window,
                     const struct thread_info *thread)
{
    const struct layout layout = *(const struct layout *)call->state;
    const size_t margin = layout.pad * layout.channels * layout.size;
    if (layout.pad && window->x.start == 0)
        memset(call->writes[0].data, 0, margin + layout.count * layout.size);

    const void *above = tensor_row(&call->reads[1], window->x.start);
    for (size_t y = window->x.start * BAND; y < min_size(window->x.end * BAND, layout.height);
         y++) {
        char *out =
            (char *)memset(tensor_row(&call->writes[0], y + layout.pad), 0, margin) + margin;
        const uint8_t *in = tensor_row(&call->reads[0], y);
        layout.channels == 1   ? sum_row(&layout, out, above, in, 1)
        : layout.channels == 2 ? sum_row(&layout, out, above, in, 2)
        : layout.channels == 3 ? sum_row(&layout, out, above, in, 3)
                               : sum_row(&layout, out, above, in, 4);
        above = out;
    }
}

bool TIERED(integral_image_configure)(struct builder *builder, const struct node *node)
{
    const struct plane image = image_plane(input_of(builder, 0));
    const acld_dtype dtype = node->outputs[0].dtype;
    const size_t pad = ((const struct integral_image *)node->parameters)->padded;
    const struct layout layout = {image.height, image.count, image.channels, pad,
                                  dtype_size(dtype)};
    const size_t bands = max_size(divide_up(image.height, BAND), 1);
    struct value *tops = builder_temporary(builder, SHAPED(dtype, bands, max_size(image.count, 1)));
    struct pass pass = {
        .run = sum_bands,
        .merge = stack_bands,
        .state = builder_copy(builder, &layout, sizeof layout),
        .reads = builder->inputs,
        .writes = VALUES(tops),
        .window = {.x = {0, bands, 1}},
        .cost = BAND * (5 + 0.05 * (double)image.count),
        .follows_pitch = true,
    };
    builder_add_pass(builder, &pass);
    pass.run = sum_rows;
    pass.merge = NULL;
    pass.reads = VALUES(image.value, tops);
    pass.writes = builder->outputs;
    pass.cost *= (double)layout.size;
    return builder_add_pass(builder, &pass);
}
