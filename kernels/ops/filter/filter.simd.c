/*
 * Both stages of a filter are weighted sums of shifted rows, in the narrowest arithmetic that
 * gives the defined result. Whole weights on u8 use 16 bits, which may wrap on the way to a sum
 * that fits. If only the column sums fit, the second stage widens them. All else uses floats.
 */
#include "kernels/ops/filter/filter.h"

#include <math.h>

#include "kernels/simd/convert.h"
#include "kernels/simd/stencil.h"
#include "kernels/simd/sums.h"

/* Where the elements that one weight multiplies lie. */
struct term {
    size_t row;
    ptrdiff_t offset; /* in bytes */
};

struct sum {
    acld_dtype to;
    size_t count;
    /* A term of weight 0 follows the last, so that they can be taken in pairs. */
    struct term *terms;
    float *weights;
    int16_t *whole_weights;

    uint32_t start; /* of an integer sum */
    /* It is divided by the high half of a product, a shift or both; or else as a float is. */
    uint16_t multiplier, shift;
    struct quotient quotient;
};

INLINE void locate_terms(const struct row *row, size_t count, const void **sources)
{
    const struct sum *sum = row->state;
    for (size_t i = 0; i < count; i++)
        sources[i] = (const char *)row->in[0][sum->terms[i].row] + sum->terms[i].offset;
}

/* Half 0 or 1 of the LANES_8 elements from x on. */
INLINE u16v load_narrow(acld_dtype from, const void *source, ptrdiff_t x, ptrdiff_t n, int half)
{
    if (from == ACLD_U8)
        return load_u8_half((const uint8_t *)source + x, n, half);
    return load_u16((const uint16_t *)source + x + half * LANES_16, n - half * LANES_16);
}

INLINE void store_narrow(acld_dtype to, void *out, ptrdiff_t x, ptrdiff_t n, const u16v halves[2])
{
    if (to == ACLD_U8)
        store_u8((uint8_t *)out + x, narrow_i16_u8((i16v)halves[0], (i16v)halves[1]), n);
    else
        store_u16_pair((uint16_t *)out + x, halves, n);
}

INLINE void sum_narrow(const struct row *row, acld_dtype from)
{
    const struct sum sum = *(const struct sum *)row->state;
    const acld_dtype to = from == ACLD_U8 ? ACLD_U16 : sum.to;
    const void *sources[MAX_WEIGHTS];
    void *out = row->out[0];
    locate_terms(row, sum.count, sources);
    EACH_VECTOR_OVERLAPPING(x, n, row->count, 2 * LANES_8, {
        u16v sums[QUAD];
        for (int k = 0; k < QUAD; k++)
            sums[k] = splat_u16((uint16_t)sum.start);
        for (size_t i = 0; i < sum.count; i++)
            for (int k = 0; k < QUAD; k++)
                sums[k] +=
                    (uint16_t)sum.whole_weights[i] *
                    load_narrow(from, sources[i], x + k / 2 * LANES_8, n - k / 2 * LANES_8, k % 2);
        if (from == ACLD_U16 && sum.multiplier)
            for (int k = 0; k < QUAD; k++)
                sums[k] = multiply_high_u16(sums[k], splat_u16(sum.multiplier)) >> sum.shift;
        store_narrow(to, out, x, n, sums);
        store_narrow(to, out, x + LANES_8, n - LANES_8, sums + 2);
    });
}

static void narrow_columns(const struct row *row)
{
    sum_narrow(row, ACLD_U8);
}

static void narrow_grid(const struct row *row)
{
    sum_narrow(row, ACLD_U16);
}

/*
 * 1 2 1 or 1 4 6 4 1, down u8 or along the sums of that. The weights are read as variables, since
 * the shifts that a compiler makes of constants take more instructions than multiplying does.
 */
