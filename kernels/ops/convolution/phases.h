/*
 * Transposed convolution as matrix products. With a stride s, the outputs at r, r + s, ... see only
 * the taps r, r + s, ...: each such phase is a plain convolution. Phases with equally many taps
 * share one product, side by side in its columns, and a last pass interleaves them. So no zero is
 * ever multiplied, and the only temporary is about the size of the output.
 */
#pragma once

#include "kernels/ops/convolution/overlap.h"

/*
 * On either backend, for an overlap whose weights are still [groups * depth, channels in a group,
 * kernel...]. It is not empty, and no axis has both a stride and a dilation above 1.
 */
bool phases_add(struct builder *builder, const struct overlap *whole);
