/*
 * What AVX2 and AVX-512 spell alike. The including header defines `native`,
 * X86(), low_half(), high_half() and packs_in_order(). generic.h says what each function does.
 */
#pragma once

#define BINARY(name, result, type, intrinsic)                                                      \
    INLINE result name(type a, type b)                                                             \
    {                                                                                              \
        return (result)X86(intrinsic)((native)a, (native)b);                                       \
    }
#define UNARY(name, result, type, expression)                                                      \
    INLINE result name(type a)                                                                     \
    {                                                                                              \
        return (result)(expression);                                                               \
    }
#define WIDEN(name, wide, intrinsic)                                                               \
    UNARY(widen_low_##name, wide, name##v, X86(intrinsic)(low_half((native)a)))                    \
    UNARY(widen_high_##name, wide, name##v, X86(intrinsic)(high_half((native)a)))
#define NARROW(name, narrow, wide, intrinsic)                                                      \
    INLINE narrow name(wide a, wide b)                                                             \
    {                                                                                              \
        return (narrow)packs_in_order(X86(intrinsic)((native)a, (native)b));                       \
    }

BINARY(min_u8, u8v, u8v, min_epu8)
BINARY(max_u8, u8v, u8v, max_epu8)
BINARY(min_i8, i8v, i8v, min_epi8)
BINARY(max_i8, i8v, i8v, max_epi8)
BINARY(min_u16, u16v, u16v, min_epu16)
BINARY(max_u16, u16v, u16v, max_epu16)
BINARY(min_i16, i16v, i16v, min_epi16)
BINARY(max_i16, i16v, i16v, max_epi16)
BINARY(min_u32, u32v, u32v, min_epu32)
BINARY(max_u32, u32v, u32v, max_epu32)
BINARY(min_i32, i32v, i32v, min_epi32)
BINARY(max_i32, i32v, i32v, max_epi32)

BINARY(add_saturate_u8, u8v, u8v, adds_epu8)
BINARY(add_saturate_i8, i8v, i8v, adds_epi8)
BINARY(add_saturate_u16, u16v, u16v, adds_epu16)
BINARY(add_saturate_i16, i16v, i16v, adds_epi16)
BINARY(subtract_saturate_u8, u8v, u8v, subs_epu8)
BINARY(subtract_saturate_i8, i8v, i8v, subs_epi8)
BINARY(subtract_saturate_u16, u16v, u16v, subs_epu16)
BINARY(subtract_saturate_i16, i16v, i16v, subs_epi16)

BINARY(multiply_high_u16, u16v, u16v, mulhi_epu16)
BINARY(multiply_high_i16, i16v, i16v, mulhi_epi16)
BINARY(dot_pairs_i16, i32v, i16v, madd_epi16)
BINARY(shuffle_blocks, u8v, u8v, shuffle_epi8)

UNARY(abs_i16, u16v, i16v, X86(abs_epi16)((native)a))
UNARY(abs_i32, u32v, i32v, X86(abs_epi32)((native)a))
UNARY(round_f32, i32v, f32v, X86(cvtps_epi32)(a))
UNARY(floor_f32, f32v, f32v, X86(floor_ps)(a))
UNARY(sqrt_f32, f32v, f32v, X86(sqrt_ps)(a))

WIDEN(u8, u16v, cvtepu8_epi16)
WIDEN(i8, i16v, cvtepi8_epi16)
WIDEN(u16, u32v, cvtepu16_epi32)
WIDEN(i16, i32v, cvtepi16_epi32)

NARROW(narrow_i16_u8, u8v, i16v, packus_epi16)
NARROW(narrow_i16_i8, i8v, i16v, packs_epi16)
NARROW(narrow_i32_u16, u16v, i32v, packus_epi32)
NARROW(narrow_i32_i16, i16v, i32v, packs_epi32)

#undef BINARY
#undef UNARY
#undef WIDEN
#undef NARROW

INLINE f32v min_f32(f32v a, f32v b)
{
    return X86(min_ps)(a, b);
}

INLINE f32v max_f32(f32v a, f32v b)
{
    return X86(max_ps)(a, b);
}

INLINE f32v multiply_add_f32(f32v a, f32v b, f32v c)
{
    return X86(fmadd_ps)(a, b, c);
}

INLINE u8v zip_blocks_low(u8v left, u8v right, size_t size)
{
    const native a = (native)left, b = (native)right;
    return (u8v)(size == 1   ? X86(unpacklo_epi8)(a, b)
                 : size == 2 ? X86(unpacklo_epi16)(a, b)
                 : size == 4 ? X86(unpacklo_epi32)(a, b)
                             : X86(unpacklo_epi64)(a, b));
}

INLINE u8v zip_blocks_high(u8v left, u8v right, size_t size)
{
    const native a = (native)left, b = (native)right;
    return (u8v)(size == 1   ? X86(unpackhi_epi8)(a, b)
                 : size == 2 ? X86(unpackhi_epi16)(a, b)
                 : size == 4 ? X86(unpackhi_epi32)(a, b)
                             : X86(unpackhi_epi64)(a, b));
}
