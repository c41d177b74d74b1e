/* Rows and pixels are measured in words. */
kernel void pick(global const T *input, global T *output, global const T *constant_row,
                 global const int *rows, global const int *columns, uint height, uint row,
                 uint pixel, uint input_row)
{
    const uint i = get_global_id(0), y = i / row, word = i % row;
    if (y >= height)
        return;
    const int from_y = rows[y], from_x = columns[word / pixel];
    if (from_y < 0 || from_x < 0)
        output[i] = constant_row[word];
    else
        output[i] = input[from_y * input_row + from_x * pixel + word % pixel];
}
