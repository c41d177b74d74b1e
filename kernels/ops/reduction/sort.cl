/* As in sort.h and sort.c. */
struct entry {
    ulong key, place;
};

enum { PART = 16 };

/* By the bits alone, since a device may take subnormals for zero. */
uint float_key(uint bits)
{
    if ((bits & INT_MAX) > 0x7f800000)
        return UINT_MAX;
    return bits > 0x80000000 ? ~bits : bits | 0x80000000;
}

/* A work item makes a run, by insertion. */
kernel void sort_parts(global const void *in, global struct entry *out, uint outer, uint length,
                       uint inner, uint runs, uint room, int dtype, int largest, uint least,
                       uint most)
{
    const uint item = get_global_id(0), line = item / runs, first = item % runs * PART;
    if (line >= outer * inner)
        return;
    global struct entry *run = out + item * (1 + room), *sorted = run + 1;
    uint count = 0;
    for (uint place = first; place < min(first + PART, length); place++) {
        const uint i = (line / inner * length + place) * inner + line % inner;
        const ulong key = dtype == F32
                              ? float_key(((global const uint *)in)[i]) ^ (largest ? UINT_MAX : 0)
                              : ((global const ulong *)in)[i] ^ (largest ? LONG_MAX : LONG_MIN);
        if ((dtype == F32 && (key < least || key > most)) ||
            (count == room && key >= sorted[room - 1].key))
            continue;
        count = min(count + 1, room);
        uint rank = count - 1;
        for (; rank > 0 && key < sorted[rank - 1].key; rank--)
            sorted[rank] = sorted[rank - 1];
        sorted[rank] = (struct entry){key, place};
    }
    *run = (struct entry){0, count};
}

/* A work item writes a share of a new run, once it has found where that starts in the old two. */
kernel void merge_runs(global const struct entry *in, global struct entry *out, uint lines,
                       uint old_runs, uint old_room, uint room, uint share)
{
    const uint runs = (old_runs + 1) / 2, shares = (room + share - 1) / share;
    const uint item = get_global_id(0), line = item / shares / runs, run = item / shares % runs;
    if (line >= lines)
        return;
    global const struct entry *a = in + (line * old_runs + 2 * run) * (1 + old_room) + 1;
    global const struct entry *b = a + 1 + old_room;
    global struct entry *merged = out + item / shares * (1 + room) + 1;
    const uint a_count = a[-1].place, b_count = 2 * run + 1 < old_runs ? b[-1].place : 0;
    const uint count = min(a_count + b_count, room), first = item % shares * share;
    if (first == 0)
        merged[-1] = (struct entry){0, count};
    if (first >= count)
        return;
    uint i = sub_sat(first, b_count);
    for (uint high = min(first, a_count); i < high;) {
        const uint middle = (i + high) / 2;
        if (b[first - 1 - middle].key < a[middle].key)
            high = middle;
        else
            i = middle + 1;
    }
    for (uint rank = first; rank < min(first + share, count); rank++) {
        const uint j = rank - i;
        if (i == a_count || (j < b_count && b[j].key < a[i].key))
            merged[rank] = b[j];
        else
            merged[rank] = a[i++];
    }
}

kernel void take_sorted(global const uchar *in, global const struct entry *runs,
                        global uchar *values, global long *indices, uint outer, uint length,
                        uint inner, uint k, uint size)
{
    const uint i = get_global_id(0), block = i / inner / k;
    if (block >= outer)
        return;
    const uint place = runs[(block * inner + i % inner) * (1 + k) + 1 + i / inner % k].place;
    for (uint part = 0; part < size; part++)
        values[i * size + part] = in[((block * length + place) * inner + i % inner) * size + part];
    indices[i] = place;
}

/* As in non_max_suppression.h. */
float4 read_box(float4 given, int is_centred)
{
    const float2 a = given.lo, b = given.hi;
    const float4 box = is_centred ? (float4)(a - b * 0.5f, a + b * 0.5f)
                                  : (float4)(select(b, a, a < b), select(a, b, a < b));
    return all(isfinite(box)) ? box : 0;
}

bool overlap(float4 a, float4 b, float threshold)
{
    const float2 shared = fmin(a.hi, b.hi) - fmax(a.lo, b.lo);
    const float2 a_size = a.hi - a.lo, b_size = b.hi - b.lo;
    const float both = shared.x * shared.y;
    return shared.x > 0 && shared.y > 0 &&
           divide_exactly(both, a_size.x * a_size.y + b_size.x * b_size.y - both) > threshold;
}

/*
 * A work-group takes a line. Its items share out the kept boxes, so each reads only those that it
 * wrote. One that finds an overlap leaves the rank, which need never be cleared.
 */
kernel void sift_boxes(global const float *given, global const struct entry *runs,
                       global long *counts, global uint *places, global float *sides, uint lines,
                       uint classes, uint boxes, uint most, uint first, uint end, float threshold,
                       int is_centred)
{
    local uint dropped;
    const uint item = get_local_id(0), items = get_local_size(0);
    for (uint line = get_group_id(0); line < lines; line += get_num_groups(0)) {
        global const struct entry *run = runs + line * (1 + boxes);
        const uint last = min(end, (uint)run->place);
        uint count = first ? counts[line] : 0;
        if (item == 0)
            dropped = 0;
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        for (uint rank = first; rank < last && count < most; rank++) {
            const uint place = run[1 + rank].place;
            const float4 box = read_box(vload4(line / classes * boxes + place, given), is_centred);
            for (uint i = item; i < count; i += items)
                if (overlap(box, vload4(line * most + i, sides), threshold))
                    atomic_max(&dropped, 1 + rank);
            barrier(CLK_LOCAL_MEM_FENCE);
            const bool stays = dropped != 1 + rank;
            if (stays && count % items == item) {
                vstore4(box, line * most + count, sides);
                places[line * most + count] = place;
            }
            count += stays;
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        if (item == 0)
            counts[line] = count;
    }
}

/* As in non_max_suppression.c. */
kernel void list_kept(global const long *ends, global const uint *places, global long *selected,
                      global uint *count, uint lines, uint classes, uint most, uint capacity)
{
    const uint slot = get_global_id(0), total = lines ? ends[lines - 1] : 0;
    if (slot == capacity)
        *count = total;
    if (slot >= capacity)
        return;
    long3 fields = 0;
    if (slot < total) {
        uint line = 0;
        for (uint high = lines - 1; line < high;) {
            const uint middle = (line + high) / 2;
            if (ends[middle] > slot)
                high = middle;
            else
                line = middle + 1;
        }
        const uint rank = slot - (line ? ends[line - 1] : 0);
        fields = (long3)(line / classes, line % classes, places[line * most + rank]);
    }
    vstore3(fields, slot, selected);
}
