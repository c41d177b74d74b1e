/* As in warp.h. The arithmetic is the reference's, step for step. */
enum { AFFINE, PERSPECTIVE, MAPS };
enum { FARTHEST = 1 << 22 };

float product(global const float *row, float x, float y)
{
    return row[0] * x + (row[1] * y + row[2]);
}

float bounded(float value)
{
    return value > FARTHEST ? FARTHEST : value > -FARTHEST ? value : -FARTHEST;
}

float between(float a, float b, float share)
{
    return a + (b - a) * share;
}

/* `xs` and `ys` are the maps, or else both are the matrix. */
kernel void warp(global const void *image, global const float *xs, global const float *ys,
                 global void *output, int dtype, int channels, int image_width, int image_height,
                 uint width, uint height, int mapping, int is_bilinear, int to_nearest, int border,
                 float outside)
{
    const uint j = get_global_id(0), i = get_global_id(1), pixel = i * width + j;
    if (j >= width || i >= height)
        return;
    float x = mapping == MAPS ? xs[pixel] : product(xs, j, i);
    float y = mapping == MAPS ? ys[pixel] : product(ys + 3, j, i);
    if (mapping == PERSPECTIVE) {
        x = divide_exactly(x, product(xs + 6, j, i));
        y = divide_exactly(y, product(xs + 6, j, i));
    }
    x = bounded(x);
    y = bounded(y);

    const bool rounds = !is_bilinear && to_nearest;
    const int left = rounds ? rint(x) : floor(x), top = rounds ? rint(y) : floor(y);
    int starts[4];
    for (int k = 0; k < 4; k++) {
        const int column = border_index(border, left + k % 2, image_width);
        const int row = border_index(border, top + k / 2, image_height);
        starts[k] = column < 0 || row < 0 ? -1 : (row * image_width + column) * channels;
    }
    for (int c = 0; c < channels; c++) {
        float corners[4];
        for (int k = 0; k < 4; k++)
            corners[k] = starts[k] < 0 || (k && !is_bilinear)
                             ? outside
                             : load_float(dtype, image, starts[k] + c);
        const float result = is_bilinear
                                 ? between(between(corners[0], corners[1], x - left),
                                           between(corners[2], corners[3], x - left), y - top)
                                 : corners[0];
        store_float(dtype, output, pixel * channels + c,
                    to_nearest && dtype != F32 ? rint(result) : result);
    }
}
