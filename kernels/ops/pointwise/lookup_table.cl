kernel void lookup_table(global const void *input, global const void *table, global void *output,
                         int dtype, uint count, int origin, int last, int size)
{
    const uint i = get_global_id(0);
    if (i >= count)
        return;
    const int entry = clamp(origin + (int)load_integer(dtype, input, i), 0, last);
    const int word = size == 1 ? U8 : size == 2 ? U16 : size == 4 ? U32 : I64;
    store_integer(word, output, i, load_integer(word, table, entry), OVERFLOW_WRAP);
}
