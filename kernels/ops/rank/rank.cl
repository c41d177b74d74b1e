/*
 * T is the type of a key. The first kernel makes keys with the border around them. Each of the
 * others reads members at offsets from a place in those, and gives an image without the part of the
 * border that it has used. The last one flips its keys back into elements.
 */

#define BITS (8 * (int)sizeof(T))

T flip(T bits, int if_clear, int if_set)
{
    return bits ^ (T)(bits >> (BITS - 1) ? if_set : if_clear);
}

kernel void make_keys(global const T *input, global T *keys, int height, int width, int channels,
                      int radius_y, int radius_x, int border, int border_key, int if_clear,
                      int if_set)
{
    const uint i = get_global_id(0), y = get_global_id(1);
    const uint count = (width + 2 * radius_x) * channels;
    if (i >= count || y >= height + 2 * radius_y)
        return;
    const int row = border_index(border, y - radius_y, height);
    const int column = border_index(border, i / channels - radius_x, width);
    keys[y * count + i] =
        row < 0 || column < 0
            ? (T)border_key
            : flip(input[(row * width + column) * channels + i % channels], if_clear, if_set);
}

kernel void extreme(global const T *keys, int pitch, global T *output, int height, int count,
                    int if_clear, int if_set, global const int *members, int member_count, int rank)
{
    const uint i = get_global_id(0), y = get_global_id(1);
    if (i >= count || y >= height)
        return;
    keys += y * pitch + i;
    T kept = keys[members[0]];
    for (int k = 1; k < member_count; k++)
        kept = rank ? max(kept, keys[members[k]]) : min(kept, keys[members[k]]);
    output[y * count + i] = flip(kept, if_clear, if_set);
}

/* The answer is the greatest key with at most `rank` members below it, found bit by bit. */
kernel void bisect(global const T *keys, int pitch, global T *output, int height, int count,
                   int if_clear, int if_set, global const int *members, int member_count, int rank)
{
    const uint i = get_global_id(0), y = get_global_id(1);
    if (i >= count || y >= height)
        return;
    keys += y * pitch + i;
    T found = 0;
    for (T bit = (T)1 << (BITS - 1); bit; bit /= 2) {
        int below = 0;
        for (int k = 0; k < member_count; k++)
            below += keys[members[k]] < (found | bit);
        found |= below <= rank ? bit : 0;
    }
    output[y * count + i] = flip(found, if_clear, if_set);
}

/* The byte that has this rank, which becomes the rank among the keys with that byte. */
int find_byte(const ushort *counts, int *rank)
{
    int byte = 0;
    while (*rank >= counts[byte])
        *rank -= counts[byte++];
    return byte;
}

/*
 * A work item goes down `run` rows with a histogram of the top bytes, which only the members on
 * the top and the bottom change. The lower bytes of wider keys are counted anew for each pixel.
 */
kernel void slide(global const T *keys, int pitch, global T *output, int height, int count,
                  int if_clear, int if_set, global const int *members, int member_count, int rank,
                  global const int *top, global const int *bottom, int edge_count, int run)
{
    const uint i = get_global_id(0), first = get_global_id(1) * run;
    if (i >= count || first >= height)
        return;
    keys += first * pitch + i;
    ushort counts[256] = {0};
    for (int k = 0; k < member_count; k++)
        counts[keys[members[k]] >> (BITS - 8)]++;
    for (uint y = first; y < min(first + run, (uint)height); y++, keys += pitch) {
        for (int k = 0; y > first && k < edge_count; k++) {
            counts[keys[top[k] - pitch] >> (BITS - 8)]--;
            counts[keys[bottom[k]] >> (BITS - 8)]++;
        }
        int left = rank;
        uint found = find_byte(counts, &left);
        for (int shift = BITS - 16; shift >= 0; shift -= 8) {
            ushort lower[256] = {0};
            for (int k = 0; k < member_count; k++) {
                const uint bytes = keys[members[k]] >> shift;
                if (bytes >> 8 == found)
                    lower[bytes & 255]++;
            }
            found = found << 8 | find_byte(lower, &left);
        }
        output[y * count + i] = flip(found, if_clear, if_set);
    }
}
