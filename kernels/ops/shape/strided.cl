/*
 * T is a word of any size. Each loop is a length and two steps, innermost first. A step may be
 * negative, which unsigned sums get right.
 */

#define TILE 32

/* Where the input and the output are, from where they start, in this turn of the loops. */
uint2 places_in(uint turn, global const uint *loops, int depth)
{
    uint2 places = 0;
    for (int i = 0; i < depth; i++) {
        const uint3 loop = vload3(i, loops);
        const uint rest = i + 1 < depth ? turn / loop.x : 0;
        places += (turn - rest * loop.x) * loop.yz;
        turn = rest;
    }
    return places;
}

/* One work item for each word. */
kernel void copy_words(global const T *input, global T *output, global const uint *loops, int depth,
                       uint count, uint from, uint to)
{
    if (get_global_id(0) >= count)
        return;
    const uint2 places = (uint2)(from, to) + places_in(get_global_id(0), loops, depth);
    output[places.y] = input[places.x];
}

/*
 * The first loop walks the input in order, and the second the output. A group takes a tile through
 * local memory, so that both sides move in rows.
 */
kernel void transpose_tiles(global const T *input, global T *output, global const uint *loops,
                            int depth, uint count, uint from, uint to)
{
    /* The extra column spreads a column of the tile over the banks. */
    local T tile[TILE][TILE + 1];
    const uint group = get_group_id(0);
    if (group >= count)
        return;
    const uint3 columns = vload3(0, loops), rows = vload3(1, loops);
    const uint across = (columns.x + TILE - 1) / TILE, down = (rows.x + TILE - 1) / TILE;
    const uint left = group % across * TILE, top = group / across % down * TILE;
    const uint2 start = (uint2)(from, to) + places_in(group / across / down, loops + 6, depth - 2);

    for (uint i = get_local_id(0); i < TILE * TILE; i += get_local_size(0)) {
        const uint y = i / TILE, x = i % TILE;
        if (top + y < rows.x && left + x < columns.x)
            tile[y][x] = input[start.x + (top + y) * rows.y + left + x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < TILE * TILE; i += get_local_size(0)) {
        const uint x = i / TILE, y = i % TILE;
        if (top + y < rows.x && left + x < columns.x)
            output[start.y + (left + x) * columns.z + top + y] = tile[y][x];
    }
}
