/* An entry is its index and the bits of its mark. strongest.c explains the grid. */

#define MOST_SORTERS 256
#define MOST_PICKERS 64 /* the bits of a ulong */
#define DIGITS 16

/* One work-group. Each item moves a stretch of the peaks, in order, so the sort is stable. */
kernel void sort(global uint2 *peaks, global const uint *found, global uint2 *spare)
{
    local uint places[DIGITS][MOST_SORTERS], totals[DIGITS];
    const uint item = get_local_id(0), items = get_local_size(0), count = *found;
    const uint share = (count + items - 1) / items, busy = share ? (count + share - 1) / share : 0;
    const uint first = item * share, end = min(first + share, count);
    for (int shift = 0; shift < 32; shift += 4) {
        global uint2 *from = shift % 8 ? spare : peaks, *to = shift % 8 ? peaks : spare;
        for (uint digit = 0; digit < DIGITS && item < busy; digit++)
            places[digit][item] = 0;
        for (uint i = first; i < end; i++)
            places[(~from[i].y >> shift) % DIGITS][item]++;
        barrier(CLK_LOCAL_MEM_FENCE);

        for (uint digit = item; digit < DIGITS; digit += items) {
            uint before = 0;
            for (uint other = 0; other < busy; other++) {
                const uint own = places[digit][other];
                places[digit][other] = before;
                before += own;
            }
            totals[digit] = before;
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        for (uint digit = 0, before = 0; digit < DIGITS && item < busy; before += totals[digit++])
            places[digit][item] += before;
        for (uint i = first; i < end; i++)
            to[places[(~from[i].y >> shift) % DIGITS][item]++] = from[i];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
}

kernel void clear(global uint *grid, uint squares)
{
    if (get_global_id(0) < squares)
        grid[get_global_id(0)] = 0;
}

/* A spot is (x, y). */
uint2 spot_of(uint index, uint width)
{
    return (uint2)(index % width, index / width);
}

bool are_near(uint2 a, uint2 b, uint limit, uint reach)
{
    const uint2 step = abs_diff(a, b);
    return max(step.x, step.y) <= reach && step.x * step.x + step.y * step.y < limit;
}

bool is_crowded(uint2 spot, uint width, uint limit, uint reach, uint side, uint2 squares,
                global const uint *grid)
{
    const uint2 first = sub_sat(spot, (uint2)reach) / side;
    const uint2 last = min((spot + reach) / side, squares - 1);
    for (uint row = first.y; row <= last.y; row++)
        for (uint column = first.x; column <= last.x; column++) {
            const uint other = grid[row * squares.x + column];
            if (other && are_near(spot, spot_of(other - 1, width), limit, reach))
                return true;
        }
    return false;
}

/*
 * One work-group takes a peak to an item. Each item checks its peak against the picks so far, and
 * notes its rivals earlier in the batch. That leaves the first item one test of bits for each.
 */
kernel void pick(global const uint2 *peaks, global const uint *found, float quality, uint width,
                 uint limit, uint reach, uint side, uint rows, uint columns, global uint *grid,
                 global uint2 *picks, global uint *picked)
{
    local uint2 batch[MOST_PICKERS], spots[MOST_PICKERS];
    local ulong rivals[MOST_PICKERS];
    local uchar is_free[MOST_PICKERS];
    const uint item = get_local_id(0), items = get_local_size(0), count = *found;
    const float bar = count ? quality * as_float(peaks[0].y) : 0;
    uint total = 0;
    for (uint first = 0; first < count && as_float(peaks[first].y) > bar; first += items) {
        const uint2 peak = peaks[min(first + item, count - 1)], spot = spot_of(peak.x, width);
        batch[item] = peak;
        spots[item] = spot;
        is_free[item] = first + item < count && as_float(peak.y) > bar &&
                        !is_crowded(spot, width, limit, reach, side, (uint2)(columns, rows), grid);
        barrier(CLK_LOCAL_MEM_FENCE);

        ulong near = 0;
        for (uint other = 0; other < item && is_free[item]; other++)
            near |= (ulong)are_near(spot, spots[other], limit, reach) << other;
        rivals[item] = near;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);

        ulong chosen = 0;
        for (uint i = 0; i < items && item == 0; i++)
            if (is_free[i] && !(rivals[i] & chosen)) {
                chosen |= 1ul << i;
                grid[spots[i].y / side * columns + spots[i].x / side] = batch[i].x + 1;
                picks[total++] = batch[i];
            }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
    if (item == 0)
        *picked = total;
}
