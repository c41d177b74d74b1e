/*
 * B is first rewritten as [tap, depth, matrix, column] with its zero points subtracted. Work items
 * run through the columns and then the batches, so neighbours read neighbours even when each batch
 * is one channel of a depthwise convolution. The structs are as in integer.c and gemm.h.
 */
#define SIDE 4

enum { TERM_B_ZERO, TERM_BIAS, TERM_MULTIPLIER, TERM_A_ZERO, TERM_COUNT };

typedef struct {
    int extent, places, taps, start, stride, dilation;
} patch_axis;

typedef struct {
    uint batches, rows, columns, depth, taps;
    uint a_stride, b_row_stride, b_column_stride, b_tap_stride, output_stride;
    uint dtypes[TERM_COUNT], steps[TERM_COUNT];
    int a_dtype, b_dtype, output_dtype, output_zero;
    patch_axis z, y, x;
} product;

int term_at(global const product *p, int term, global const void *elements, uint channel)
{
    return load_integer(p->dtypes[term], elements, channel * p->steps[term]);
}

kernel void pack(global const product *p, global const void *b, global const void *zeros,
                 global short *packed, uint matrices, uint offset, uint matrix_stride,
                 uint group_channels)
{
    const uint i = get_global_id(0), width = (p->columns + SIDE - 1) / SIDE * SIDE;
    const uint column = i % width, matrix = i / width % matrices, k = i / width / matrices;
    if (k >= p->taps * p->depth)
        return;
    const uint at = offset + matrix * matrix_stride + k / p->depth * p->b_tap_stride +
                    k % p->depth * p->b_row_stride + column * p->b_column_stride;
    packed[i] = column < p->columns
                    ? load_integer(p->b_dtype, b, at) -
                          term_at(p, TERM_B_ZERO, zeros, matrix * group_channels + column)
                    : 0;
}

/* Takes the innermost axis off each row's number, and gives where its first tap is on that axis. */
uint4 take_place(uint4 *rows, patch_axis axis)
{
    const uint4 place = *rows % (uint)axis.places;
    *rows /= (uint)axis.places;
    return place * (uint)axis.stride + (uint)axis.start;
}

/* Adds one tap of four rows, which start at `at`. Those in the padding have no `mask`. */
void add_tap(uint4 *sums, global const uchar *a, uint4 at, int4 mask, int flip, int zero,
             global const short *b, uint b_stride, uint depth)
{
    for (uint k = 0; k < depth; k++) {
        const int4 bytes = (int4)(a[at.x + k], a[at.y + k], a[at.z + k], a[at.w + k]);
        const int4 factors = ((bytes ^ flip) - zero) & mask;
        const int4 weights = convert_int4(vload4(0, b + k * b_stride));
        sums[0] += as_uint4(mul24(weights, factors.xxxx));
        sums[1] += as_uint4(mul24(weights, factors.yyyy));
        sums[2] += as_uint4(mul24(weights, factors.zzzz));
        sums[3] += as_uint4(mul24(weights, factors.wwww));
    }
}

void store_sum(global const product *p, global const void *bias, global const float *multipliers,
               global void *output, uint at, uint channel, uint sum)
{
    const int total = as_int(sum + (uint)term_at(p, TERM_BIAS, bias, channel));
    if (p->output_dtype == I32) {
        ((global int *)output)[at] = total;
        return;
    }
    const float multiplier = multipliers[channel * p->steps[TERM_MULTIPLIER]];
    store_float(p->output_dtype, output, at, rint(total * multiplier) + p->output_zero);
}

/* A work item makes SIDE by SIDE results. Rows past the end repeat the last. */
kernel void multiply(global const product *p, global const uint *batches, global const uchar *a,
                     global const short *packed, global const void *a_zero, global const void *bias,
                     global const float *multipliers, global void *output, uint matrices)
{
    const uint i = get_global_id(0), quads = (p->columns + SIDE - 1) / SIDE;
    const uint left = i % quads * SIDE, top = i / quads / p->batches * SIDE;
    if (top >= p->rows)
        return;
    const uint4 batch = vload4(i / quads % p->batches, batches);
    const patch_axis deep = p->z, down = p->y, across = p->x;
    /* Oclgrind gets min() of a vector and a scalar wrong. */
    uint4 image = min(top + (uint4)(0, 1, 2, 3), (uint4)(p->rows - 1));
    const uint4 x0 = take_place(&image, across), y0 = take_place(&image, down);
    const uint4 z0 = take_place(&image, deep);
    const int flip = p->a_dtype == I8 ? 128 : 0, zero = term_at(p, TERM_A_ZERO, a_zero, 0) + flip;
    const uint b_stride = matrices * quads * SIDE;
    global const short *b = packed + batch.y * quads * SIDE + left;

    uint4 sums[SIDE] = {(uint4)0, (uint4)0, (uint4)0, (uint4)0};
    for (uint tap = 0; tap < p->taps; tap++, b += p->depth * b_stride) {
        const uint line = tap / across.taps;
        const uint4 z = z0 + line / down.taps * deep.dilation;
        const uint4 y = y0 + line % down.taps * down.dilation;
        const uint4 x = x0 + tap % across.taps * across.dilation;
        const int4 mask =
            (z < (uint)deep.extent) & (y < (uint)down.extent) & (x < (uint)across.extent);
        const uint4 pixel =
            ((image * (uint)deep.extent + z) * (uint)down.extent + y) * (uint)across.extent + x;
        if (any(mask))
            add_tap(sums, a, batch.x + (pixel & as_uint4(mask)) * p->a_stride, mask, flip, zero, b,
                    b_stride, p->depth);
    }

#pragma unroll
    for (uint row = 0; row < SIDE; row++) {
        const uint lanes[SIDE] = {sums[row].x, sums[row].y, sums[row].z, sums[row].w};
        for (uint j = 0; j < SIDE; j++)
            if (top + row < p->rows && left + j < p->columns)
                store_sum(p, bias, multipliers, output,
                          batch.z + (top + row) * p->output_stride + left + j, batch.w + left + j,
                          lanes[j]);
    }
}