INLINE void sum_binomial(const struct row *row, int size, acld_dtype from)
{
    const struct sum *sum = row->state;
    const uint16_t start = (uint16_t)sum->start, inner = (uint16_t)sum->whole_weights[1];
    const uint16_t centre = (uint16_t)sum->whole_weights[size / 2];
    const void *sources[5];
    void *out = row->out[0];
    locate_terms(row, (size_t)size, sources);
    EACH_VECTOR_OVERLAPPING(x, n, row->count, 2 * LANES_8, {
        UNROLLED
        for (int part = 0; part < 2 * LANES_8; part += LANES_8) {
            u16v sums[2], taps[5];
            for (int half = 0; half < 2; half++) {
                for (int i = 0; i < size; i++)
                    taps[i] = load_narrow(from, sources[i], x + part, n - part, half);
                sums[half] = taps[0] + taps[size - 1] + centre * taps[size / 2];
                if (size == 5)
                    sums[half] += inner * (taps[1] + taps[3]);
                if (from == ACLD_U16)
                    sums[half] = (sums[half] + start) >> 2 * (size - 1);
            }
            store_narrow(from == ACLD_U8 ? ACLD_U16 : ACLD_U8, out, x + part, n - part, sums);
        }
    });
}

static void binomial_3_columns(const struct row *row)
{
    sum_binomial(row, 3, ACLD_U8);
}

static void binomial_3_grid(const struct row *row)
{
    sum_binomial(row, 3, ACLD_U16);
}

static void binomial_5_columns(const struct row *row)
{
    sum_binomial(row, 5, ACLD_U8);
}

static void binomial_5_grid(const struct row *row)
{
    sum_binomial(row, 5, ACLD_U16);
}

INLINE void store_quotients_as(acld_dtype to, struct quotient quotient, void *out, ptrdiff_t x,
                               ptrdiff_t n, f32v sums[QUAD])
{
    /* An unsigned type makes 0 of a negative sum either way. */
    const uint32_t sign = to == ACLD_U8 || to == ACLD_U16 ? 0 : 0x80000000;
    for (int k = 0; k < QUAD; k++) {
        if (to != ACLD_F32)
            sums[k] += (f32v)(((u32v)sums[k] & sign) | (u32v)splat_f32(quotient.half));
        sums[k] *= quotient.reciprocal;
    }
    store_f32_quad_as(to, out, x, sums, false, n);
}

INLINE void store_quotients(const struct sum *sum, void *out, ptrdiff_t x, ptrdiff_t n,
                            f32v sums[QUAD])
{
    if (sum->to == ACLD_F32)
        store_quotients_as(ACLD_F32, sum->quotient, out, x, n, sums);
    else if (sum->to == ACLD_U8)
        store_quotients_as(ACLD_U8, sum->quotient, out, x, n, sums);
    else if (sum->to == ACLD_U16)
        store_quotients_as(ACLD_U16, sum->quotient, out, x, n, sums);
    else if (sum->to == ACLD_I16)
        store_quotients_as(ACLD_I16, sum->quotient, out, x, n, sums);
    else
        store_quotients_as(ACLD_I32, sum->quotient, out, x, n, sums);
}

INLINE void store_wide(const struct sum *sum, void *out, ptrdiff_t x, ptrdiff_t n,
                       const struct sums sums[2])
{
    if (sum->shift) {
        const u16v halves[2] = {(u16v)narrow_sums(sums[0], sum->shift),
                                (u16v)narrow_sums(sums[1], sum->shift)};
        store_narrow(ACLD_U8, out, x, n, halves);
        return;
    }
    f32v reals[QUAD];
    for (int half = 0; half < 2; half++) {
        u8v pair[2] = {(u8v)sums[half].low, (u8v)sums[half].high};
        order_blocks(pair);
        reals[2 * half] = to_f32((i32v)pair[0]);
        reals[2 * half + 1] = to_f32((i32v)pair[1]);
    }
    store_quotients(sum, out, x, n, reals);
}

