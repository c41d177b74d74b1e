/* The gradient and the descriptor. Their references define the arithmetic, to the last bit. */

enum { HOG_L2HYS, HOG_L2, HOG_L1 };

struct axis {
    uint cell, block, stride, cells_in_block, blocks, cells, step, cells_in_group, group, spacing,
        reach;
};

struct layout {
    struct axis x, y;
    uint bins, depth;
    float bins_per_unit, shift;
};

float inverse_root(float square)
{
    float root = as_float(0x5f375a86 - (as_int(square) >> 1));
    for (int step = 0; step < 3; step++)
        root *= 1.5f - 0.5f * square * root * root;
    return root;
}

float arcsine(float sine)
{
    const float square = sine * sine;
    const float high = (6.2036548f * square - 0.30709814f) * square + 5.0087035f;
    return ((high * square + 9.4805591f) * square + 57.297594f) * sine;
}

/* Of two bytes, correctly rounded: the remainder is exact, and no such quotient is near a tie. */
float quotient(float smaller, float larger)
{
    const float guess = smaller / larger;
    return guess + fma(-guess, larger, smaller) / larger;
}

kernel void gradient(global const uchar *image, global const float *levels, global void *magnitudes,
                     global void *phases, int height, int width, int channels, int border,
                     int border_value, int precise, int is_signed, float turn, float per_radian)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    const int left = border_index(border, x - 1, width), right = border_index(border, x + 1, width);
    const int above = border_index(border, y - 1, height);
    const int below = border_index(border, y + 1, height);

#define LEVEL(y, x) levels[(y | x) < 0 ? border_value : image[(y * width + x) * channels + c]]
    float dx = 0, dy = 0, square = 0;
    for (int c = 0; c < channels; c++) {
        const float across = LEVEL(y, right) - LEVEL(y, left);
        const float down = LEVEL(below, x) - LEVEL(above, x);
        if (across * across + down * down > square)
            dx = across, dy = down, square = across * across + down * down;
    }

    const float smaller = min(fabs(dx), fabs(dy)), root = inverse_root(square);
    const float z = quotient(smaller, max(max(fabs(dx), fabs(dy)), 1.0f));
    float angle = precise ? arcsine(smaller * root)
                          : ((0.2447f + 0.0663f * z) * (z * (1 - z)) + M_PI_4_F * z) * per_radian;
    angle = fabs(dy) > fabs(dx) ? 0.25f * turn - angle : angle;
    angle = dx < 0 ? 0.5f * turn - angle : angle;
    angle = dy < 0 ? turn - angle : angle;
    angle = dy < 0 && !is_signed ? angle - 0.5f * turn : angle;
    if (precise) {
        ((global float *)magnitudes)[y * width + x] = square * root;
        ((global float *)phases)[y * width + x] = angle;
    } else {
        ((global short *)magnitudes)[y * width + x] = square * root + 0.5f;
        ((global uchar *)phases)[y * width + x] = (int)(angle + 0.5f);
    }
}

/* The first pixel of a group that counts in one of its cells, and the end of those. */
uint2 support(struct axis axis, uint cell)
{
    return (uint2)(sub_sat(cell * axis.cell, axis.reach),
                   min((cell + 1) * axis.cell + axis.reach, axis.group));
}

/*
 * A work item has one bin of one cell, and so needs no array. Its neighbours read the same pixels.
 * The second of each pair of sums is for the bin after the last, which is bin 0's to add.
 */
kernel void count_cells(global const void *magnitudes, global const void *phases,
                        global float *cells, global const struct layout *layout,
                        global const float *weights_x, global const float *weights_y, uint width,
                        int precise)
{
    const struct axis across = layout->x, down = layout->y;
    const int bins = layout->bins, bin = get_global_id(0) % bins;
    const uint cell_x = get_global_id(0) / bins, cell_y = get_global_id(1);
    if (cell_x >= across.cells || cell_y >= down.cells)
        return;
    const uint corner = cell_y / down.cells_in_group * down.spacing * width +
                        cell_x / across.cells_in_group * across.spacing;
    const uint2 columns = support(across, cell_x % across.cells_in_group);
    const uint2 rows = support(down, cell_y % down.cells_in_group);
    weights_x += cell_x % across.cells_in_group * across.group;
    weights_y += cell_y % down.cells_in_group * down.group;

    float2 sums = 0;
    for (uint x = columns.s0; x < columns.s1; x++) {
        float2 column = 0;
        for (uint y = rows.s0; y < rows.s1; y++) {
            const uint i = corner + y * width + x;
            const float magnitude = load_float(precise ? F32 : I16, magnitudes, i);
            const float phase = load_float(precise ? F32 : U8, phases, i);
            const float place = phase * layout->bins_per_unit + layout->shift, whole = floor(place);
            const float upper = magnitude * (place - whole);
            const int lower = whole < 0 ? bins - 1 : whole == bins ? 0 : (int)whole;
            const float vote = lower == bin ? magnitude - upper : lower + 1 == bin ? upper : 0;
            column += weights_y[y] * (float2)(vote, lower + 1 == bins ? upper : 0);
        }
        sums += weights_x[x] * column;
    }
    cells[(cell_y * across.cells + cell_x) * bins + bin] = bin ? sums.s0 : sums.s0 + sums.s1;
}

void normalize_block(global float *values, uint count, bool squares, float epsilon, float clip)
{
    float sum = 0;
    for (uint i = 0; i < count; i++)
        sum += squares ? values[i] * values[i] : values[i];
    const float root = inverse_root(sum * inverse_root(sum) + epsilon);
    for (uint i = 0; i < count; i++)
        values[i] = min(values[i] * (root * root), clip);
}

kernel void join_blocks(global const float *cells, global float *descriptor,
                        global const struct layout *layout, int by_rows, int norm, float clip)
{
    const struct axis across = layout->x, down = layout->y;
    const uint block_x = get_global_id(0), block_y = get_global_id(1);
    if (block_x >= across.blocks || block_y >= down.blocks)
        return;
    const uint bins = layout->bins, depth = layout->depth;
    global float *block = descriptor + (block_y * across.blocks + block_x) * depth;
    cells += (block_y * down.step * across.cells + block_x * across.step) * bins;
    for (uint y = 0; y < down.cells_in_block; y++)
        for (uint x = 0; x < across.cells_in_block; x++) {
            const uint place =
                by_rows ? y * across.cells_in_block + x : x * down.cells_in_block + y;
            for (uint bin = 0; bin < bins; bin++)
                block[place * bins + bin] = cells[(y * across.cells + x) * bins + bin];
        }
    normalize_block(block, depth, norm != HOG_L1, 0.1f * depth, norm == HOG_L2HYS ? clip : FLT_MAX);
    if (norm == HOG_L2HYS)
        normalize_block(block, depth, true, 0.001f, FLT_MAX);
}
