/* For vector code: how sums become results. */
#pragma once

#include "kernels/gemm/nest.h"
#include "kernels/gemm/real.h"
#include "kernels/simd/vector.h"

/* Its panels are floats, [taps, depth, columns]. With no addend or residual it reads no more. */
extern const struct microkernel TIERED(f32_microkernel);

/* Lets NaN through. */
INLINE f32v clamp_sums(f32v sums, f32v low, f32v high)
{
#if defined(SIMD_neon)
    return vminq_f32(vmaxq_f32(sums, low), high);
#else
    return min_f32(high, max_f32(low, sums));
#endif
}

/* Part of a row of the output. */
struct span {
    size_t batch, row, column, count;
};

/* Adds the addend and the residual to sums that alpha has scaled, clamps them and stores them. */
void TIERED(store_sums)(const struct gemm *gemm, const struct tensor reads[STORE_READS],
                        struct span span, const float *sums, float *output);

/* Copies between floats with any strides and rows that are `pitch` apart, times `scale`. */
void TIERED(copy_floats)(const float *from, size_t row_stride, size_t column_stride, float *to,
                         size_t pitch, size_t rows, size_t columns, float scale);
