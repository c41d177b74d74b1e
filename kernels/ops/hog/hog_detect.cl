/* detect.h fixes the order of a score's sum, and windows.c explains the suppression. */

enum { REJECTED, CANDIDATE, KEPT };

struct axis {
    uint length, stride, windows, blocks, step, dilation, weight_stride;
};

struct grid {
    struct axis x, y;
    uint first, weights, has_bias;
};

kernel void score(global const struct grid *grids, uint model, global const float *descriptor,
                  uint blocks, uint depth, global const float *weights, float threshold,
                  global float *scores, global uchar *marks)
{
    const struct grid grid = grids[model];
    const uint left = get_global_id(0), top = get_global_id(1);
    if (left >= grid.x.windows || top >= grid.y.windows)
        return;
    descriptor += (top * grid.y.step * blocks + left * grid.x.step) * depth;
    float sum = 0;
    for (uint y = 0; y < grid.y.blocks; y++)
        for (uint k = 0; k < depth; k++)
            for (uint x = 0; x < grid.x.blocks; x++)
                sum += weights[y * grid.y.weight_stride + x * grid.x.weight_stride + k] *
                       descriptor[(y * grid.y.dilation * blocks + x * grid.x.dilation) * depth + k];
    sum += grid.has_bias ? weights[grid.weights] : 0;
    const uint number = grid.first + top * grid.x.windows + left;
    scores[number] = sum;
    marks[number] = sum > threshold ? CANDIDATE : REJECTED;
}

uint visit_rivals(struct grid grid, global const float *scores, global uchar *marks, uint limit,
                  uint reach, uint centre, bool rejects)
{
    const uint2 counts = (uint2)(grid.x.windows, grid.y.windows);
    const uint2 strides = (uint2)(grid.x.stride, grid.y.stride);
    const uint2 spot = (uint2)(centre % counts.x, centre / counts.x);
    const uint2 first = sub_sat(spot, reach / strides),
                last = min(spot + reach / strides, counts - 1);
    uint best = centre;
    for (uint y = first.y; y <= last.y; y++)
        for (uint x = first.x; x <= last.x; x++) {
            const uint i = y * counts.x + x;
            const uint2 apart = abs_diff((uint2)(x, y), spot) * strides;
            if (marks[i] != CANDIDATE || apart.x * apart.x + apart.y * apart.y >= limit)
                continue;
            if (rejects)
                marks[i] = REJECTED;
            else if (scores[i] > scores[best] || (scores[i] == scores[best] && i < best))
                best = i;
        }
    return best;
}

/* Each choice hangs on those before, so a model has one work item. */
kernel void suppress(global const struct grid *grids, global const float *scores,
                     global uchar *marks, global uint *path, uint limit, uint reach)
{
    const struct grid grid = grids[get_global_id(0)];
    scores += grid.first, marks += grid.first, path += grid.first;
    for (uint start = 0; start < grid.y.windows * grid.x.windows; start++) {
        if (marks[start] != CANDIDATE)
            continue;
        path[0] = start;
        for (uint length = 1; length > 0;) {
            const uint last = path[length - 1];
            if (marks[last] != CANDIDATE) {
                length--;
                continue;
            }
            const uint best = visit_rivals(grid, scores, marks, limit, reach, last, false);
            if (best != last) {
                path[length++] = best;
            } else {
                visit_rivals(grid, scores, marks, limit, reach, last, true);
                marks[last] = KEPT;
            }
        }
    }
}

kernel void write_list(global const struct grid *grids, global const float *scores,
                       global const uint2 *entries, global const uint *found, uint capacity,
                       global uint *windows, global float *strengths, global uint *count)
{
    const uint i = get_global_id(0);
    if (i == 0)
        *count = *found;
    if (i >= capacity)
        return;
    uint4 box = 0;
    uint model = 0;
    if (i < *found) {
        while (entries[i].x >= grids[model].first + grids[model].y.windows * grids[model].x.windows)
            model++;
        const struct grid grid = grids[model];
        const uint index = entries[i].x - grid.first;
        box = (uint4)(index % grid.x.windows * grid.x.stride,
                      index / grid.x.windows * grid.y.stride, grid.x.length, grid.y.length);
    }
    vstore4(box, 0, windows + 5 * i);
    windows[5 * i + 4] = model;
    strengths[i] = i < *found ? scores[entries[i].x] : 0;
}
