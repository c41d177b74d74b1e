/* The portable tier, lane by lane: the definition of every function that the other tiers have. */
#pragma once

#include <math.h>

#include "kernels/simd/partial.h"

/* Defines a function whose lane i is the expression. */
#define LANEWISE(result, name, parameters, expression)                                             \
    INLINE result name parameters                                                                  \
    {                                                                                              \
        result lanes = {0};                                                                        \
        enum { count = sizeof lanes / sizeof lanes[0] };                                           \
        for (int i = 0; i < count; i++)                                                            \
            lanes[i] = (__typeof__(lanes[0]))(expression);                                         \
        return lanes;                                                                              \
    }
#define BINARY(name, type, expression) LANEWISE(type, name, (type a, type b), expression)
#define WIDEN(name, wide)                                                                          \
    LANEWISE(wide, widen_low_##name, (name##v a), a[i])                                            \
    LANEWISE(wide, widen_high_##name, (name##v a), a[count + i])
#define NARROW(name, narrow, wide, lowest, highest)                                                \
    LANEWISE(narrow, name, (wide a, wide b),                                                       \
             clamp(i < count / 2 ? a[i] : b[i - count / 2], lowest, highest))

/* clang-format off */
BINARY(min_u8, u8v, a[i] < b[i] ? a[i] : b[i])
BINARY(max_u8, u8v, a[i] > b[i] ? a[i] : b[i])
BINARY(min_i8, i8v, a[i] < b[i] ? a[i] : b[i])
BINARY(max_i8, i8v, a[i] > b[i] ? a[i] : b[i])
BINARY(min_u16, u16v, a[i] < b[i] ? a[i] : b[i])
BINARY(max_u16, u16v, a[i] > b[i] ? a[i] : b[i])
BINARY(min_i16, i16v, a[i] < b[i] ? a[i] : b[i])
BINARY(max_i16, i16v, a[i] > b[i] ? a[i] : b[i])
BINARY(min_u32, u32v, a[i] < b[i] ? a[i] : b[i])
BINARY(max_u32, u32v, a[i] > b[i] ? a[i] : b[i])
BINARY(min_i32, i32v, a[i] < b[i] ? a[i] : b[i])
BINARY(max_i32, i32v, a[i] > b[i] ? a[i] : b[i])
/* A NaN in `a` gives b. Tiers differ on a NaN in `b`, and on which zero is the smaller. */
BINARY(min_f32, f32v, a[i] < b[i] ? a[i] : b[i])
BINARY(max_f32, f32v, a[i] > b[i] ? a[i] : b[i])

BINARY(add_saturate_u8, u8v, clamp(a[i] + b[i], 0, UINT8_MAX))
BINARY(add_saturate_i8, i8v, clamp(a[i] + b[i], INT8_MIN, INT8_MAX))
BINARY(add_saturate_u16, u16v, clamp(a[i] + b[i], 0, UINT16_MAX))
BINARY(add_saturate_i16, i16v, clamp(a[i] + b[i], INT16_MIN, INT16_MAX))
BINARY(subtract_saturate_u8, u8v, clamp(a[i] - b[i], 0, UINT8_MAX))
BINARY(subtract_saturate_i8, i8v, clamp(a[i] - b[i], INT8_MIN, INT8_MAX))
BINARY(subtract_saturate_u16, u16v, clamp(a[i] - b[i], 0, UINT16_MAX))
BINARY(subtract_saturate_i16, i16v, clamp(a[i] - b[i], INT16_MIN, INT16_MAX))

BINARY(multiply_high_u16, u16v, (uint32_t)a[i] * b[i] >> 16)
BINARY(multiply_high_i16, i16v, a[i] * b[i] >> 16)
LANEWISE(i32v, dot_pairs_i16, (i16v a, i16v b),
         (int64_t)a[2 * i] * b[2 * i] + a[2 * i + 1] * b[2 * i + 1])

/* Unsigned, so that the lowest value has a result. */
LANEWISE(u16v, abs_i16, (i16v a), a[i] < 0 ? -a[i] : a[i])
LANEWISE(u32v, abs_i32, (i32v a), a[i] < 0 ? -(int64_t)a[i] : a[i])

WIDEN(u8, u16v)
WIDEN(i8, i16v)
WIDEN(u16, u32v)
WIDEN(i16, i32v)

/* All of `a`, then all of `b`, saturated. */
NARROW(narrow_i16_u8, u8v, i16v, 0, UINT8_MAX)
NARROW(narrow_i16_i8, i8v, i16v, INT8_MIN, INT8_MAX)
NARROW(narrow_i32_u16, u16v, i32v, 0, UINT16_MAX)
NARROW(narrow_i32_i16, i16v, i32v, INT16_MIN, INT16_MAX)

/* To the nearest integer, ties to even, for lanes that fit. */
LANEWISE(i32v, round_f32, (f32v a), rintf(a[i]))
LANEWISE(f32v, floor_f32, (f32v a), floorf(a[i]))
LANEWISE(f32v, sqrt_f32, (f32v a), sqrtf(a[i]))
/* Rounded once or twice, by tier: not for a float that becomes an integer. */
LANEWISE(f32v, multiply_add_f32, (f32v a, f32v b, f32v c), a[i] * b[i] + c[i])

/* In each block, elements of `size` bytes from `a` and `b` in turn, out of one half of each. */
LANEWISE(u8v, zip_blocks_low, (u8v a, u8v b, size_t size),
         (i / size % 2 ? b : a)[i / size / 2 * size + i % size])
LANEWISE(u8v, zip_blocks_high, (u8v a, u8v b, size_t size),
         (i / size % 2 ? b : a)[count / 2 + i / size / 2 * size + i % size])

LANEWISE(u32v, load_quarter_u8, (const uint8_t *from), from[i])
/* clang-format on */

#undef LANEWISE
#undef BINARY
#undef WIDEN
#undef NARROW

/*
 * In each block, the bytes of the table's block at these indexes, or 0 from 128 on. Inlined, it
 * would take most of the time of a build.
 */
static __attribute__((noinline, unused, const)) u8v shuffle_blocks(u8v table, u8v indexes)
{
    u8v lanes = {0};
    for (int i = 0; i < BLOCK_BYTES; i++)
        lanes[i] = indexes[i] < BLOCK_BYTES ? table[indexes[i]] : 0;
    return lanes;
}

/* The other half is unspecified. */
INLINE u8v load_half(const void *from)
{
    u8v vector = {0};
    memcpy(&vector, from, VECTOR_BYTES / 2);
    return vector;
}

INLINE void store_half(void *to, u8v vector)
{
    memcpy(to, &vector, VECTOR_BYTES / 2);
}

/* Block k is at k * stride bytes. */
INLINE u8v load_blocks(const void *from, ptrdiff_t stride)
{
    u8v vector;
    memcpy(&vector, from, BLOCK_BYTES);
    return vector;
}

INLINE void store_blocks(void *to, ptrdiff_t stride, u8v vector)
{
    memcpy(to, &vector, BLOCK_BYTES);
}

INLINE bool any_set(u8v vector)
{
    uint64_t halves[2];
    memcpy(halves, &vector, sizeof halves);
    return (halves[0] | halves[1]) != 0;
}
