/* `count` is a multiple of 4. */
kernel void increment(global uint *words, uint count)
{
    const uint i = get_global_id(0);
    if (i * 4 < count)
        vstore4(vload4(i, words) + 1, i, words);
}
