/* As make_table() in equalize_histogram.c, with a work item for each level. */
kernel void make_table(global const uint *counts, global uchar *table, uint total)
{
    const uint level = get_global_id(0);
    if (level > 255)
        return;
    ulong darkest = 0, brighter = 0;
    for (uint below = 0; below <= level; below++) {
        brighter += darkest ? counts[below] : 0;
        darkest = darkest ? darkest : counts[below];
    }
    const ulong spread = total - darkest;
    table[level] = spread ? (255 * brighter + spread / 2) / spread : level;
}
