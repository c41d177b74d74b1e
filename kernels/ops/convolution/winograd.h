/*
 * Winograd's way to convolve with a 3x3 kernel. Squares of the input and the kernel are evaluated
 * as polynomials at a few points, multiplied point by point, and interpolated. With 2x2 or 4x4
 * results from each square, that takes 16 multiplications for 36, or 36 for 144.
 */
#pragma once

#include "kernels/ops/convolution/conv.h"

/* For f32 on the CPU: the side of a square of results, or 0 if another way should be taken. */
typedef size_t winograd_choice(const struct convolution *conv);
typedef bool winograd_function(struct builder *builder, const struct convolution *conv,
                               size_t side);

winograd_choice EVERY_TIER(winograd_choose);
winograd_function EVERY_TIER(winograd_add);
