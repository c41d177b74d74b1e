/* A work item counts a chunk of marks, and lists them once it is known how many come before. */

#define MOST_IN_GROUP 64

kernel void count_marks(global const void *marks, int dtype, uint count, uint chunk,
                        global uint *counts)
{
    const uint first = get_global_id(0) * chunk;
    if (first >= count)
        return;
    uint found = 0;
    for (uint i = first; i < min(first + chunk, count); i++)
        found += load_float(dtype, marks, i) != 0;
    counts[get_global_id(0)] = found;
}

/* One work-group replaces each count by the sum of those before it. */
kernel void add_up(global uint *counts, uint chunks, global uint *total)
{
    local uint sums[MOST_IN_GROUP];
    const uint item = get_local_id(0), items = get_local_size(0);
    const uint share = (chunks + items - 1) / items;
    const uint first = item * share, end = min(first + share, chunks);
    uint sum = 0;
    for (uint i = first; i < end; i++)
        sum += counts[i];
    sums[item] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);

    uint before = 0;
    for (uint i = 0; i < item; i++)
        before += sums[i];
    for (uint i = first; i < end; i++) {
        const uint found = counts[i];
        counts[i] = before;
        before += found;
    }
    if (item == items - 1)
        *total = before;
}

kernel void list_marks(global const void *marks, int dtype, uint count, uint chunk,
                       global const uint *starts, global uint2 *entries, uint capacity)
{
    const uint first = get_global_id(0) * chunk;
    if (first >= count)
        return;
    uint place = starts[get_global_id(0)];
    for (uint i = first; i < min(first + chunk, count) && place < capacity; i++) {
        const float mark = load_float(dtype, marks, i);
        if (mark != 0)
            entries[place++] = (uint2)(i, as_uint(mark));
    }
}
