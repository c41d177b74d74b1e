/* kernels/simd/polar.h explains the arithmetic. */

int nearest_root(uint square)
{
    const int bounded = min(square, 1u << 30), root = sqrt((float)bounded);
    return root + (bounded > root * root + root);
}

float magnitude(float x, float y, bool is_i16, bool is_l1)
{
    if (is_l1)
        return fabs(x) + fabs(y);
    if (is_i16)
        return nearest_root((uint)((int)x * (int)x) + (uint)((int)y * (int)y));
    return sqrt(x * x + y * y);
}

float octant_radians(float x, float y, bool is_i16)
{
    const float smaller = fabs(y) > fabs(x) ? fabs(x) : fabs(y);
    const float larger = fabs(y) > fabs(x) ? fabs(y) : fabs(x);
    if (!is_i16)
        return atan(smaller / (larger == 0 ? 1 : larger));
    const float z = divide_exactly(smaller, max(larger, 1.0f));
    return (0.2447f + 0.0663f * z) * (z * (1 - z)) + M_PI_4_F * z;
}

kernel void polar(global const void *xs, global const void *ys, global void *output, int dtype,
                  uint count, int is_phase, int is_l1, int is_signed, float turn, float per_radian)
{
    const uint i = get_global_id(0);
    if (i >= count)
        return;
    const float x = load_float(dtype, xs, i), y = load_float(dtype, ys, i);
    if (!is_phase) {
        store_float(dtype == I16 ? I16 : F32, output, i, magnitude(x, y, dtype == I16, is_l1));
        return;
    }
    float angle = octant_radians(x, y, dtype == I16) * per_radian;
    angle = fabs(y) > fabs(x) ? 0.25f * turn - angle : angle;
    angle = x < 0 ? 0.5f * turn - angle : angle;
    angle = y < 0 ? turn - angle : angle;
    angle = y < 0 && !is_signed ? angle - 0.5f * turn : angle;
    if (dtype == I16)
        ((global uchar *)output)[i] = (int)(angle + 0.5f);
    else
        ((global float *)output)[i] = angle;
}
