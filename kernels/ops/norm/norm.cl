/* As in affine.h. */
enum { CENTRE, FACTOR, SHIFT };

/* `given` has a bit for each coefficient that there is. */
kernel void affine(global const float *in, global const float *centres, global const float *factors,
                   global const float *shifts, global float *out, uint outer, uint length,
                   uint inner, uint period, uint given, int exponentiates)
{
    const uint i = get_global_id(0);
    if (i >= outer * length * inner)
        return;
    const uint line = i / (length * inner) % period * inner + i % inner;
    const float centred = in[i] - (given >> CENTRE & 1 ? centres[line] : 0);
    out[i] = fma(exponentiates ? exp(centred) : centred, given >> FACTOR & 1 ? factors[line] : 1,
                 given >> SHIFT & 1 ? shifts[line] : 0);
}

kernel void batch_factors(global const float *scales, global const float *variances,
                          global float *factors, uint channels, float epsilon)
{
    const uint i = get_global_id(0);
    if (i < channels)
        factors[i] = scales[i] * rsqrt(variances[i] + epsilon);
}

/* Kahan's sum: x is the total, and y what it has gained by rounding. */
float2 add_carefully(float2 sum, float term)
{
    const float corrected = term - sum.y, total = sum.x + corrected;
    return (float2)(total, total - sum.x - corrected);
}

/*
 * As join_group() in standard.c. With no doubles, means are taken from that of the group's first
 * line. Without `channels` there is no scale and no bias.
 */
kernel void join_groups(global const float *rough, global const float *lost,
                        global const float *square, global const float *scale,
                        global const float *bias, global float *centres, global float *factors,
                        global float *shifts, uint groups, uint members, uint channels,
                        float epsilon)
{
    if (get_global_id(0) >= groups)
        return;
    const uint first = get_global_id(0) * members, end = first + members;
    float2 sum = 0, spread = 0;
    for (uint i = first; i < end; i++)
        sum = add_carefully(sum, rough[i] - rough[first] + lost[i]);
    const float centre = rough[first] + sum.x / members;
    sum = 0;
    for (uint i = first; i < end; i++) {
        const float offset = rough[i] - centre;
        sum = add_carefully(sum, offset + lost[i]);
        spread = add_carefully(spread, square[i] + offset * (offset + 2 * lost[i]));
    }
    const float rest = sum.x / members, variance = spread.x / members - rest * rest;
    const float inverse = rsqrt((variance < 0 ? 0 : variance) + epsilon);
    for (uint i = first; i < end; i++) {
        const float factor = channels ? inverse * scale[i % channels] : inverse;
        centres[i] = centre;
        factors[i] = factor;
        shifts[i] = (channels ? bias[i % channels] : 0) - rest * factor;
    }
}

/* As in rows.h and rows.c. */
enum { ROW_SOFTMAX, ROW_LOG_SOFTMAX, ROW_LAYER_NORM };
enum { GROUP = 64 };

/* The sum of a pair from each work item, or else the greatest, for all of them. */
float2 share(local float2 *pairs, float2 own, bool adds)
{
    const uint item = get_local_id(0);
    pairs[item] = own;
    for (uint distance = get_local_size(0) / 2; distance > 0; distance /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < distance) {
            const float2 a = pairs[item], b = pairs[item + distance];
            pairs[item] = adds ? a + b : fmax(a, b);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    const float2 result = pairs[0];
    barrier(CLK_LOCAL_MEM_FENCE);
    return result;
}

/* A work-group takes a row at a time: its centre, then sums about that, then the results. */
kernel void normalize_rows(global const float *in, global const float *scale,
                           global const float *bias, global float *out, uint rows, uint length,
                           int kind, int has_bias, float epsilon)
{
    local float2 pairs[GROUP];
    const uint item = get_local_id(0), items = get_local_size(0);
    const bool is_layer = kind == ROW_LAYER_NORM;
    for (uint row = get_group_id(0); row < rows; row += get_num_groups(0)) {
        global const float *x = in + row * length;
        float own = is_layer ? 0 : -INFINITY;
        for (uint i = item; i < length; i += items)
            own = is_layer ? own + x[i] : fmax(own, x[i]);
        own = share(pairs, own, is_layer).x;
        const float centre = is_layer ? own / length : own;

        float2 sums = 0;
        for (uint i = item; i < length; i += items) {
            const float centred = x[i] - centre;
            sums += is_layer ? (float2)(centred, centred * centred) : (float2)(exp(centred), 0);
        }
        sums = share(pairs, sums, true);

        const float lost = sums.x / length, variance = sums.y / length - lost * lost;
        const float factor = is_layer ? rsqrt((variance < 0 ? 0 : variance) + epsilon) : 1 / sums.x;
        const float logarithm = log(sums.x);
        for (uint i = item; i < length; i += items) {
            const float centred = x[i] - centre;
            if (is_layer)
                out[row * length + i] =
                    (centred - lost) * factor * scale[i] + (has_bias ? bias[i] : 0);
            else
                out[row * length + i] =
                    kind == ROW_SOFTMAX ? exp(centred) * factor : centred - logarithm;
        }
    }
}

/* See lrn.h. */
kernel void sweep(global const float *terms, global const float *in, global float *out, uint outer,
                  uint length, uint inner, uint before, uint after, int is_first, int is_last,
                  float bias, float weight, float beta)
{
    const uint i = get_global_id(0);
    if (i >= outer * length * inner)
        return;
    const uint middle = i / inner % length, end = min(middle + after + 1, length);
    float sum = 0;
    for (uint place = sub_sat(middle, before); place < end; place++) {
        const float term = terms[i - middle * inner + place * inner];
        sum += is_first ? term * term : term;
    }
    out[i] = is_last ? in[i] * pow(bias + weight * sum, -beta) : sum;
}
