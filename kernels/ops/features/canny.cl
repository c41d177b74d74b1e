/*
 * canny.h explains strengths and sectors. Hysteresis is a union-find over the crests, so that two
 * launches do it however long an edge is. Pixel i is node i + 1. Node 0 is the root of all that is
 * an edge, and every other parent is an earlier node, so no loop can form.
 */

enum { SECTOR_LEVEL, SECTOR_UPRIGHT, SECTOR_FALLING, SECTOR_RISING };

#define TANGENT 13573u
#define TANGENT_BITS 15
#define EDGE 0u

kernel void measure(global const void *all_dx, global const void *all_dy, int dtype, uint count,
                    uint channels, int is_l2, global int *strengths, global uchar *sectors)
{
    const uint i = get_global_id(0);
    if (i >= count)
        return;
    int dx = 0, dy = 0, best = 0;
    for (uint c = i * channels; c < (i + 1) * channels; c++) {
        const float x = load_float(dtype, all_dx, c), y = load_float(dtype, all_dy, c);
        const int strength = is_l2 ? as_int(x * x + y * y) : (int)(fabs(x) + fabs(y));
        if (strength > best) {
            best = strength;
            dx = x;
            dy = y;
        }
    }
    const uint across = abs(dx), down = abs(dy), shallow = across * TANGENT >> TANGENT_BITS;
    strengths[i] = best;
    sectors[i] = down <= shallow               ? SECTOR_LEVEL
                 : down > 2 * across + shallow ? SECTOR_UPRIGHT
                 : (dx ^ dy) >= 0              ? SECTOR_FALLING
                                               : SECTOR_RISING;
}

int strength_at(global const int *strengths, uint height, uint width, uint y, uint x)
{
    return y < height && x < width ? strengths[y * width + x] : 0;
}

kernel void thin(global const int *strengths, global const uchar *sectors, uint height, uint width,
                 int low, int high, global uchar *crests, global uint *parents)
{
    const uint x = get_global_id(0), y = get_global_id(1), i = y * width + x;
    if (x >= width || y >= height)
        return;
    const int strength = strengths[i], sector = sectors[i];
    const int down = sector != SECTOR_LEVEL;
    const int right = sector == SECTOR_RISING ? -1 : sector != SECTOR_UPRIGHT;
    crests[i] = strength > low &&
                strength > strength_at(strengths, height, width, y - down, x - right) &&
                strength + (sector < SECTOR_FALLING) >
                    strength_at(strengths, height, width, y + down, x + right);
    parents[i] = strength > high ? EDGE : i + 1;
}

/* Others change the parents meanwhile, and OpenCL 1.2 has no atomic load. */
uint parent_of(global uint *parents, uint node)
{
    return node == EDGE ? EDGE : atomic_or(&parents[node - 1], 0);
}

/* It halves the path on its way, which keeps later searches short. */
uint root_of(global uint *parents, uint node)
{
    for (;;) {
        const uint parent = parent_of(parents, node);
        if (parent == node)
            return parent;
        const uint grandparent = parent_of(parents, parent);
        if (grandparent == parent)
            return parent;
        atomic_min(&parents[node - 1], grandparent);
        node = grandparent;
    }
}

/* The exchange fails only if another work item has made progress, so none waits for another. */
void unite(global uint *parents, uint a, uint b)
{
    for (;;) {
        b = root_of(parents, b);
        a = root_of(parents, a);
        const uint later = max(a, b);
        if (a == b || atomic_cmpxchg(&parents[later - 1], later, min(a, b)) == later)
            return;
    }
}

/* Each crest joins those among its four earlier neighbours. */
kernel void join(global const uchar *crests, global uint *parents, uint height, uint width)
{
    const uint x = get_global_id(0), y = get_global_id(1), i = y * width + x;
    if (x >= width || y >= height || !crests[i])
        return;
    for (int k = 0; k < 4; k++) {
        const uint row = y + k / 3 - 1, column = x + k % 3 - 1;
        if (row < height && column < width && crests[row * width + column])
            unite(parents, i + 1, row * width + column + 1);
    }
}

kernel void paint(global const uchar *crests, global uint *parents, uint count, global uchar *edges)
{
    const uint i = get_global_id(0);
    if (i < count)
        edges[i] = crests[i] && root_of(parents, i + 1) == EDGE ? UCHAR_MAX : 0;
}
