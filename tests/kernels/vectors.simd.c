#include "tests/kernels/vectors.h"

#include "kernels/simd/vector.h"

#define A(type) ((type)load_bytes(a + i, VECTOR_BYTES))
#define B(type) ((type)load_bytes(b + i, VECTOR_BYTES))
#define NEXT(type) ((type)load_bytes(a + i + VECTOR_BYTES, VECTOR_BYTES))
#define PUT(at, vector) store_bytes(result + (at), (u8v)(vector), VECTOR_BYTES)

#define BINARY(X, name, type) X(name, VECTOR_BYTES, PUT(i, name(A(type), B(type))))
#define UNARY(X, name, type) X(name, VECTOR_BYTES, PUT(i, name(A(type))))
#define WIDEN(X, name)                                                                             \
    X(widen_##name, VECTOR_BYTES,                                                                  \
      (PUT(2 * i, widen_low_##name(A(name##v))),                                                   \
       PUT(2 * i + VECTOR_BYTES, widen_high_##name(A(name##v)))))
#define NARROW(X, name, type) X(name, 2 * VECTOR_BYTES, PUT(i / 2, name(A(type), NEXT(type))))
#define ORDERED(X, name)                                                                           \
    BINARY(X, min_##name, name##v)                                                                 \
    BINARY(X, max_##name, name##v)
#define SATURATING(X, name)                                                                        \
    BINARY(X, add_saturate_##name, name##v)                                                        \
    BINARY(X, subtract_saturate_##name, name##v)
#define ZIP(X, size)                                                                               \
    X(zip_low_##size, VECTOR_BYTES, PUT(i, zip_blocks_low(A(u8v), B(u8v), size)))                  \
    X(zip_high_##size, VECTOR_BYTES, PUT(i, zip_blocks_high(A(u8v), B(u8v), size)))

/* clang-format off */
#define INTEGER_FUNCTIONS(X)                                                                       \
    ORDERED(X, u8) ORDERED(X, i8) ORDERED(X, u16) ORDERED(X, i16) ORDERED(X, u32) ORDERED(X, i32)  \
    SATURATING(X, u8) SATURATING(X, i8) SATURATING(X, u16) SATURATING(X, i16)                      \
    BINARY(X, multiply_high_u16, u16v) BINARY(X, multiply_high_i16, i16v)                          \
    BINARY(X, dot_pairs_i16, i16v) UNARY(X, abs_i16, i16v) UNARY(X, abs_i32, i32v)                 \
    WIDEN(X, u8) WIDEN(X, i8) WIDEN(X, u16) WIDEN(X, i16)                                          \
    NARROW(X, narrow_i16_u8, i16v) NARROW(X, narrow_i16_i8, i16v)                                  \
    NARROW(X, narrow_i32_u16, i32v) NARROW(X, narrow_i32_i16, i32v)                                \
    ZIP(X, 1) ZIP(X, 2) ZIP(X, 4) ZIP(X, 8)                                                        \
    X(shuffle_blocks, VECTOR_BYTES, PUT(i, shuffle_blocks(A(u8v), B(u8v) & 0x8f)))                 \
    X(parts, STRETCH, store_bytes(result, load_bytes(a, b[0] % 17), b[1] % 17))

#define FLOAT_FUNCTIONS(X)                                                                         \
    ORDERED(X, f32) UNARY(X, round_f32, f32v) UNARY(X, floor_f32, f32v)                            \
    X(sqrt_f32, VECTOR_BYTES, PUT(i, sqrt_f32(abs_f32(A(f32v)))))
/* clang-format on */

#define DEFINE(name, step, statement)                                                              \
    static void apply_##name(const uint8_t *a, const uint8_t *b, uint8_t *result)                  \
    {                                                                                              \
        for (int i = 0; i < STRETCH; i += (step))                                                  \
            statement;                                                                             \
    }
INTEGER_FUNCTIONS(DEFINE)
FLOAT_FUNCTIONS(DEFINE)

#define OF_INTEGERS(name, step, statement) {#name, apply_##name, false},
#define OF_FLOATS(name, step, statement) {#name, apply_##name, true},
vector_functions TIERED(functions) = {INTEGER_FUNCTIONS(OF_INTEGERS) FLOAT_FUNCTIONS(OF_FLOATS){0}};
