/*
 * The microkernels for bytes. Zero points stay out of the inner loop, because
 *
 *     sum (a - a_zero) (b - b_zero) = sum a b - b_zero sum a - a_zero sum (b - b_zero)
 *
 * The last term is known once B is packed. The middle one is 0 for symmetric weights, and on the
 * tiers that pack B as words, with b_zero already subtracted. A tap's last unit is filled up with
 * b_zero, so whatever follows the tap in A cancels out.
 */
#include "kernels/gemm/integer.h"

#include "kernels/gemm/dot.simd.h"
#include "kernels/gemm/nest.h"
#include "kernels/gemm/staging.h"

#if defined(SIMD_avx512)
enum { TILE_ROWS = 6, VECTORS = 4, BY_LANE = false };
#elif defined(SIMD_avx2)
enum { TILE_ROWS = 6, VECTORS = 2, BY_LANE = false };
#elif defined(SIMD_neon)
enum { TILE_ROWS = 4, VECTORS = 4, BY_LANE = true };
#else
enum { TILE_ROWS = 3, VECTORS = 2, BY_LANE = false };
#endif

enum { TILE_COLUMNS = VECTORS * LANES_32, ROUND = 4, DEPTHWISE_ROWS = 16 };
enum { PACKS_BYTES = UNIT_DEPTH == UNIT_BYTES };

typedef u32v tile[TILE_ROWS][VECTORS];

/* A panel opens with one of these for each vector of its columns. Sums are unsigned, to wrap. */
struct header {
    u32v start; /* the bias, and the term of a known a_zero */
    f32v multiplier;
    u32v b_sum, b_zero; /* what a_zero and the sums of A's rows are multiplied by */
};

struct product {
    size_t joined_taps; /* B's taps in each tap of the nest's */
    size_t group_channels;
    acld_dtype b_type, output_type;
    int32_t a_shift; /* what staging adds to A's elements */
    int32_t a_zero;  /* shifted likewise; 0 unless it is known */
    bool reads_a_zero, needs_row_sums;
    int16_t output_zero; /* as for u8, which `flip` then turns into i8 if need be */
    uint8_t flip;
};

static double term_at(const struct tensor *term, size_t channel)
{
    return element_get(term->dtype, term->data, tensor_count(term) > 1 ? channel : 0);
}

/* The header for the vector of columns at `x` in the block, before B's own elements count. */
static struct header read_terms(const struct block_to_pack *block, size_t x)
{
    const struct product *product = block->state;
    const size_t first = block->batch * product->group_channels + block->column + x;
    struct header header = {0};
    for (size_t lane = 0; lane < LANES_32 && x + lane < block->columns; lane++) {
        header.start[lane] = (uint32_t)(int32_t)term_at(&block->reads[TERM_BIAS], first + lane);
        header.multiplier[lane] = (float)term_at(&block->reads[TERM_MULTIPLIER], first + lane);
        header.b_zero[lane] = (uint32_t)(int32_t)term_at(&block->reads[TERM_B_ZERO], first + lane);
    }
    return header;
}

/* A vector's worth of B's columns, of which `count` exist. */
struct columns {
    const uint8_t *block;
    size_t first, stride, count;
    int32_t flip; /* the sign bit of a signed element */
};

INLINE struct columns columns_at(const struct block_to_pack *block, size_t x)
{
    const size_t stride = block->gemm->b.column_stride;
    const bool is_signed = ((const struct product *)block->state)->b_type == ACLD_I8;
    return (struct columns){block->from, x * stride, stride,
                            block->columns - min_size(x, block->columns), is_signed ? 128 : 0};
}

/* From the row that starts `row` elements into the block. */
INLINE i32v load_weights(struct columns columns, size_t row)
{
    const size_t first = columns.first + row;
    i32v bytes = {0};
    if (columns.count < LANES_32) {
        i32v some = {0};
        for (size_t lane = 0; lane < columns.count; lane++)
            some[lane] = columns.block[first + lane * columns.stride];
        bytes = some;
    } else if (columns.stride == 1) {
        bytes = (i32v)load_quarter_u8(columns.block + first);
    } else {
        UNROLLED
        for (size_t lane = 0; lane < LANES_32; lane++)
            bytes[lane] = columns.block[first + lane * columns.stride];
    }
    return (bytes ^ columns.flip) - columns.flip;
}

