/* As sliding_table() lays it out. */
typedef struct {
    int input, output, kernel_size, stride, dilation, before, after;
} slide;

/* A work item makes one result. It suits groups with few outputs, such as depthwise ones. */
kernel void convolve(global const slide *slides, global const void *input,
                     global const void *weights, global const void *bias, global void *output,
                     int dtype, int has_bias, uint count, uint groups, uint inputs, uint outputs)
{
    const uint index = get_global_id(0);
    if (index >= count)
        return;
    const slide z = slides[0], y = slides[1], x = slides[2];
    const uint channel = index % (groups * outputs), place = index / (groups * outputs);
    const uint line = place / x.output, sheet = line / y.output, image = sheet / z.output;
    const int front = sheet % z.output * z.stride - z.before;
    const int top = line % y.output * y.stride - y.before;
    const int left = place % x.output * x.stride - x.before;
    const uint taps = z.kernel_size * y.kernel_size * x.kernel_size;

    float sum = 0;
    uint weight = channel * inputs * taps;
    for (int i = 0; inputs && i < z.kernel_size; i++)
        for (int j = 0; j < y.kernel_size; j++)
            for (int k = 0; k < x.kernel_size; k++, weight++) {
                const uint deep = front + i * z.dilation, down = top + j * y.dilation;
                const uint across = left + k * x.dilation;
                if (deep >= z.input || down >= y.input || across >= x.input)
                    continue;
                const uint pixel = ((image * z.input + deep) * y.input + down) * x.input + across;
                const uint first = (pixel * groups + channel / outputs) * inputs;
                for (uint c = 0; c < inputs; c++)
                    sum = fma(load_float(dtype, input, first + c),
                              load_float(dtype, weights, weight + c * taps), sum);
            }
    store_float(dtype, output, index, has_bias ? sum + load_float(dtype, bias, channel) : sum);
}
