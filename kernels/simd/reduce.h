/* Totals of many lanes. They are kept spread over a vector, in no particular way, until the end. */
#pragma once

#include "kernels/simd/vector.h"

INLINE u32v add_bytes(u32v totals, u8v bytes)
{
#if defined(SIMD_neon)
    return vpadalq_u16(totals, vpaddlq_u8(bytes));
#elif defined(X86)
    return totals + (u32v)X86(sad_epu8)((native)bytes, (native){0});
#else
    const u32v pairs = (u32v)(((u16v)bytes & UINT8_MAX) + ((u16v)bytes >> 8));
    return totals + (pairs & UINT16_MAX) + (pairs >> 16);
#endif
}

INLINE u32v add_squared_bytes(u32v totals, u8v bytes)
{
#if defined(SIMD_neon)
    totals = vpadalq_u16(totals, vmull_u8(vget_low_u8(bytes), vget_low_u8(bytes)));
    return vpadalq_u16(totals, vmull_high_u8(bytes, bytes));
#else
    const i16v even = (i16v)((u16v)bytes & UINT8_MAX), odd = (i16v)((u16v)bytes >> 8);
    return totals + (u32v)(dot_pairs_i16(even, even) + dot_pairs_i16(odd, odd));
#endif
}

INLINE uint32_t total_of(u32v totals)
{
    uint32_t total = 0;
    for (int lane = 0; lane < LANES_32; lane++)
        total += totals[lane];
    return total;
}
