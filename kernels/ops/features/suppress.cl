kernel void suppress(global const void *input, global void *output, int dtype, int height,
                     int width, int channels, int keeps_last, int margin)
{
    const uint i = get_global_id(0), count = width * channels;
    const int y = get_global_id(1), x = i / channels;
    if (i >= count || y >= height)
        return;
    const uint at = y * count + i;
    const float centre = load_float(dtype, input, at);
    bool is_kept = min(min(y, height - 1 - y), min(x, width - 1 - x)) >= margin;
    for (int k = 0; k < 9 && is_kept && centre != 0; k++) {
        const int dy = k / 3 - 1, dx = k % 3 - 1;
        const bool is_inside = (uint)(y + dy) < height && (uint)(x + dx) < width;
        const float other =
            is_inside ? load_float(dtype, input, at + dy * count + dx * channels) : 0;
        is_kept = k == 4 || (k < 4 && keeps_last) ? centre >= other : centre > other;
    }
    store_float(dtype, output, at, is_kept ? centre : 0);
}
