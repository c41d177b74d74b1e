/* One work item for each element of the output, which is [outer, to, inner]. */
kernel void weigh_axis(global const void *input, global void *output, global const int *firsts,
                       global const float *weights, int input_type, int output_type, uint count,
                       uint from, uint to, uint inner, uint taps, float extrapolation_value)
{
    const uint i = get_global_id(0), row = i / inner, index = row % to;
    if (i >= count)
        return;
    const int first = firsts[index];
    const uint start = (row / to * from + first) * inner + i % inner;
    float sum = first < 0 ? extrapolation_value : 0;
    for (uint tap = 0; first >= 0 && tap < taps; tap++)
        sum += weights[index * taps + tap] * load_float(input_type, input, start + tap * inner);
    store_float(output_type, output, i, output_type == F16 || output_type == F32 ? sum : rint(sum));
}
