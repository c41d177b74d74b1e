/*
 * Both stages of a filter are weighted sums of shifted rows. They run in 16-bit integers when the
 * image is u8 and the result fits, since sums may wrap on the way, and otherwise in floats.
 */
#include "kernels/ops/filter/filter.h"

#include <math.h>

#include "kernels/simd/convert.h"
#include "kernels/simd/stencil.h"

struct term {
    size_t row;
    ptrdiff_t offset; /* in bytes */
    float weight;
    uint16_t whole_weight;
};

struct sum {
    acld_dtype to;
    struct quotient quotient;
    /* A 16-bit sum starts at `start`. Dividing it is the high half of a product, then a shift. */
    uint16_t start, multiplier, shift;
    size_t count;
    struct term *terms;
};

INLINE void locate_terms(const struct row *row, size_t count, const void **sources)
{
    const struct sum *sum = row->state;
    for (size_t i = 0; i < count; i++)
        sources[i] = (const char *)row->in[0][sum->terms[i].row] + sum->terms[i].offset;
}

/* Vector k of the quad that starts at element x. */
INLINE u16v load_whole(acld_dtype from, const void *source, ptrdiff_t x, ptrdiff_t n, int k)
{
    const ptrdiff_t pair = k / 2 * LANES_8;
    if (from == ACLD_U8)
        return load_u8_half((const uint8_t *)source + x + pair, n - pair, k % 2);
    return load_u16((const uint16_t *)source + x + k * LANES_16, n - k * LANES_16);
}

INLINE void store_whole(acld_dtype to, void *out, ptrdiff_t x, ptrdiff_t n, const u16v quad[QUAD])
{
    UNROLLED
    for (int k = 0; k < QUAD; k += 2, x += LANES_8, n -= LANES_8)
        if (to == ACLD_U8)
            store_u8((uint8_t *)out + x, narrow_i16_u8((i16v)quad[k], (i16v)quad[k + 1]), n);
        else
            store_u16_pair((uint16_t *)out + x, quad + k, n);
}

/* The sums started high enough to be unsigned. */
INLINE void store_whole_as_real(float *out, ptrdiff_t n, const u16v quad[QUAD], float start)
{
    UNROLLED
    for (int k = 0; k < 2 * QUAD; k++) {
        const u32v sums = k % 2 ? widen_high_u16(quad[k / 2]) : widen_low_u16(quad[k / 2]);
        store_f32(out + k * LANES_32, to_f32((i32v)sums) - start, n - k * LANES_32);
    }
}

INLINE void sum_whole(const struct row *row, acld_dtype from)
{
    const struct sum sum = *(const struct sum *)row->state;
    const void *sources[MAX_WEIGHTS];
    void *out = row->out[0];
    locate_terms(row, sum.count, sources);
    EACH_VECTOR_OVERLAPPING(x, n, row->count, QUAD * LANES_16, {
        u16v sums[QUAD];
        for (int k = 0; k < QUAD; k++)
            sums[k] = splat_u16(sum.start);
        for (size_t i = 0; i < sum.count; i++)
            for (int k = 0; k < QUAD; k++)
                sums[k] += sum.terms[i].whole_weight * load_whole(from, sources[i], x, n, k);
        if (from == ACLD_U16 && sum.multiplier)
            for (int k = 0; k < QUAD; k++)
                sums[k] = multiply_high_u16(sums[k], splat_u16(sum.multiplier)) >> sum.shift;
        if (from == ACLD_U8 && sum.to == ACLD_F32)
            store_whole_as_real((float *)out + x, n, sums, sum.start);
        else
            store_whole(from == ACLD_U8 ? ACLD_U16 : sum.to, out, x, n, sums);
    });
}

static void whole_from_u8(const struct row *row)
{
    sum_whole(row, ACLD_U8);
}

static void whole_from_u16(const struct row *row)
{
    sum_whole(row, ACLD_U16);
}

/*
 * 1 2 1 or 1 4 6 4 1, down u8 or along the sums of that. The weights are read as variables, since
 * the shifts that a compiler makes of constants take more instructions than multiplying does.
 */
