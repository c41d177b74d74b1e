/* As in transform.c and transform.h. */
enum {
    FROM_TENSOR = 1 << 0,
    TO_TENSOR = 1 << 1,
    FROM_REAL = 1 << 2,
    TO_REAL = 1 << 3,
    CONJUGATES_FIRST = 1 << 4,
    MULTIPLIES = 1 << 5,
    CONJUGATES_LAST = 1 << 6,
};

enum { MAX_RADIX = 7 };

float2 times(float2 a, float2 b)
{
    return (float2)(fma(a.x, b.x, -a.y * b.y), fma(a.x, b.y, a.y * b.x));
}

kernel void move_lines(global const float *in, global const float *table, global float *out,
                       uint outer, uint length, uint inner, uint places, uint flags, float scale)
{
    const uint i = get_global_id(0), place = i / (outer * inner), line = i % (outer * inner);
    if (place >= places)
        return;
    const uint in_tensor = (line / inner * length + place) * inner + line % inner;
    const uint from = flags & FROM_TENSOR ? in_tensor : i, to = flags & TO_TENSOR ? in_tensor : i;
    float2 number = 0;
    if (place < length) {
        number = flags & FROM_REAL ? (float2)(in[from], 0) : vload2(from, in);
        number.y = flags & CONJUGATES_FIRST ? -number.y : number.y;
        number = scale * (flags & MULTIPLIES ? times(number, vload2(place, table)) : number);
        number.y = flags & CONJUGATES_LAST ? -number.y : number.y;
    }
    if (flags & TO_REAL)
        out[to] = number.x;
    else
        vstore2(number, to, out);
}

/* Loops of a constant length keep the inputs in registers. */
kernel void do_butterflies(global const float *in, global const float *roots, global float *out,
                           uint radix, uint length, uint done, uint run, uint count)
{
    const uint i = get_global_id(0), p = i / run, apart = length / radix;
    if (i >= count)
        return;
    float2 x[MAX_RADIX];
    for (uint k = 0; k < MAX_RADIX; k++)
        x[k] = k < radix ? vload2(i + k * count, in) : 0;
    for (uint j = 0; j < radix; j++) {
        float2 sum = x[0];
        for (uint k = 1; k < MAX_RADIX; k++)
            if (k < radix)
                sum += times(x[k], vload2(j * k % radix * apart, roots));
        vstore2(times(sum, vload2(p * j * done, roots)), (p * radix + j) * run + i % run, out);
    }
}