static void pack_vector(const struct block_to_pack *block, size_t x, struct header *kept, u8v *to)
{
    const struct product *product = block->state;
    const size_t row_stride = block->gemm->b.row_stride, tap_stride = block->gemm->tap_stride;
    const size_t depth = block->depth, channels = depth / product->joined_taps;
    const struct columns columns = columns_at(block, x);
    struct header header = read_terms(block, x);
    u32v sum = {0};
    const i32v zero = (i32v)header.b_zero;
    const i32v offset = PACKS_BYTES ? splat_i32(product->b_type == ACLD_U8 ? 128 : 0) : zero;
    for (size_t tap = 0, source = 0, channel = 0; tap < block->taps; tap++)
        for (size_t k = 0; k < depth; k += UNIT_DEPTH, to += VECTORS) {
            i32v elements[UNIT_DEPTH];
            UNROLLED
            for (size_t i = 0; i < UNIT_DEPTH; i++) {
                i32v weights = zero;
                if (k + i < depth) {
                    weights = load_weights(columns, source * tap_stride + channel * row_stride);
                    channel = channel + 1 < channels ? channel + 1 : 0;
                    source += channel == 0;
                }
                sum += (u32v)(weights - zero);
                elements[i] = weights - offset;
            }
            *to = join_units(elements);
        }
    header.b_sum = sum;
    header.start -= sum * (uint32_t)product->a_zero;
    header.b_zero -= (u32v)offset;
    *kept = header;
}

static void pack(const struct block_to_pack *block)
{
    for (size_t x = 0; x < round_up(block->columns, TILE_COLUMNS); x += LANES_32) {
        struct header *headers =
            (void *)((char *)block->to + x / TILE_COLUMNS * block->panel_bytes);
        const size_t vector = x % TILE_COLUMNS / LANES_32;
        pack_vector(block, x, headers + vector, (u8v *)(headers + VECTORS) + vector);
    }
}

/* What the tiles of a strip have in common. */
struct context {
    const struct strip *strip;
    char *output;
    size_t pitch; /* in bytes */
    i16v output_zero;
    u8v flip;
    bool gives_bytes, corrects;
    uint32_t a_zero; /* 0 if the headers have allowed for it */
    uint32_t row_sums[TILE_ROWS];
};

INLINE void start_strip(struct context *context, const struct strip *strip)
{
    const struct product *product = strip->state;
    const struct matrix *output = &strip->gemm->output;
    const size_t size = product->output_type == ACLD_I32 ? sizeof(int32_t) : 1;
    const size_t first = matrix_index(output, strip->batch, strip->row, strip->column);
    *context = (struct context){
        .strip = strip,
        .output = (char *)strip->output + first * size,
        .pitch = output->row_stride * size,
        .output_zero = splat_i16(product->output_zero),
        .flip = splat_u8(product->flip),
        .gives_bytes = size == 1,
        .corrects = product->reads_a_zero || product->needs_row_sums,
    };
    if (product->reads_a_zero)
        context->a_zero = (uint32_t)((int32_t)term_at(strip->reads, 0) + product->a_shift);
}

/* With fewer vectors than a quad, only as many of the first bytes count. */
INLINE u8v requantize(const u32v *sums, int vectors, const struct header *headers, i16v zero,
                      u8v flip)
{
    i32v levels[QUAD];
    UNROLLED
    for (int j = 0; j < QUAD; j++)
        levels[j] = j < vectors
                        ? saturate_f32(ACLD_U8, to_f32((i32v)sums[j]) * headers[j].multiplier, true)
                        : levels[j - vectors];
    return narrow_levels(levels, zero) ^ flip;
}

/* Stores the strip's sums from memory, where each row has `vectors` for the columns from x on. */
static __attribute__((noinline)) void store_slowly(const struct context *context, size_t x,
                                                   const u32v *sums, size_t vectors,
                                                   const struct header *headers)
{
    const size_t count = min_size(vectors * LANES_32, context->strip->columns - x);
    char *to = context->output;
    for (size_t i = 0; i < context->strip->rows; i++, sums += vectors, to += context->pitch) {
        if (context->gives_bytes) {
            const i16v zero = context->output_zero;
            const u8v bytes = vectors == QUAD
                                  ? requantize(sums, QUAD, headers, zero, context->flip)
                                  : requantize(sums, VECTORS, headers, zero, context->flip);
            store_bytes(to + x, bytes, (ptrdiff_t)count);
            continue;
        }
        for (size_t j = 0; j < count; j += LANES_32)
            store_u32((uint32_t *)to + x + j, sums[j / LANES_32], (ptrdiff_t)(count - j));
    }
}

