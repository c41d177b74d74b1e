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
