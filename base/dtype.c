#include "base/dtype.h"

#include <math.h>
#include <string.h>

const char *const dtype_names[] = {"u8",  "i8",  "u16", "i16", "u32",  "i32",
                                   "i64", "f16", "f32", "f64", "bool", NULL};

const struct dtype dtypes[] = {
    [ACLD_U8] = {1, false, 0, UINT8_MAX},
    [ACLD_I8] = {1, false, INT8_MIN, INT8_MAX},
    [ACLD_U16] = {2, false, 0, UINT16_MAX},
    [ACLD_I16] = {2, false, INT16_MIN, INT16_MAX},
    [ACLD_U32] = {4, false, 0, UINT32_MAX},
    [ACLD_I32] = {4, false, INT32_MIN, INT32_MAX},
    [ACLD_I64] = {8, false, -0x1p63, 0x1p63},
    [ACLD_F16] = {2, true, -INFINITY, INFINITY},
    [ACLD_F32] = {4, true, -INFINITY, INFINITY},
    [ACLD_F64] = {8, true, -INFINITY, INFINITY},
    [ACLD_BOOL] = {1, false, 0, 1},
};

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00, HALF_NAN = 0x7e00, HALF_ONE_UNIT = 0x400 };

static double from_half(uint16_t half)
{
    const unsigned exponent = (half & HALF_INFINITY) / HALF_ONE_UNIT, fraction = half % 0x400;
    double size = fraction * 0x1p-24;
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    else if (exponent > 0)
        size = (fraction + HALF_ONE_UNIT) * 0x1p-25 * (1u << exponent);
    return half & HALF_SIGN ? -size : size;
}

static uint16_t to_half(double value)
{
    const unsigned sign = signbit(value) ? HALF_SIGN : 0;
    if (isnan(value))
        return (uint16_t)(sign | HALF_NAN);
    if (fabs(value) >= 65520)
        return (uint16_t)(sign | HALF_INFINITY);
    double units = fabs(value) * 0x1p24;
    unsigned exponent = 0;
    for (; units >= 2 * HALF_ONE_UNIT; exponent++)
        units /= 2;
    /* Adding 2^52 rounds to nearest even. A carry runs into the exponent, as it should. */
    return (uint16_t)(sign | (exponent * HALF_ONE_UNIT + (unsigned)(units + 0x1p52 - 0x1p52)));
}

double element_get(acld_dtype dtype, const void *elements, size_t index)
{
    switch (dtype) {
    case ACLD_U8:
        return ((const uint8_t *)elements)[index];
    case ACLD_I8:
        return ((const int8_t *)elements)[index];
    case ACLD_U16:
        return ((const uint16_t *)elements)[index];
    case ACLD_I16:
        return ((const int16_t *)elements)[index];
    case ACLD_U32:
        return ((const uint32_t *)elements)[index];
    case ACLD_I32:
        return ((const int32_t *)elements)[index];
    case ACLD_I64:
        return (double)((const int64_t *)elements)[index];
    case ACLD_F16:
        return from_half(((const uint16_t *)elements)[index]);
    case ACLD_F32:
        return ((const float *)elements)[index];
    case ACLD_F64:
        return ((const double *)elements)[index];
    case ACLD_BOOL:
        break;
    }
    return ((const uint8_t *)elements)[index] != 0;
}

static int64_t to_integer(const struct dtype *type, double value)
{
    if (isnan(value))
        return 0;
    if (value >= 0x1p63 && type->size == sizeof(int64_t))
        return INT64_MAX;
    return (int64_t)(value < type->lowest    ? type->lowest
                     : value > type->highest ? type->highest
                                             : value);
}

void element_set(acld_dtype dtype, void *elements, size_t index, double value)
{
    if (dtype == ACLD_F16) {
        ((uint16_t *)elements)[index] = to_half(value);
    } else if (dtype == ACLD_F32) {
        ((float *)elements)[index] = (float)value;
    } else if (dtype == ACLD_F64) {
        ((double *)elements)[index] = value;
    } else {
        /* The low bytes come first: the build refuses big-endian machines. */
        const int64_t integer = dtype == ACLD_BOOL ? value != 0 : to_integer(&dtypes[dtype], value);
        memcpy((char *)elements + index * dtype_size(dtype), &integer, dtype_size(dtype));
    }
}