/* `count` units, from byte k of each row on. */
INLINE void take_units(tile sums, int rows, int vectors, const uint8_t *const *a, size_t k,
                       const u8v *b, int count)
{
    const bool by_lane = BY_LANE && count == ROUND;
    u8v factors[TILE_ROWS];
    UNROLLED
    for (int unit = 0; unit < count; unit++) {
        UNROLLED
        for (int i = 0; i < rows; i++) {
            uint32_t bits;
            memcpy(&bits, a[i] + k + unit * UNIT_BYTES, sizeof bits);
            if (!by_lane)
                factors[i] = (u8v)splat_u32(bits);
            else if (unit == 0)
                factors[i] = load_u8(a[i] + k, LANES_8);
            UNROLLED
            for (int j = 0; j < vectors; j++)
                sums[i][j] = dot_add(sums[i][j], factors[i], unit, b[unit * VECTORS + j]);
        }
        /* Else GCC starts a whole round's loads at once, and spills sums to make room. */
        if (by_lane)
            __asm__ volatile("" ::: "memory");
    }
}

INLINE void accumulate(tile sums, int rows, int vectors, const struct strip *strip, const u8v *b,
                       const char *ahead)
{
    const size_t bytes = divide_up(strip->depth, UNIT_DEPTH) * UNIT_BYTES;
    const size_t rounded = bytes - bytes % (ROUND * UNIT_BYTES);
    /* Prefetching the panels that are in use would only add to the traffic. */
    const size_t ahead_step = strip->ahead == strip->panels ? 0 : VECTORS * VECTOR_BYTES;
    const void *const *taps = strip->a, *const *end = taps + strip->taps * TILE_ROWS;
    do {
        const uint8_t *a[TILE_ROWS];
        UNROLLED
        for (int i = 0; i < rows; i++)
            a[i] = taps[i];
        size_t k = 0;
        for (; k < rounded; k += ROUND * UNIT_BYTES, b += ROUND * VECTORS) {
            UNROLLED
            for (int line = 0; line < VECTORS * VECTOR_BYTES; line += CACHE_LINE)
                __builtin_prefetch(ahead + line, 0, 2);
            ahead += ahead_step;
            take_units(sums, rows, vectors, a, k, b, ROUND);
        }
        _Pragma("GCC unroll 1") for (; k < bytes; k += UNIT_BYTES, b += VECTORS)
            take_units(sums, rows, vectors, a, k, b, 1);
        taps += TILE_ROWS;
    } while (taps < end);
}

INLINE void start_tile(tile sums, int rows, int vectors, const struct context *context,
                       const struct header *headers)
{
    UNROLLED
    for (int n = 0; n < rows * vectors; n++)
        sums[n / vectors][n % vectors] = headers[n % vectors].start;
    if (!context->corrects)
        return;
    UNROLLED
    for (int n = 0; n < rows * vectors; n++) {
        const struct header *header = &headers[n % vectors];
        sums[n / vectors][n % vectors] -= header->b_sum * context->a_zero;
        if (PACKS_BYTES)
            sums[n / vectors][n % vectors] -= header->b_zero * context->row_sums[n / vectors];
    }
}

/* The tiles that start from column x up to `end`. */
INLINE void multiply_tiles(const struct context *context, size_t x, size_t end, int rows,
                           int vectors)
{
    const struct strip *strip = context->strip;
    const size_t width = (size_t)vectors * LANES_32;
    for (; x < end; x += TILE_COLUMNS) {
        const size_t start = x / TILE_COLUMNS * strip->panel_bytes;
        const struct header *headers = (const void *)((const char *)strip->panels + start);
        tile sums;
        start_tile(sums, rows, vectors, context, headers);
        accumulate(sums, rows, vectors, strip, (const u8v *)(headers + VECTORS),
                   (const char *)strip->ahead + start / ROUND);
        if (context->gives_bytes && strip->rows == (size_t)rows && x + width <= strip->columns) {
            const size_t pitch = context->pitch;
            char *to = context->output + x;
            UNROLLED
            for (int i = 0; i < rows; i++, to += pitch) {
                const u8v bytes =
                    requantize(sums[i], vectors, headers, context->output_zero, context->flip);
                memcpy(to, &bytes, width);
            }
        } else {
            tile spilled;
            UNROLLED
            for (int n = 0; n < rows * VECTORS; n++)
                spilled[n / VECTORS][n % VECTORS] = sums[n / VECTORS][n % vectors];
            store_slowly(context, x, (const u32v *)spilled, VECTORS, headers);
        }
    }
}

#define TILES(name, rows, vectors)                                                                 \
    static __attribute__((noinline)) void name(const struct context *context, size_t x,            \
                                               size_t end)                                         \
    {                                                                                              \
        multiply_tiles(context, x, end, rows, vectors);                                            \
    }