INLINE void sum_binomial(const struct row *row, int size, acld_dtype from)
{
    const struct sum sum = *(const struct sum *)row->state;
    const uint16_t inner = sum.terms[1].whole_weight, centre = sum.terms[size / 2].whole_weight;
    const void *sources[5];
    void *out = row->out[0];
    locate_terms(row, (size_t)size, sources);
    EACH_VECTOR_OVERLAPPING(x, n, row->count, QUAD * LANES_16, {
        u16v sums[QUAD], taps[5];
        UNROLLED
        for (int k = 0; k < QUAD; k++) {
            for (int i = 0; i < size; i++)
                taps[i] = load_whole(from, sources[i], x, n, k);
            sums[k] = taps[0] + taps[size - 1] + centre * taps[size / 2];
            if (size == 5)
                sums[k] += inner * (taps[1] + taps[3]);
            if (from == ACLD_U16)
                sums[k] = (sums[k] + sum.start) >> 2 * (size - 1);
        }
        store_whole(from == ACLD_U8 ? ACLD_U16 : ACLD_U8, out, x, n, sums);
    });
}

static void binomial_3_columns(const struct row *row)
{
    sum_binomial(row, 3, ACLD_U8);
}

static void binomial_3_rows(const struct row *row)
{
    sum_binomial(row, 3, ACLD_U16);
}

static void binomial_5_columns(const struct row *row)
{
    sum_binomial(row, 5, ACLD_U8);
}

static void binomial_5_rows(const struct row *row)
{
    sum_binomial(row, 5, ACLD_U16);
}

INLINE void store_quotients(const struct sum *sum, acld_dtype to, void *out, ptrdiff_t x,
                            ptrdiff_t n, f32v sums[QUAD])
{
    for (int k = 0; k < QUAD; k++) {
        if (to != ACLD_F32)
            sums[k] += (f32v)(((u32v)sums[k] & 0x80000000) | (u32v)splat_f32(sum->quotient.half));
        sums[k] *= sum->quotient.reciprocal;
    }
    store_f32_quad_as(to, out, x, sums, false, n);
}

INLINE void sum_real(const struct row *row, acld_dtype from)
{
    const struct sum sum = *(const struct sum *)row->state;
    const void *sources[MAX_WEIGHTS];
    void *out = row->out[0];
    locate_terms(row, sum.count, sources);
    EACH_VECTOR_OVERLAPPING(x, n, row->count, QUAD * LANES_32, {
        f32v sums[QUAD] = {0}, elements[QUAD];
        for (size_t i = 0; i < sum.count; i++) {
            load_quad_as_f32(from, sources[i], x, elements, n);
            for (int k = 0; k < QUAD; k++)
                sums[k] += sum.terms[i].weight * elements[k];
        }
        if (from != ACLD_F32 || sum.to == ACLD_F32)
            store_quotients(&sum, ACLD_F32, out, x, n, sums);
        else if (sum.to == ACLD_U8)
            store_quotients(&sum, ACLD_U8, out, x, n, sums);
        else if (sum.to == ACLD_U16)
            store_quotients(&sum, ACLD_U16, out, x, n, sums);
        else if (sum.to == ACLD_I16)
            store_quotients(&sum, ACLD_I16, out, x, n, sums);
        else
            store_quotients(&sum, ACLD_I32, out, x, n, sums);
    });
}

static void real_from_u8(const struct row *row)
{
    sum_real(row, ACLD_U8);
}

static void real_from_u16(const struct row *row)
{
    sum_real(row, ACLD_U16);
}

static void real_from_i16(const struct row *row)
{
    sum_real(row, ACLD_I16);
}

static void real_from_f32(const struct row *row)
{
    sum_real(row, ACLD_F32);
}

typedef void row_function(const struct row *row);

static bool add_sum(struct builder *builder, row_function *run, struct sum sum,
                    const struct weights *weights, struct border border, struct value *input,
                    struct value *output)
{
    const size_t count = weights->height * weights->width, margin = weights->width / 2;
    const size_t pixel = image_channels(&input->tensor) * dtype_size(input->tensor.dtype);
    sum.to = output->tensor.dtype;
    sum.terms = BUILDER_NEW(builder, struct term, count);
    for (size_t i = 0; sum.terms && i < count; i++)
        if (weights->items[i] != 0)
            sum.terms[sum.count++] = (struct term){
                .row = i / weights->width,
                .offset = ((ptrdiff_t)(i % weights->width) - (ptrdiff_t)margin) * (ptrdiff_t)pixel,
                .weight = weights->items[i],
                .whole_weight = (uint16_t)(int64_t)weights->items[i],
            };
    const bool is_whole = input->tensor.dtype == ACLD_U8 || run == whole_from_u16;
    const struct stage stage = {
        .run = run,
        .state = builder_copy(builder, &sum, sizeof sum),
        .taps = {{image_plane(input), .above = weights->height / 2, .below = weights->height / 2,
                  .margin = margin, .border = border}},
        .outputs = {image_plane(output)},
        .cost = (is_whole ? 0.015 : 0.03) * (double)(sum.count + 2),
    };
    return builder_add_stage(builder, &stage);
}

