/*
 * One level of tracker.c, float for float. The items of a work-group share out a point's window,
 * and all of them then take the same step.
 */

enum { MAX_WINDOW = 63, BILINEAR_BITS = 14, PIXEL_BITS = 5, MAX_GROUP = 32 };

struct level {
    int height, width, border, border_value, extends, size;
};

struct square {
    int2 corner;
    int4 weights;
};

float reciprocal(float value)
{
    int exponent;
    const long mantissa = frexp(value, &exponent) * 0x1p24f;
    return ldexp(convert_float_rte((1L << 62) / mantissa), 24 - 62 - exponent);
}

bool is_in_reach(struct level level, float2 centre)
{
    if (!all(fabs(centre) < 0x1p30f))
        return false;
    const int2 first = convert_int2(floor(centre)) - level.size / 2, end = first + level.size;
    const int2 sides = (int2)(level.width, level.height);
    return level.extends ? all(end >= 0 && first < sides) : all(first >= 0 && end < sides);
}

struct square square_at(struct level level, float2 centre)
{
    const float2 far = centre - floor(centre), near = 1 - far;
    const float3 shares = (float3)(near.x * near.y, far.x * near.y, near.x * far.y);
    const int3 weights = convert_int3(shares * (1 << BILINEAR_BITS) + 0.5f);
    return (struct square){
        convert_int2(floor(centre)) - level.size / 2,
        (int4)(weights, (1 << BILINEAR_BITS) - weights.x - weights.y - weights.z)};
}

int pixel_at(struct level level, global const uchar *image, int y, int x)
{
    y = border_index(level.border, y, level.height);
    x = border_index(level.border, x, level.width);
    return y < 0 || x < 0 ? level.border_value : image[y * level.width + x];
}

/* The pixel at `place`, the one after it, and the two below them. */
int4 four_at(struct level level, global const uchar *image, int2 place)
{
    return (int4)(pixel_at(level, image, place.y, place.x),
                  pixel_at(level, image, place.y, place.x + 1),
                  pixel_at(level, image, place.y + 1, place.x),
                  pixel_at(level, image, place.y + 1, place.x + 1));
}

int blend(int4 four, int4 weights)
{
    four *= weights;
    return (four.x + four.y + four.z + four.w + (1 << (BILINEAR_BITS - 1))) >> BILINEAR_BITS;
}

int2 place_of(struct level level, struct square square, int index)
{
    return square.corner + (int2)(index % level.size, index / level.size);
}

short2 sample_slopes(struct level level, global const uchar *image, struct square square, int index)
{
    const int2 place = place_of(level, square, index);
    int4 across = 0, down = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++) {
            const int4 four = four_at(level, image, place + (int2)(x, y));
            across += x * (y ? 3 : 10) * four;
            down += y * (x ? 3 : 10) * four;
        }
    const int4 xs = place.x + (int4)(0, 1, 0, 1), ys = place.y + (int4)(0, 0, 1, 1);
    const int4 weights =
        square.weights & (xs >= 0 && xs < level.width && ys >= 0 && ys < level.height);
    return (short2)(blend(across, weights), blend(down, weights));
}

long2 correlate(struct level level, global const uchar *image, float2 centre,
                local const short2 *slopes)
{
    const struct square square = square_at(level, centre);
    long2 sums = 0;
    for (int i = get_local_id(0); i < level.size * level.size; i += get_local_size(0)) {
        const int4 four = four_at(level, image, place_of(level, square, i));
        sums += convert_long2(blend(four << PIXEL_BITS, square.weights) * convert_int2(slopes[i]));
    }
    return sums;
}

/* Adds up the work-group's sums, for each of its items. */
float4 scaled_total(long4 own, local long4 *shares)
{
    shares[get_local_id(0)] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    long4 total = 0;
    for (int i = 0; i < get_local_size(0); i++)
        total += shares[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    return convert_float4_rte(total) * 0x1p-20f;
}

kernel void refine(global const uchar *previous, global const uchar *next,
                   global const float *points, global const float *guesses,
                   global const uint *limit, global float *moved, global uchar *found, uint count,
                   int has_limit, int height, int width, int border, int border_value, int extends,
                   int size, int iterations, float least_step, float least, float point_scale,
                   float guess_scale)
{
    local short2 slopes[MAX_WINDOW * MAX_WINDOW];
    local long4 shares[MAX_GROUP];
    const uint index = get_group_id(0), safe = min(index, count - 1);
    const struct level level = {height, width, border, border_value, extends, size};
    const bool is_wanted = index < count && (!has_limit || index < *limit);
    const float2 point = vload2(safe, points) * point_scale;
    float2 guess = is_wanted ? vload2(safe, guesses) * guess_scale : 0;
    bool is_found = is_wanted && is_in_reach(level, point);

    long4 matrix = 0;
    long2 wanted = 0;
    if (is_found) {
        const struct square square = square_at(level, point);
        for (int i = get_local_id(0); i < size * size; i += get_local_size(0)) {
            const int2 slope = convert_int2(slopes[i] = sample_slopes(level, previous, square, i));
            matrix += convert_long4(slope.xxyy * slope.xyyy);
        }
        wanted = correlate(level, previous, point, slopes);
    }
    const float4 total = scaled_total(matrix, shares);
    const float xx = total.x, xy = total.y, yy = total.z, determinant = xx * yy - xy * xy;
    is_found &= xx >= least && yy >= least && (xx - least) * (yy - least) >= xy * xy &&
                determinant >= 1e-7f;

    const float inverse = reciprocal(is_found ? determinant : 1);
    float2 last = INFINITY;
    bool is_done;
    do {
        is_found &= is_in_reach(level, guess);
        const long2 own = is_found ? correlate(level, next, guess, slopes) - wanted : 0;
        const float2 error = scaled_total(own.xyxy, shares).xy;
        const float2 step = (xy * error.yx - (float2)(yy, xx) * error) * inverse;
        const bool is_short = step.x * step.x + step.y * step.y <= least_step;
        const bool swings = !is_short && all(fabs(step + last) < 0.01f);
        if (is_found)
            guess = swings ? guess + step - step * 0.5f : guess + step;
        last = step;
        is_done = !is_found || is_short || swings || --iterations == 0;
    } while (!is_done);

    if (get_local_id(0) == 0 && index < count) {
        vstore2(guess, index, moved);
        found[index] = is_found;
    }
}
