/* As in arithmetic.h and broadcast.h. */
enum { ADD, SUBTRACT, ABSDIFF, MULTIPLY, AND, OR, XOR };

struct broadcast {
    uint rank, extents[8], strides[8];
};

uint source_index(global const struct broadcast *broadcast, uint index)
{
    uint source = 0;
    for (uint axis = 0; axis < broadcast->rank; axis++) {
        const uint extent = broadcast->extents[axis];
        if (index < extent)
            return source + index * broadcast->strides[axis];
        source += index % extent * broadcast->strides[axis];
        index /= extent;
    }
    return source;
}

long multiply(long a, long b, bool wraps, int shift)
{
    const long product = (ulong)a * (ulong)b;
    if (!wraps && mul_hi(a, b) != product >> 63)
        return (a ^ b) < 0 ? LONG_MIN : LONG_MAX;
    return (product + (product < 0 ? (1 << shift) - 1 : 0)) >> shift;
}

long combine_integers(int operation, long a, long b, bool wraps, int shift)
{
    switch (operation) {
    case ADD:
        return wraps ? (long)((ulong)a + (ulong)b) : add_sat(a, b);
    case SUBTRACT:
        return wraps ? (long)((ulong)a - (ulong)b) : sub_sat(a, b);
    case ABSDIFF:
        return sub_sat(max(a, b), min(a, b));
    case MULTIPLY:
        return multiply(a, b, wraps, shift);
    default:
        return operation == AND ? a & b : operation == OR ? a | b : a ^ b;
    }
}

kernel void arithmetic(global const void *first, global const void *second, global void *output,
                       global const struct broadcast *broadcasts, int first_type, int second_type,
                       int to, uint count, int operation, int overflow, int rounding, int in_f32,
                       float scale, int shift)
{
    const uint i = get_global_id(0);
    if (i >= count)
        return;
    const uint j = source_index(&broadcasts[0], i), k = source_index(&broadcasts[1], i);
    if (!in_f32) {
        const long a = load_integer(first_type, first, j), b = load_integer(second_type, second, k);
        const long result = combine_integers(operation, a, b, overflow == OVERFLOW_WRAP, shift);
        store_integer(to, output, i, result, overflow);
        return;
    }
    const float a = load_float(first_type, first, j), b = load_float(second_type, second, k);
    const float result = operation == ADD        ? a + b
                         : operation == SUBTRACT ? a - b
                         : operation == ABSDIFF  ? fabs(a - b)
                                                 : a * b * scale;
    if (to == F16 || to == F32)
        store_float(to, output, i, result);
    else /* The product of two integers and a finite scale is never NaN. */
        store_integer(to, output, i,
                      convert_long_sat(rounding == ROUNDING_NEAREST ? rint(result) : result),
                      overflow);
}