static void wide_grid(const struct row *row)
{
    const struct sum sum = *(const struct sum *)row->state;
    const void *sources[MAX_WEIGHTS + 1];
    void *out = row->out[0];
    locate_terms(row, sum.count + 1, sources);
    EACH_VECTOR_OVERLAPPING(x, n, row->count, LANES_8, {
        struct sums sums[2] = {splat_sums((int32_t)sum.start), splat_sums((int32_t)sum.start)};
        for (size_t i = 0; i < sum.count; i += 2) {
            uint32_t both;
            memcpy(&both, &sum.whole_weights[i], sizeof both);
            for (int half = 0; half < 2; half++)
                sums[half] = add_weighted(
                    sums[half], (i16v)load_narrow(ACLD_U16, sources[i], x, n, half),
                    (i16v)load_narrow(ACLD_U16, sources[i + 1], x, n, half), (i16v)splat_u32(both));
        }
        store_wide(&sum, out, x, n, sums);
    });
}

/* Integers are only ever read by the first stage, which gives f32. */
INLINE void sum_real(const struct row *row, acld_dtype from)
{
    const struct sum sum = *(const struct sum *)row->state;
    const void *sources[MAX_WEIGHTS];
    void *out = row->out[0];
    locate_terms(row, sum.count, sources);
    EACH_VECTOR_OVERLAPPING(x, n, row->count, LANES_8, {
        f32v sums[QUAD] = {0}, elements[QUAD];
        for (size_t i = 0; i < sum.count; i++) {
            load_quad_as_f32(from, sources[i], x, elements, n);
            for (int k = 0; k < QUAD; k++)
                sums[k] += sum.weights[i] * elements[k];
        }
        if (from == ACLD_F32)
            store_quotients(&sum, out, x, n, sums);
        else
            store_f32_quad_as(ACLD_F32, out, x, sums, false, n);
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

/* How a filter is to run. */
struct method {
    void (*run_columns)(const struct row *row), (*run_grid)(const struct row *row);
    struct sum columns, grid;
};

/* Finds a multiplier and a shift that divide every sum up to `highest` exactly. */
static bool find_narrow_division(double divisor, double highest, struct sum *sum)
{
    for (int shift = 0; shift < 16; shift++) {
        const double one = ldexp(1, 16 + shift), multiplier = ceil(one / divisor);
        if (multiplier <= UINT16_MAX && (multiplier * divisor - one) * highest < one) {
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
    bool is_same = filter->divisor == binomial.divisor && filter->column.height == size &&
                   filter->grid.width == size;
    for (size_t i = 0; is_same && i < size; i++)
        is_same = filter->column.items[i] == binomial.column.items[i] &&
                  filter->grid.items[i] == binomial.grid.items[i];
    return is_same;
}

/* What rounds an integer sum that is not negative. */
static uint32_t rounding_start(const struct filter *filter)
{
    return filter->rounding == ROUNDING_NEAREST ? (uint32_t)(filter->divisor / 2) : 0;
}

static bool choose_narrow(const struct filter *filter, acld_dtype to, struct method *method)
{
    if ((to != ACLD_U8 && to != ACLD_I16) || filter->divisor != floor(filter->divisor))
        return false;
    *method = (struct method){narrow_columns, narrow_grid, .grid.start = rounding_start(filter)};
    if (to == ACLD_U8 && is_binomial(filter, 3)) {
        method->run_columns = binomial_3_columns;
        method->run_grid = binomial_3_grid;
    } else if (to == ACLD_U8 && is_binomial(filter, 5)) {
        method->run_columns = binomial_5_columns;
        method->run_grid = binomial_5_grid;
    }
    const struct bounds bounds = filter_bounds(filter, ACLD_U8);
    const double highest = bounds.high + method->grid.start;
    if (filter->divisor == 1)
        return bounds.low >= INT16_MIN && highest <= INT16_MAX;
    return bounds.low == 0 && highest <= UINT16_MAX &&
           find_narrow_division(filter->divisor, highest, &method->grid);
}

/* The column sums are moved into the range of i16. The grid's sum starts by undoing that. */
static bool choose_wide(const struct filter *filter, acld_dtype to, struct method *method)
{
    const struct bounds columns = weights_bounds(&filter->column, (struct bounds){0, UINT8_MAX});
    const struct bounds grid = weights_bounds(&filter->grid, (struct bounds){0, 1});
    if (!filter_is_exact(filter, ACLD_U8) || columns.high - columns.low > UINT16_MAX ||
        grid.high - grid.low > INT16_MAX)
        return false;
    const int64_t move = INT16_MIN - (int64_t)columns.low;
    *method = (struct method){
        narrow_columns,
        wide_grid,
        .columns.start = (uint32_t)move,
        .grid.start = (uint32_t)(-move * (int64_t)(grid.low + grid.high)),
    };
    /* From 2^10 on, the quotient of an exact sum fits 16 bits. */
    const int shift = ilogb(filter->divisor);
    if (to == ACLD_U8 && shift > 9 && shift <= 16 && filter->divisor == ldexp(1, shift)) {
        method->grid.start += rounding_start(filter);
        method->grid.shift = (uint16_t)shift;
    }
    return true;
}

static struct method choose_method(const struct filter *filter, acld_dtype from, acld_dtype to)
{
    struct method method;
    if (from != ACLD_U8 ||
        (!choose_narrow(filter, to, &method) && !choose_wide(filter, to, &method)))
        method = (struct method){
            .run_columns = from == ACLD_U8    ? real_from_u8
                           : from == ACLD_U16 ? real_from_u16
                           : from == ACLD_I16 ? real_from_i16
                                              : real_from_f32,
            .run_grid = real_from_f32,
            .columns.quotient = {0, 1},
        };
    method.grid.quotient = filter_quotient(filter, from, to);
    return method;
}

static bool add_sum(struct builder *builder, void (*run)(const struct row *), struct sum sum,
                    const struct weights *weights, struct border border, struct value *input,
                    struct value *output)
{
    const size_t count = weights->height * weights->width, margin = weights->width / 2;
    const ptrdiff_t pixel =
        (ptrdiff_t)(image_channels(&input->tensor) * dtype_size(input->tensor.dtype));
    sum.to = output->tensor.dtype;
    sum.terms = BUILDER_NEW(builder, struct term, count + 1);
    sum.weights = BUILDER_NEW(builder, float, count + 1);
    sum.whole_weights = BUILDER_NEW(builder, int16_t, count + 1);
    if (!sum.terms || !sum.weights || !sum.whole_weights)
        return false;
    for (size_t i = 0; i < count; i++) {
        if (weights->items[i] == 0)
            continue;
        const ptrdiff_t column = (ptrdiff_t)(i % weights->width) - (ptrdiff_t)margin;
        sum.terms[sum.count] = (struct term){i / weights->width, column * pixel};
        sum.weights[sum.count] = weights->items[i];
        sum.whole_weights[sum.count++] = (int16_t)(int64_t)weights->items[i];
    }
    const bool is_real = input->tensor.dtype == ACLD_F32 || sum.to == ACLD_F32;
    const struct stage stage = {
        .run = run,
        .state = builder_copy(builder, &sum, sizeof sum),
        .taps = {{image_plane(input), .above = weights->height / 2, .below = weights->height / 2,
                  .margin = margin, .border = border}},
        .outputs = {image_plane(output)},
        .cost = (is_real ? 0.05 : 0.025) * (double)(sum.count + 1),
    };
    return builder_add_stage(builder, &stage);
}

bool TIERED(filter_add_stages)(struct builder *builder, const struct filter *filter,
                               struct value *input, struct value *output)
{
    const struct method method = choose_method(filter, input->tensor.dtype, output->tensor.dtype);
    const bool is_real = method.run_grid == real_from_f32;
    struct border border = filter_column_border(filter);
    if (!is_real)
        border.value = (uint16_t)((int64_t)border.value + method.columns.start);
    struct value *sums =
        builder_temporary(builder, with_dtype(&input->tensor, is_real ? ACLD_F32 : ACLD_U16));
    return add_sum(builder, method.run_columns, method.columns, &filter->column, filter->border,
                   input, sums) &&
           add_sum(builder, method.run_grid, method.grid, &filter->grid, border, sums, output);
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
