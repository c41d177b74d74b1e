/*
 * Resizes one axis, whose steps are `stride` elements apart. `dtype` is the image's own type; the
 * input or the output is the temporary. `shift` is for fixed point.
 */
kernel void resize_axis(global const void *input, global void *output, global const int *firsts,
                        global const float *weights, uint taps, int dtype, int input_dtype,
                        int output_dtype, uint count, uint input_length, uint length, uint stride,
                        int border, float outside, float bias, int shift)
{
    const uint i = get_global_id(0);
    if (i >= count)
        return;
    const uint index = i / stride % length;
    const uint start = i / stride / length * input_length * stride + i % stride;

    int whole = (int)(bias * (1 << shift));
    float origin = 0, distance = 0;
    for (uint tap = 0; tap < taps; tap++) {
        const float weight = weights[index * taps + tap];
        if (weight == 0 && tap > 0)
            continue; /* it only fills up the footprint, and must not bring in a NaN */
        const int source = border_index(border, firsts[index] + (int)tap, input_length);
        const float value =
            source < 0 ? outside : load_float(input_dtype, input, start + source * stride);
        if (tap == 0 && dtype != F32)
            origin = value;
        if (dtype == U8)
            whole += (int)weight * (int)value;
        else
            distance += weight * (value - origin);
    }

    float result = dtype == U8 ? whole >> shift : origin + distance;
    if (dtype != U8 && output_dtype != F32)
        result += copysign(bias, result);
    store_float(output_dtype, output, i, result);
}
