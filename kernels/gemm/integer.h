/*
 * Products of u8 and i8 matrices, in any mix, on the CPU or on OpenCL:
 *
 *     sums = (A - a_zero) * (B - b_zero) + bias
 *
 * They are exact modulo 2^32. An i32 output gets them as they are, and a u8 or i8 one gets
 * round(sum * multiplier) + output_zero, computed in f32, with ties to even, saturated. Padding
 * counts as a_zero.
 */
#pragma once

#include "kernels/gemm/gemm.h"

enum integer_term { TERM_B_ZERO, TERM_BIAS, TERM_MULTIPLIER, TERM_A_ZERO, TERM_COUNT };

struct integer_terms {
    /*
     * Each has one element for all channels or one for each, or is NULL for 0; a_zero has only one.
     * A zero point fits its matrix's type, the bias is i32, and the multipliers are finite f32.
     */
    struct value *values[TERM_COUNT];
    int output_zero;
    bool batches_are_groups; /* the channels count on through the batches; else they are columns */
};

/* A has a column stride of 1. The product's alpha, beta, addend and finish play no part. */
bool integer_gemm_add(struct builder *builder, const struct gemm *gemm,
                      const struct integer_terms *terms);

/* Its part on the CPU, with no term absent. This alone has a copy for neondot. */
typedef bool integer_product_function(struct builder *builder, struct gemm *gemm,
                                      const struct integer_terms *terms);

#define DECLARE(tier) integer_product_function add_integer_product_##tier;
TIERS(DECLARE)
#undef DECLARE
