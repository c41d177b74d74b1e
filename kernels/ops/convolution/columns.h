/* The copy of every window of an image into a row of its own. */
#pragma once

#include "kernels/ops/convolution/sliding.h"

/*
 * On either backend, from an image with its channels last to [batches, windows, taps, channels] of
 * the same type. Padding is zeros.
 */
bool columns_add(struct builder *builder, const struct sliding *sliding, struct value *image,
                 struct value *columns);
