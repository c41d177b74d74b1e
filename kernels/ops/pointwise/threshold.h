#pragma once

#include "kernels/core/builder.h"

struct threshold {
    double value, upper;
    enum { THRESHOLD_BINARY, THRESHOLD_RANGE } type;
    int64_t true_value, false_value;
};

/* The elements that pass, both ends included. The ends are exact in the elements' own type. */
struct interval {
    float low, high;
    uint8_t inside, outside;
};

struct interval threshold_interval(const struct threshold *threshold, acld_dtype dtype);

DECLARE_TIERS(threshold_configure)
