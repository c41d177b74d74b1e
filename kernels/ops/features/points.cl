kernel void write_points(global const uint2 *entries, global const uint *found, uint width,
                         uint capacity, global float *points, global float *strengths,
                         global uint *count)
{
    const uint i = get_global_id(0);
    if (i == 0)
        *count = *found;
    if (i >= capacity)
        return;
    const bool is_used = i < *found;
    points[2 * i] = is_used ? entries[i].x % width : 0;
    points[2 * i + 1] = is_used ? entries[i].x / width : 0;
    strengths[i] = is_used ? as_float(entries[i].y) : 0;
}
