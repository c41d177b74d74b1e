/* Operators that only move bytes do so on OpenCL in the widest words that divide their runs. */
#pragma once

#include "base/base.h"

struct word {
    size_t bytes;
    const char *option; /* defines T */
};

/* For several runs, give their lengths joined by bitwise or. */
static inline struct word widest_word(size_t run_bytes)
{
    if (run_bytes % 16 == 0)
        return (struct word){16, "-DT=uint4"};
    if (run_bytes % 4 == 0)
        return (struct word){4, "-DT=uint"};
    if (run_bytes % 2 == 0)
        return (struct word){2, "-DT=ushort"};
    return (struct word){1, "-DT=uchar"};
}
