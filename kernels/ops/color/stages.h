/* On the CPU, a conversion is composed of a few kinds of row, which every tier supplies. */
#pragma once

#include "kernels/ops/color/conversion.h"

typedef void row_function(const struct row *row);

/* The state of a decoding row, which reads a row of Y and a row of U and V in pairs. */
struct decoding {
    int32_t black, gain;
    /* Which byte of a pair goes into the first channel. The other goes into the third. */
    uint8_t first_byte;
    int32_t first, middle_by_first, middle_by_third, third; /* weights of those bytes */
    int32_t offsets[3];
};

/* Tables are indexed by the bytes in an element / 2, then by channels less the fewest there are. */
struct color_rows {
    row_function *pick[3][MAX_CHANNELS];      /* one channel; its state is which, a uint32_t */
    row_function *merge[3][MAX_CHANNELS - 1]; /* a channel from each tap */
    row_function *average[2]; /* of single elements or of pairs; its state is the tap's `below` */
    row_function *reorder[2][2]; /* RGB to RGB; its state is the conversion */
    row_function *encode[2];     /* its state is an encoder in the order of memory */
    row_function *decode[2][2];  /* then by whether two pixels share a pair */
};

bool add_conversion_stages(struct builder *builder, const struct conversion *conversion,
                           const struct color_rows *rows);
