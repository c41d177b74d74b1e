#include "kernels/core/window.h"

struct tiling window_tile(const struct window *window, size_t steps)
{
    struct tiling tiling = {.pieces = 1};
    for (int axis = 0; axis < WINDOW_AXES; axis++) {
        const size_t extent = range_steps(window->axes[axis]);
        tiling.steps[axis] = max_size(min_size(steps, extent), 1);
        tiling.counts[axis] = divide_up(extent, tiling.steps[axis]);
        tiling.pieces *= tiling.counts[axis];
        steps /= tiling.steps[axis];
    }
    return tiling;
}

struct window window_piece(const struct window *window, const struct tiling *tiling, size_t index)
{
    struct window piece = *window;
    for (int axis = 0; axis < WINDOW_AXES; axis++) {
        struct range *range = &piece.axes[axis];
        const size_t length = tiling->steps[axis] * range->step;
        range->start += index % tiling->counts[axis] * length;
        range->end = min_size(range->end, range->start + length);
        index /= tiling->counts[axis];
    }
    return piece;
}
