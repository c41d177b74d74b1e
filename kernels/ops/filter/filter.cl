/* Either step of a filter, an element to a work item. filter.h fixes the order of the sum. */
kernel void filter(global const void *input, int input_type, global void *output, int output_type,
                   int height, int width, int channels, global const float *weights, int radius_y,
                   int radius_x, int border, float border_value, float half_divisor,
                   float reciprocal)
{
    const uint i = get_global_id(0), y = get_global_id(1), count = width * channels;
    if (i >= count || y >= height)
        return;
    const int x = i / channels, channel = i - x * channels;

    float sum = 0;
    for (int dy = -radius_y; dy <= radius_y; dy++) {
        const int row = border_index(border, y + dy, height);
        for (int dx = -radius_x; dx <= radius_x; dx++) {
            const float weight = *weights++;
            if (weight == 0)
                continue;
            const int column = border_index(border, x + dx, width);
            float element = border_value;
            if (row >= 0 && column >= 0)
                element = load_float(input_type, input, row * count + column * channels + channel);
            sum += weight * element;
        }
    }
    store_float(output_type, output, y * count + i,
                (sum + copysign(half_divisor, sum)) * reciprocal);
}
