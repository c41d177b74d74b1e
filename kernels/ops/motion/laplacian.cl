/* A struct combination of laplacian.h, an element to a work item. */
kernel void combine(global const void *fine, global const void *coarse, global void *output,
                    global const int *rows, int input_type, int output_type, uint height,
                    uint count, uint channels, int expands, int lowest, int highest)
{
    const uint i = get_global_id(0), y = get_global_id(1);
    if (i >= count || y >= height)
        return;

    int enlarged = 0;
    if (expands) {
        const uint pitch = count + 3 * channels, first = (rows[y] - 1) * pitch + i;
        const int down[] = {y % 2 ? 0 : 1, y % 2 ? 4 : 6, y % 2 ? 4 : 1}, across[] = {1, 3, 3, 1};
        for (int j = 0; j < 3; j++)
            for (int k = 0; k < 4; k++) {
                const int element =
                    load_integer(input_type, coarse, first + j * pitch + k * channels);
                enlarged += down[j] * across[k] * clamp(element, lowest, highest);
            }
        enlarged = (enlarged + 32) >> 6;
    } else {
        enlarged = load_integer(input_type, coarse, rows[y] * count + i);
    }
    const int element = load_integer(input_type, fine, y * count + i);
    store_integer(output_type, output, y * count + i,
                  input_type == U8 ? element - enlarged : element + enlarged, OVERFLOW_SATURATE);
}
