/* The structs are as in launch.c and gemm.h. A work item sums a square of SIDE by SIDE results. */
#define GROUP 64
#define ACROSS 8 /* work items along each side of a tile */
#define TILE (ACROSS * SIDE)
#define STEP 8 /* of depth, between barriers */

typedef struct {
    uint dtype, offset, row_stride, column_stride, batch_stride, picks;
} matrix;

typedef struct {
    int extent, places, taps, start, stride, dilation;
} patch_axis;

typedef struct {
    matrix a, b, addend, output;
    patch_axis axes[3];
    uint batches, rows, columns, depth, taps, tap_stride, has_addend;
    float alpha, beta;
} product;

uint start_of(global const product *p, global const matrix *m, uint batch)
{
    return m->offset +
           (m->picks ? ((global const uint *)p)[m->picks + batch] : batch) * m->batch_stride;
}

float load_real(uint dtype, global const void *elements, uint i)
{
    return dtype == F16 ? vload_half(i, (global const half *)elements)
                        : ((global const float *)elements)[i];
}

void store_sum(global const product *p, global const void *addend, global void *output, uint batch,
               uint row, uint column, float sum)
{
    sum *= p->alpha;
    if (p->has_addend)
        sum += p->beta * load_real(p->addend.dtype, addend,
                                   start_of(p, &p->addend, batch) + row * p->addend.row_stride +
                                       column * p->addend.column_stride);
    const uint at = start_of(p, &p->output, batch) + row * p->output.row_stride + column;
    if (p->output.dtype == F16)
        vstore_half_rte(sum, at, (global half *)output);
    else
        ((global float *)output)[at] = sum;
}

/* Where a row's first tap is on each axis, and its image. */
int4 corner_of(global const patch_axis *axes, uint row)
{
    int at[3];
    for (int axis = 2; axis >= 0; axis--) {
        at[axis] = axes[axis].start + (int)(row % axes[axis].places) * axes[axis].stride;
        row /= axes[axis].places;
    }
    return (int4)(at[0], at[1], at[2], row);
}

int3 reach_of(global const patch_axis *axes, uint tap)
{
    const uint line = tap / axes[2].taps;
    return (int3)(line / axes[1].taps, line % axes[1].taps, tap % axes[2].taps) *
           (int3)(axes[0].dilation, axes[1].dilation, axes[2].dilation);
}

/*
 * A work-group makes one tile. At each step an item loads SIDE elements of A and of B, all at one
 * depth, so it works out that depth's tap once. Rows and columns past the end repeat the last.
 */
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
tiles(global const product *p, global const void *a, global const void *b,
      global const void *addend, global void *output)
{
    /* The spare columns spread a step's stores over the banks. */
    local float a_part[STEP][TILE + 4], b_part[STEP][TILE + 4];
    const uint x = get_local_id(0) % ACROSS, y = get_local_id(0) / ACROSS;
    const uint across = (p->columns + TILE - 1) / TILE, down = (p->rows + TILE - 1) / TILE;
    const uint tile = get_group_id(0), batch = tile / across / down;
    const uint top = tile / across % down * TILE, left = tile % across * TILE;
    const matrix ma = p->a, mb = p->b;
    const uint a_start = start_of(p, &p->a, batch), b_start = start_of(p, &p->b, batch);
    const uint depth = p->depth, total = p->taps * depth, last_column = p->columns - 1;
    const uint3 extents = (uint3)(p->axes[0].extent, p->axes[1].extent, p->axes[2].extent);
    /* Neighbouring items load neighbouring elements, whichever way B lies. */
    const uint b_step = mb.column_stride == 1 ? y : x, b_lane = mb.column_stride == 1 ? x : y;

    int4 corners[SIDE];
    float sums[SIDE][SIDE];
#pragma unroll
    for (int i = 0; i < SIDE; i++) {
        corners[i] = corner_of(p->axes, min(top + y + i * ACROSS, p->rows - 1));
#pragma unroll
        for (int j = 0; j < SIDE; j++)
            sums[i][j] = 0;
    }

    for (uint k = 0; k < total; k += STEP) {
        const uint a_tap = (k + x) / depth, b_tap = (k + b_step) / depth;
        const int3 reach = reach_of(p->axes, a_tap);
        const uint a_at = a_start + (k + x - a_tap * depth) * ma.column_stride;
        const uint b_at =
            b_start + b_tap * p->tap_stride + (k + b_step - b_tap * depth) * mb.row_stride;
#pragma unroll
        for (int i = 0; i < SIDE; i++) {
            const uint3 at = as_uint3(corners[i].xyz) + as_uint3(reach);
            const uint pixel =
                ((corners[i].w * extents.x + at.x) * extents.y + at.y) * extents.z + at.z;
            const bool is_inside =
                k + x < total && at.x < extents.x && at.y < extents.y && at.z < extents.z;
            a_part[x][y + i * ACROSS] =
                is_inside ? load_real(ma.dtype, a, a_at + pixel * ma.row_stride) : 0;
            const uint column = min(left + b_lane + i * ACROSS, last_column);
            b_part[b_step][b_lane + i * ACROSS] =
                k + b_step < total ? load_real(mb.dtype, b, b_at + column * mb.column_stride) : 0;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int step = 0; step < STEP; step++) {
#pragma unroll
            for (int i = 0; i < SIDE; i++) {
#pragma unroll
                for (int j = 0; j < SIDE; j++)
                    sums[i][j] =
                        fma(a_part[step][y * SIDE + i], b_part[step][x * SIDE + j], sums[i][j]);
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }

    /* Results go out through local memory, so that neighbouring items store neighbours. */
    for (int i = 0; i < SIDE; i++) {
#pragma unroll
        for (int n = 0; n < SIDE * SIDE; n++)
            if (n / SIDE == i)
                a_part[y][x * SIDE + n % SIDE] = sums[n / SIDE][n % SIDE];
        barrier(CLK_LOCAL_MEM_FENCE);
        const uint row = top + y * SIDE + i;
        for (uint j = x; j < TILE; j += ACROSS)
            if (row < p->rows && left + j <= last_column)
                store_sum(p, addend, output, batch, row, left + j, a_part[y][j]);
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}

/* For a matrix times a vector or two: a work-group makes one result at a time. */
kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
dots(global const product *p, global const void *a, global const void *b, global const void *addend,
     global void *output)
{
    local float sums[GROUP];
    const uint item = get_local_id(0), count = p->batches * p->rows * p->columns;
    const matrix ma = p->a, mb = p->b;
    for (uint i = get_group_id(0); i < count; i += get_num_groups(0)) {
        const uint column = i % p->columns, row = i / p->columns % p->rows;
        const uint batch = i / p->columns / p->rows;
        const uint a_at = start_of(p, &p->a, batch) + row * ma.row_stride;
        const uint b_at = start_of(p, &p->b, batch) + column * mb.column_stride;
        float sum = 0;
        for (uint k = item; k < p->depth; k += GROUP)
            sum = fma(load_real(ma.dtype, a, a_at + k * ma.column_stride),
                      load_real(mb.dtype, b, b_at + k * mb.row_stride), sum);
        sums[item] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item == 0) {
            for (int other = 1; other < GROUP; other++)
                sum += sums[other];
            store_sum(p, addend, output, batch, row, column, sum);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
