#include "kernels/ops/geometry/route.h"

#include <string.h>

enum { NO_BYTE = 128 };

struct cover {
    size_t count;
    int32_t starts[WINDOW_BYTES];
    uint8_t indexes[WINDOW_BYTES][WINDOW_BYTES];
};

/* The fewest windows that hold the elements of one block, none reaching beyond the margin. */
static void cover_block(const struct route_request *request, const struct tap *tap, size_t vector,
                        size_t block, struct cover *cover)
{
    const ptrdiff_t size = (ptrdiff_t)dtype_size(tap->plane.value->tensor.dtype);
    const ptrdiff_t end = (ptrdiff_t)(tap->plane.count + tap->margin * tap->plane.channels) * size;
    const size_t lanes = WINDOW_BYTES / request->lane_bytes;
    ptrdiff_t places[WINDOW_BYTES];
    size_t left = 0;
    for (size_t lane = 0; lane < lanes; lane++) {
        const ptrdiff_t source = request->source(request->context, vector, block * lanes + lane);
        places[lane] = source == NO_ELEMENT ? NO_ELEMENT : source * size;
        left += source != NO_ELEMENT;
    }

    memset(cover->starts, 0, sizeof cover->starts);
    memset(cover->indexes, NO_BYTE, sizeof cover->indexes);
    for (cover->count = 0; left > 0; cover->count++) {
        ptrdiff_t start = end - WINDOW_BYTES;
        for (size_t lane = 0; lane < lanes; lane++)
            start = places[lane] < start ? places[lane] : start;
        cover->starts[cover->count] = (int32_t)start;
        for (size_t lane = 0; lane < lanes; lane++) {
            if (places[lane] > start + WINDOW_BYTES - size)
                continue;
            uint8_t *indexes = cover->indexes[cover->count] + lane * request->lane_bytes;
            for (ptrdiff_t byte = 0; byte < size; byte++)
                indexes[byte] = (uint8_t)(places[lane] - start + byte);
            places[lane] = NO_ELEMENT;
            left--;
        }
    }
}

bool route_plan(struct builder *builder, const struct route_request *request, struct tap *tap,
                struct route *route)
{
    if (tap->plane.count * dtype_size(tap->plane.value->tensor.dtype) < WINDOW_BYTES)
        tap->margin = max_size(tap->margin, WINDOW_BYTES);

    const size_t blocks = request->vector_bytes / WINDOW_BYTES;
    struct cover cover;
    size_t windows = 1;
    for (size_t i = 0; i < request->vectors * blocks; i++) {
        cover_block(request, tap, i / blocks, i % blocks, &cover);
        windows = max_size(windows, cover.count);
    }

    const size_t count = request->vectors * windows * blocks;
    int32_t *starts = BUILDER_NEW(builder, int32_t, count);
    uint8_t *indexes = builder_allocate(builder, count, WINDOW_BYTES);
    if (!starts || !indexes)
        return false;
    for (size_t i = 0; i < request->vectors * blocks; i++) {
        cover_block(request, tap, i / blocks, i % blocks, &cover);
        for (size_t window = 0; window < windows; window++) {
            const size_t slot = (i / blocks * windows + window) * blocks + i % blocks;
            starts[slot] = cover.starts[window];
            memcpy(indexes + slot * WINDOW_BYTES, cover.indexes[window], WINDOW_BYTES);
        }
    }
    *route = (struct route){windows, starts, indexes};
    return true;
}