/* Whether 16 bits can give the filter's result, and if so how they divide. */
static bool fit_whole(const struct filter *filter, acld_dtype to, struct sum *sum)
{
    const struct bounds bounds = filter_bounds(filter, ACLD_U8);
    if ((to != ACLD_U8 && to != ACLD_I16) || filter->divisor != floor(filter->divisor))
        return false;
    if (filter->divisor == 1)
        return bounds.low >= INT16_MIN && bounds.high <= INT16_MAX;

    const double start = filter->rounding == ROUNDING_NEAREST ? floor(filter->divisor / 2) : 0;
    if (bounds.low < 0 || bounds.high + start >= UINT16_MAX)
        return false;
    for (int shift = 0; shift < 16; shift++) {
        const double one = ldexp(1, 16 + shift), multiplier = ceil(one / filter->divisor);
        const double error = (multiplier * filter->divisor - one) * (bounds.high + start);
        if (multiplier <= UINT16_MAX && error < one) {
            sum->start = (uint16_t)start;
            sum->multiplier = (uint16_t)multiplier;
            sum->shift = (uint16_t)shift;
            return true;
        }
    }
    return false;
}

static bool is_binomial(const struct filter *filter, size_t size)
{
    const struct filter binomial = gaussian_filter(size, 0, ACLD_U8, 0, filter->border);
    return filter->divisor == binomial.divisor && filter->column.height == size &&
           filter->grid.width == size &&
           memcmp(filter->column.items, binomial.column.items, size * sizeof(float)) == 0 &&
           memcmp(filter->grid.items, binomial.grid.items, size * sizeof(float)) == 0;
}

static bool add_whole_stages(struct builder *builder, const struct filter *filter,
                             struct sum finish, struct value *input, struct value *output)
{
    row_function *columns = whole_from_u8, *rows = whole_from_u16;
    if (output->tensor.dtype == ACLD_U8 && is_binomial(filter, 3)) {
        columns = binomial_3_columns;
        rows = binomial_3_rows;
    } else if (output->tensor.dtype == ACLD_U8 && is_binomial(filter, 5)) {
        columns = binomial_5_columns;
        rows = binomial_5_rows;
    }
    struct border border = filter_column_border(filter);
    border.value = (uint16_t)(int64_t)border.value;
    struct value *sums = builder_temporary(builder, with_dtype(&input->tensor, ACLD_U16));
    add_sum(builder, columns, (struct sum){0}, &filter->column, filter->border, input, sums);
    return add_sum(builder, rows, finish, &filter->grid, border, sums, output);
}

bool TIERED(filter_add_stages)(struct builder *builder, const struct filter *filter,
                               struct value *input, struct value *output)
{
    const acld_dtype from = input->tensor.dtype, to = output->tensor.dtype;
    struct sum first = {.quotient = {0, 1}};
    struct sum second = {.quotient = filter_quotient(filter, from, to)};
    if (from == ACLD_U8 && fit_whole(filter, to, &second))
        return add_whole_stages(builder, filter, second, input, output);

    row_function *columns = from == ACLD_U8    ? real_from_u8
                            : from == ACLD_U16 ? real_from_u16
                            : from == ACLD_I16 ? real_from_i16
                                               : real_from_f32;
    const struct bounds bounds = weights_bounds(&filter->column, (struct bounds){0, UINT8_MAX});
    if (from == ACLD_U8 && bounds.high - bounds.low <= UINT16_MAX) {
        columns = whole_from_u8;
        first.start = (uint16_t)-bounds.low;
    }
    struct value *sums = builder_temporary(builder, with_dtype(&input->tensor, ACLD_F32));
    add_sum(builder, columns, first, &filter->column, filter->border, input, sums);
    return add_sum(builder, real_from_f32, second, &filter->grid, filter_column_border(filter),
                   sums, output);
}

bool TIERED(blur_configure)(struct builder *builder, const struct node *node)
{
    const struct filter filter = blur_filter(node);
    return TIERED(filter_add_stages)(builder, &filter, input_of(builder, 0), output_of(builder, 0));
}

bool TIERED(filter2d_configure)(struct builder *builder, const struct node *node)
{
    const struct filter filter = filter2d_filter(node);
    return TIERED(filter_add_stages)(builder, &filter, input_of(builder, 0), output_of(builder, 0));
}
