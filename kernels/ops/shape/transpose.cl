/* T is a word of any size, and a cell is `words` of them. */

#define TILE 32

/* For cells of one word. A tile goes through local memory, so both sides move in rows. */
kernel void transpose_tiles(global const T *input, global T *output, uint rows, uint columns,
                            uint words)
{
    /* The extra column spreads a column of the tile over the banks. */
    local T tile[TILE][TILE + 1];
    const uint across = (columns + TILE - 1) / TILE, tiles = across * ((rows + TILE - 1) / TILE);
    if (get_group_id(0) >= tiles)
        return;
    const uint top = get_group_id(0) / across * TILE, left = get_group_id(0) % across * TILE;

    for (uint i = get_local_id(0); i < TILE * TILE; i += get_local_size(0)) {
        const uint y = i / TILE, x = i % TILE;
        if (top + y < rows && left + x < columns)
            tile[y][x] = input[(top + y) * columns + left + x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint i = get_local_id(0); i < TILE * TILE; i += get_local_size(0)) {
        const uint x = i / TILE, y = i % TILE;
        if (top + y < rows && left + x < columns)
            output[(left + x) * rows + top + y] = tile[y][x];
    }
}

/* One work item for each word of the output. */
kernel void transpose_words(global const T *input, global T *output, uint rows, uint columns,
                            uint words)
{
    const uint i = get_global_id(0), cell = i / words;
    if (cell < rows * columns)
        output[i] = input[(cell % rows * columns + cell / rows) * words + i % words];
}