/* The nest makes its strips even, so that few are shorter than `short_tiles`. */
TILES(full_tiles, TILE_ROWS, VECTORS)
TILES(short_tiles, TILE_ROWS - 1, VECTORS)
TILES(single_row_tiles, 1, VECTORS)
TILES(narrow_tiles, TILE_ROWS, VECTORS / 2)

static uint32_t sum_row(const struct strip *strip, size_t row)
{
    const ptrdiff_t bytes = (ptrdiff_t)round_up(strip->depth, UNIT_BYTES);
    u32v sums = {0};
    for (size_t tap = 0; tap < strip->taps; tap++)
        for (ptrdiff_t k = 0; k < bytes; k += LANES_8) {
            const u8v a = load_u8((const uint8_t *)strip->a[tap * TILE_ROWS + row] + k, bytes - k);
            sums = BY_LANE ? dot_add(sums, splat_u8(1), 0, a) : dot_add(sums, a, 0, splat_u8(1));
        }
    uint32_t sum = 0;
    for (int lane = 0; lane < LANES_32; lane++)
        sum += sums[lane];
    return sum;
}

static void multiply(const struct strip *strip)
{
    const struct product *product = strip->state;
    struct context context;
    start_strip(&context, strip);
    for (size_t i = 0; product->needs_row_sums && PACKS_BYTES && i < strip->rows; i++)
        context.row_sums[i] = sum_row(strip, i);

    const size_t columns = strip->columns, rest = columns % TILE_COLUMNS;
    const size_t wide = rest <= TILE_COLUMNS / 2 && strip->rows > 1 ? columns - rest : columns;
    if (strip->rows == 1)
        single_row_tiles(&context, 0, wide);
    else
        (strip->rows == TILE_ROWS ? full_tiles : short_tiles)(&context, 0, wide);
    if (wide < columns)
        narrow_tiles(&context, wide, columns);
}

/* A depthwise panel has a quad of headers, and then the weights for each pair of taps. */
static void pack_depthwise(const struct block_to_pack *block)
{
    const struct product *product = block->state;
    for (size_t x = 0; x < round_up(block->columns, LANES_8); x += LANES_32) {
        struct header *headers = (void *)((char *)block->to + x / LANES_8 * block->panel_bytes);
        int16_t *to = (int16_t *)(headers + QUAD);
        struct header header = read_terms(block, x);
        for (size_t tap = 0; tap < round_up(block->taps, 2); tap++) {
            i32v weights = {0};
            if (tap < block->taps)
                weights = load_weights(columns_at(block, x), tap * block->gemm->tap_stride) -
                          (i32v)header.b_zero;
            for (size_t lane = 0; lane < LANES_32; lane++)
                to[tap / 2 * 2 * LANES_8 + pair_index(x % LANES_8 + lane, tap % 2)] =
                    (int16_t)weights[lane];
            header.b_sum += (u32v)weights;
        }
        header.start -= header.b_sum * (uint32_t)product->a_zero;
        headers[x % LANES_8 / LANES_32] = header;
    }
}

static void multiply_depthwise_panel(const struct context *context, size_t x)
{
    const struct strip *strip = context->strip;
    const struct header *headers =
        (const void *)((const char *)strip->panels + x / LANES_8 * strip->panel_bytes);
    const int16_t *weights = (const int16_t *)(headers + QUAD);
    const size_t rows = strip->rows, taps = strip->taps, channel = strip->column + x;
    const bool is_simple = context->gives_bytes && x + LANES_8 <= strip->columns;
    const void *const *a = strip->a;
    char *to = context->output + x;
    u32v starts[QUAD], spilled[DEPTHWISE_ROWS][QUAD];
    for (int j = 0; j < QUAD; j++)
        starts[j] = headers[j].start - headers[j].b_sum * context->a_zero;
    for (size_t i = 0; i < rows; i++, to += context->pitch) {
        u32v sums[QUAD] = {0};
        for (size_t tap = 0; tap < taps; tap += 2) {
            const uint8_t *first = a[tap * DEPTHWISE_ROWS + i];
            const uint8_t *second = a[min_size(tap + 1, taps - 1) * DEPTHWISE_ROWS + i];
            multiply_add_pair(sums, load_u8(first + channel, LANES_8),
                              load_u8(second + channel, LANES_8), weights + tap * LANES_8);
        }
        order_channels(sums);
        UNROLLED
        for (int j = 0; j < QUAD; j++) {
            sums[j] += starts[j];
            if (!is_simple)
                spilled[i][j] = sums[j];
        }
        if (is_simple)
            store_bytes(to, requantize(sums, QUAD, headers, context->output_zero, context->flip),
                        LANES_8);
    }
    if (!is_simple)
        store_slowly(context, x, (const u32v *)spilled, QUAD, headers);
}

