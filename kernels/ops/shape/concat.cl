/* Copies one input, of `count` words, to its place in each slab of the output. */
kernel void place_slabs(global const T *input, global T *output, uint count, uint slab,
                        uint joined_slab, uint offset)
{
    const uint i = get_global_id(0);
    if (i < count)
        output[i / slab * joined_slab + offset + i % slab] = input[i];
}
