/* For vector code: the folds of fold.h on lanes, and along a row. The kind is a constant. */
#pragma once

#include "kernels/ops/reduction/fold.h"
#include "kernels/simd/across.h"
#include "kernels/simd/maths.h"

/* Totals that are kept apart, so that one need not wait for the last. */
enum { CHAINS = 4 };

/* Lanes that hold places are the bits of u32s. UINT32_MAX stands for the last place. */
INLINE f32v fold_identity(enum fold_kind kind)
{
    if (kind == FOLD_FIRST)
        return (f32v)splat_u32(UINT32_MAX);
    return splat_f32(kind == FOLD_MIN   ? INFINITY
                     : kind == FOLD_MAX ? -INFINITY
                                        : (float)(kind == FOLD_PRODUCT));
}

INLINE f32v fold_term(enum fold_kind kind, f32v x, f32v centre, i32v places)
{
    switch (kind) {
    case FOLD_SUM:
        return x - centre;
    case FOLD_ABSOLUTE:
        return abs_f32(x - centre);
    case FOLD_SQUARE:
        return (x - centre) * (x - centre);
    case FOLD_EXP:
        return exp_nonpositive_f32(x - centre);
    case FOLD_FIRST:
    case FOLD_LAST:
        return select_f32((x == centre) | nan_lanes(x), (f32v)places, fold_identity(kind));
    default:
        return x;
    }
}

INLINE f32v fold_join(enum fold_kind kind, f32v a, f32v b)
{
    switch (kind) {
    case FOLD_PRODUCT:
        return a * b;
    case FOLD_MIN:
        return (f32v)((i32v)min_f32(a, b) | nan_lanes(a) | nan_lanes(b));
    case FOLD_MAX:
        return (f32v)((i32v)max_f32(a, b) | nan_lanes(a) | nan_lanes(b));
    case FOLD_FIRST:
        return (f32v)min_u32((u32v)a, (u32v)b);
    case FOLD_LAST:
        return (f32v)max_u32((u32v)a, (u32v)b);
    default:
        return a + b;
    }
}

/* The result is in every lane. */
INLINE f32v fold_lanes(enum fold_kind kind, f32v lanes)
{
    UNROLLED
    for (int distance = LANES_32 / 2; distance > 0; distance /= 2)
        lanes = fold_join(kind, lanes, exchange_lanes(lanes, distance));
    return lanes;
}

INLINE f32v fold_chains(enum fold_kind kind, const f32v chains[CHAINS])
{
    return fold_join(kind, fold_join(kind, chains[0], chains[1]),
                     fold_join(kind, chains[2], chains[3]));
}

/* The places from `first` up to `end`. The result is in every lane. */
INLINE f32v fold_row(enum fold_kind kind, const float *row, size_t first, size_t end, f32v centre)
{
    const f32v identity = fold_identity(kind);
    f32v chains[CHAINS] = {identity, identity, identity, identity};
    for (; first + CHAINS * LANES_32 <= end; first += CHAINS * LANES_32) {
        UNROLLED
        for (int k = 0; k < CHAINS; k++) {
            const size_t x = first + (size_t)k * LANES_32;
            if (k * VECTOR_BYTES % CACHE_LINE == 0)
                read_ahead(row + x);
            const f32v term =
                fold_term(kind, load_f32(row + x, LANES_32), centre, lane_numbers() + (int32_t)x);
            chains[k] = fold_join(kind, term, chains[k]);
        }
    }
    f32v total = fold_chains(kind, chains);
    EACH_VECTOR(x, n, end - first, LANES_32, {
        const f32v term = fold_term(kind, load_floats(row + first + x, n), centre,
                                    lane_numbers() + (int32_t)first + (int32_t)x);
        total = fold_join(kind, first_lanes(term, n, identity), total);
    });
    return fold_lanes(kind, total);
}
