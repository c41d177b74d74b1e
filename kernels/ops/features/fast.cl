/* The greatest, over the arcs of nine, of the least lane in the arc. */
int best_arc(short16 circle)
{
    short16 arcs = min(circle, circle.s123456789abcdef0);
    arcs = min(arcs, arcs.s23456789abcdef01);
    arcs = min(min(arcs, arcs.s456789abcdef0123), circle.s89abcdef01234567);
    const short8 eight = max(arcs.lo, arcs.hi);
    const short4 four = max(eight.lo, eight.hi);
    return max(max(four.x, four.y), max(four.z, four.w));
}

kernel void score(global const uchar *image, global uchar *scores, int height, int width,
                  int threshold, int unscored)
{
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= width || y >= height)
        return;
    int contrast = 0;
    if (min(min(y, height - 1 - y), min(x, width - 1 - x)) >= unscored) {
        global const uchar *at = image + y * width + x;
        const int one = width, two = 2 * width, three = 3 * width;
        const short16 circle =
            (short16)(at[-three], at[1 - three], at[2 - two], at[3 - one], at[3], at[3 + one],
                      at[2 + two], at[1 + three], at[three], at[three - 1], at[two - 2],
                      at[one - 3], at[-3], at[-one - 3], at[-two - 2], at[-three - 1]) -
            (short)*at;
        contrast = max(best_arc(circle), best_arc(-circle));
    }
    scores[y * width + x] = contrast > threshold ? contrast - 1 : 0;
}
