/* Long stretches of neighbouring pixels are copied whole. Scattered pixels follow a route. */
#include "kernels/ops/geometry/pick.h"
#include "kernels/ops/geometry/route.simd.h"

/* On average; a call of memcpy() costs about as much as routing this many bytes. */
enum { SHORTEST_STRETCH = 64 };

struct stretch {
    int32_t from; /* negative for the constant */
    uint32_t bytes;
};

struct picking {
    size_t row_bytes;
    struct route route;
    const struct stretch *stretches;
    const void *constant_row;
};

static void copy_stretches(const struct row *row)
{
    const struct picking *picking = row->state;
    char *out = row->out[0], *end = out + picking->row_bytes;
    for (const struct stretch *stretch = picking->stretches; out < end; stretch++)
        out = mempcpy(out,
                      stretch->from < 0 ? picking->constant_row
                                        : (const char *)row->in[0][0] + stretch->from,
                      stretch->bytes);
}

INLINE void follow_windows(const struct row *row, size_t windows)
{
    const struct picking *picking = row->state;
    const void *in = row->in[0][0];
    uint8_t *out = row->out[0];
    struct route route = picking->route;
    EACH_VECTOR(x, n, picking->row_bytes, LANES_8,
                { store_u8(out + x, route_next(&route, in, windows), n); });
}

static void follow_route(const struct row *row)
{
    const struct picking *picking = row->state;
    WITH_WINDOWS(picking->route, follow_windows, row);
}

static ptrdiff_t source_of(const void *context, size_t vector, size_t lane)
{
    const struct pick *pick = context;
    const size_t lanes = VECTOR_BYTES / dtype_size(pick->to.value->tensor.dtype);
    const size_t element = min_size(vector * lanes + lane, pick->to.count - 1);
    const size_t channels = pick->to.channels;
    return (ptrdiff_t)((size_t)pick->columns[element / channels] * channels + element % channels);
}

static bool starts_stretch(const int32_t *columns, size_t x)
{
    return x == 0 || (columns[x] < 0) != (columns[x - 1] < 0) ||
           (columns[x] >= 0 && columns[x] != columns[x - 1] + 1);
}

static const struct stretch *list_stretches(struct builder *builder, const struct pick *pick,
                                            size_t count)
{
    const size_t pixel = pick->to.channels * dtype_size(pick->to.value->tensor.dtype);
    struct stretch *stretches = BUILDER_NEW(builder, struct stretch, count);
    for (size_t x = 0, listed = 0; stretches && x < pick->to.count / pick->to.channels; x++) {
        if (starts_stretch(pick->columns, x))
            stretches[listed++].from = pick->columns[x] * (int32_t)pixel;
        stretches[listed - 1].bytes += (uint32_t)pixel;
    }
    return stretches;
}

bool TIERED(pick_add)(struct builder *builder, const struct pick *pick)
{
    struct picking *picking = BUILDER_NEW(builder, struct picking, 1);
    if (!picking || !pick->rows || !pick->columns)
        return false;
    const size_t size = dtype_size(pick->to.value->tensor.dtype);
    struct stage stage = {
        .run = copy_stretches,
        .state = picking,
        .taps = {{pick->from, pick->rows}},
        .outputs = {pick->to},
        .cost = 0.05 * (double)size,
    };
    picking->row_bytes = pick->to.count * size;
    if (pick->has_constant) {
        stage.taps[0].border = (struct border){BORDER_CONSTANT, pick->constant};
        picking->constant_row = pick_constant_row(builder, pick);
    }

    size_t stretches = 0;
    for (size_t x = 0; x < pick->to.count / pick->to.channels; x++)
        stretches += starts_stretch(pick->columns, x);
    if (pick->has_constant || stretches == 1 ||
        stretches * SHORTEST_STRETCH <= picking->row_bytes) {
        picking->stretches = list_stretches(builder, pick, stretches);
        return builder_add_stage(builder, &stage);
    }

    const struct route_request request = {divide_up(picking->row_bytes, VECTOR_BYTES), VECTOR_BYTES,
                                          size, source_of, pick};
    if (!route_plan(builder, &request, &stage.taps[0], &picking->route))
        return false;
    stage.run = follow_route;
    stage.cost += 0.02 * (double)(size * picking->route.windows);
    return builder_add_stage(builder, &stage);
}