static void multiply_depthwise(const struct strip *strip)
{
    struct context context;
    start_strip(&context, strip);
    for (size_t x = 0; x < strip->columns; x += LANES_8)
        multiply_depthwise_panel(&context, x);
}

static const struct microkernel dense_kernel = {
    .rows = TILE_ROWS,
    .columns = TILE_COLUMNS,
    .header_bytes = VECTORS * sizeof(struct header),
    .depth_step = UNIT_DEPTH,
    .element_bytes = UNIT_BYTES / UNIT_DEPTH,
    .cost = 0.2 / LANES_32 / UNIT_DEPTH,
    .pack = pack,
    .multiply = multiply,
};

static const struct microkernel depthwise_kernel = {
    .rows = DEPTHWISE_ROWS,
    .columns = LANES_8,
    .header_bytes = QUAD * sizeof(struct header) + LANES_8 * sizeof(int16_t), /* and a spare tap */
    .depth_step = 1,
    .element_bytes = sizeof(int16_t),
    .cost = 0.4 / LANES_32,
    .pack = pack_depthwise,
    .multiply = multiply_depthwise,
};

static void convert(const uint8_t *from, void *to, size_t count, uint8_t flip, bool widens)
{
    if (widens)
        EACH_VECTOR(x, n, count, LANES_16,
                    store_u16((uint16_t *)to + x, load_u8_as_u16(from + x, n) ^ flip, n););
    else
        EACH_VECTOR(x, n, count, LANES_8,
                    store_u8((uint8_t *)to + x, load_u8(from + x, n) ^ flip, n););
}

/* If each batch is one channel of the same images, makes them the columns of a single batch. */
static bool make_depthwise(struct gemm *gemm, const struct integer_terms *terms)
{
    if (!terms->batches_are_groups || gemm->batches == 1 || gemm->depth != 1 || gemm->columns != 1)
        return false;
    gemm->columns = gemm->batches;
    gemm->b.column_stride = gemm->b.batch_stride;
    gemm->batches = 1;
    return true;
}

/* Whether the value is known to hold nothing but `number`. */
static bool is_all(const struct value *value, double number)
{
    for (size_t i = 0; i < tensor_count(&value->tensor); i++)
        if (value->storage != STORAGE_CONSTANT || term_at(&value->tensor, i) != number)
            return false;
    return true;
}

bool TIERED(add_integer_product)(struct builder *builder, struct gemm *gemm,
                                 const struct integer_terms *terms)
{
    const bool is_depthwise = make_depthwise(gemm, terms);
    const acld_dtype b_type = gemm->b.value->tensor.dtype;
    const acld_dtype output_type = gemm->output.value->tensor.dtype;
    struct value *a_zero = terms->values[TERM_A_ZERO];
    struct staging staging = {
        .convert = convert,
        .dtype = is_depthwise ? ACLD_U8 : A_TYPE,
        .run = is_depthwise ? gemm->columns : gemm->depth,
        .step = is_depthwise ? LANES_8 : UNIT_DEPTH,
        .zero = a_zero,
    };
    if (!stage_rows(builder, gemm, &staging))
        return false;

    const bool is_known = a_zero->storage == STORAGE_CONSTANT;
    const struct product product = {
        .joined_taps = staging.joined_taps,
        .group_channels = terms->batches_are_groups ? gemm->columns : 0,
        .b_type = b_type,
        .output_type = output_type,
        .a_shift = staging.shift,
        .a_zero = is_known ? (int32_t)term_at(&a_zero->tensor, 0) + staging.shift : 0,
        .reads_a_zero = !is_known,
        .needs_row_sums =
            PACKS_BYTES && !is_all(terms->values[TERM_B_ZERO], b_type == ACLD_U8 ? 128 : 0),
        .output_zero = (int16_t)(terms->output_zero + (output_type == ACLD_I8 ? 128 : 0)),
        .flip = output_type == ACLD_I8 ? 128 : 0,
    };
    const struct nest nest = {
        .microkernel = is_depthwise ? &depthwise_kernel : &dense_kernel,
        .state = builder_copy(builder, &product, sizeof product),
        .pack_reads = {terms->values, TERM_A_ZERO},
        .store_reads = VALUES(a_zero),
        .padding = staging.padding,
    };
    return nest.state && nest_add(builder, gemm, &nest);
}
