/* Follows a route. */
#pragma once

#include "kernels/ops/geometry/route.h"
#include "kernels/simd/gather.h"

/* The generic tier shuffles byte by byte, so more copies of a loop would only make it large. */
#if defined(SIMD_generic)
#define IS_COMMON(count, constant) false
#else
#define IS_COMMON(count, constant) ((count) == (constant))
#endif

/* Calls function(..., windows), with a constant for the commonest counts. */
#define WITH_WINDOWS(route, function, ...)                                                         \
    (IS_COMMON((route).windows, 1)   ? function(__VA_ARGS__, 1)                                    \
     : IS_COMMON((route).windows, 2) ? function(__VA_ARGS__, 2)                                    \
     : IS_COMMON((route).windows, 3) ? function(__VA_ARGS__, 3)                                    \
                                     : function(__VA_ARGS__, (route).windows))

/* The next vector. It moves the route on, so a row function takes a copy of it. */
INLINE u8v route_next(struct route *route, const void *row, size_t windows)
{
    u8v vector = {0};
    do {
        vector |= shuffle_blocks(gather_blocks(row, route->starts),
                                 load_u8(route->indexes, VECTOR_BYTES));
        route->starts += BLOCKS;
        route->indexes += VECTOR_BYTES;
    } while (--windows);
    return vector;
}

/* For lanes of 32 bits, from u8, u16, i16 or f32. */
INLINE f32v route_next_f32(struct route *route, const void *row, acld_dtype dtype, size_t windows)
{
    const i32v bits = (i32v)route_next(route, row, windows);
    const int32_t sign = dtype == ACLD_I16 ? 0x8000 : 0;
    return dtype == ACLD_F32 ? (f32v)bits : to_f32((bits ^ sign) - sign);
}
