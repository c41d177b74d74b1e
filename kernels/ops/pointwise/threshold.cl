kernel void threshold(global const void *input, global uchar *mask, int dtype, uint count,
                      float low, float high, int inside, int outside)
{
    const uint i = get_global_id(0);
    if (i >= count)
        return;
    const float x = load_float(dtype, input, i);
    mask[i] = x >= low && x <= high ? inside : outside;
}
