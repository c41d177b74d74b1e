kernel void accumulate(global const void *input, global const void *sums, global void *output,
                       int input_type, int sum_type, uint count, float keep, float gain,
                       int squares, int to_nearest)
{
    const uint i = get_global_id(0);
    if (i >= count)
        return;
    const float x = load_float(input_type, input, i), term = (squares ? x * x : x) * gain;
    const float sum = load_float(sum_type, sums, i) * keep + (sum_type == I16 ? floor(term) : term);
    store_float(sum_type, output, i, to_nearest && sum_type == U8 ? rint(sum) : sum);
}
