/* harris.h fixes the order of the arithmetic. The sums are of xx, yy and xy. */
kernel void score(global const void *dx, global const void *dy, int dtype, int height, int width,
                  int border, int block, int before, float sensitivity, float scale,
                  float threshold, global float *scores)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    float3 total = 0;
    for (int i = 0; i < block; i++) {
        const int column = border_index(border, x - before + i, width);
        float3 sums = 0;
        for (int k = 0; k < block; k++) {
            const int row = border_index(border, y - before + k, height);
            if (row < 0 || column < 0)
                continue;
            const float2 gradient = (float2)(load_float(dtype, dx, row * width + column),
                                             load_float(dtype, dy, row * width + column));
            sums += gradient.xyx * gradient.xyy;
        }
        total += sums;
    }
    const float trace = total.x + total.y;
    const float response =
        (total.x * total.y - total.z * total.z - sensitivity * (trace * trace)) * scale;
    scores[y * width + x] = response > threshold ? response : 0;
}
