/* Long runs of neighbouring pixels are copied whole. What lies between them follows a route. */
#include "kernels/ops/geometry/pick.h"
#include "kernels/ops/geometry/route.simd.h"

/* A call of memcpy() costs about as much as routing this many bytes. */
enum { SHORTEST_COPY = 64 };

/* A part of the output row. */
struct stretch {
    size_t bytes;
    struct route route; /* if it has windows */
    ptrdiff_t from;     /* else where the copy starts, negative for the constant */
    const struct stretch *next;
};

struct picking {
    const struct stretch *stretches;
    const void *constant_row;
};

INLINE void follow_route(uint8_t *out, const void *in, const struct stretch *stretch,
                         size_t windows)
{
    struct route route = stretch->route;
    EACH_VECTOR(x, n, stretch->bytes, LANES_8,
                { store_u8(out + x, route_next(&route, in, windows), n); });
}

static void pick_row(const struct row *row)
{
    const struct picking *picking = row->state;
    const uint8_t *in = row->in[0][0];
    uint8_t *out = row->out[0];
    for (const struct stretch *stretch = picking->stretches; stretch; stretch = stretch->next) {
        if (stretch->route.windows)
            WITH_WINDOWS(stretch->route, follow_route, out, in, stretch);
        else
            memcpy(out, stretch->from < 0 ? picking->constant_row : in + stretch->from,
                   stretch->bytes);
        out += stretch->bytes;
    }
}

/* Pixels of the output row, `end` not included. */
struct pixels {
    const struct pick *pick;
    size_t start, end;
};

static size_t element_bytes(const struct pick *pick)
{
    return dtype_size(pick->to.value->tensor.dtype);
}

static ptrdiff_t source_of(const void *context, size_t vector, size_t lane)
{
    const struct pixels *pixels = context;
    const struct pick *pick = pixels->pick;
    const size_t channels = pick->to.channels;
    const size_t element = vector * (VECTOR_BYTES / element_bytes(pick)) + lane;
    const size_t x = pixels->start + element / channels;
    return x < pixels->end ? (ptrdiff_t)((size_t)pick->columns[x] * channels + element % channels)
                           : NO_ELEMENT;
}

/* Where the run of neighbours, or of constants, that ends at `end` starts. */
static size_t run_start(const int32_t *columns, size_t end)
{
    size_t x = end - 1;
    while (x > 0 && (columns[x - 1] < 0 ? columns[x] < 0 : columns[x] == columns[x - 1] + 1))
        x--;
    return x;
}

static bool is_worth_copying(const struct pick *pick, size_t end)
{
    const size_t pixels = end - run_start(pick->columns, end);
    return pick->columns[end - 1] < 0 ||
           pixels * pick->to.channels * element_bytes(pick) >= SHORTEST_COPY;
}

/* From the right to the left, so that each one goes to the front of the list. */
static const struct stretch *list_stretches(struct builder *builder, const struct pick *pick,
                                            struct stage *stage)
{
    const size_t size = element_bytes(pick), pixel = pick->to.channels * size;
    const struct stretch *list = NULL;
    for (size_t end = pick->to.count / pick->to.channels, start; end > 0; end = start) {
        start = end;
        while (start > 0 && !is_worth_copying(pick, start))
            start = run_start(pick->columns, start);
        const bool is_routed = start < end;
        if (!is_routed)
            start = run_start(pick->columns, end);

        struct stretch stretch = {(end - start) * pixel,
                                  .from = pick->columns[start] * (ptrdiff_t)pixel, .next = list};
        const struct route_request request = {divide_up(stretch.bytes, VECTOR_BYTES), VECTOR_BYTES,
                                              size, source_of, &(struct pixels){pick, start, end}};
        if (is_routed && !route_plan(builder, &request, &stage->taps[0], &stretch.route))
            return NULL;
        stage->cost += (0.05 + 0.02 * (double)stretch.route.windows) * (double)stretch.bytes /
                       (double)pick->to.count;
        list = builder_copy(builder, &stretch, sizeof stretch);
    }
    return list;
}

bool TIERED(pick_add)(struct builder *builder, const struct pick *pick)
{
    struct picking *picking = BUILDER_NEW(builder, struct picking, 1);
    if (!picking || !pick->rows || !pick->columns)
        return false;
    struct stage stage = {
        .run = pick_row,
        .state = picking,
        .taps = {{pick->from, pick->rows}},
        .outputs = {pick->to},
    };
    if (pick->has_constant) {
        stage.taps[0].border = (struct border){BORDER_CONSTANT, pick->constant};
        picking->constant_row = pick_constant_row(builder, pick);
    }
    picking->stretches = list_stretches(builder, pick, &stage);
    return builder_add_stage(builder, &stage);
}
