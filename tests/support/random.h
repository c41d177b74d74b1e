/* Seeded random choices. $ACLD_SEED replays a case, and $ACLD_CASES says how many to run. */
#pragma once

#include <stdlib.h>

#include "base/base.h"

struct random {
    uint64_t state;
};

static inline uint64_t random_bits(struct random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static inline size_t random_below(struct random *random, size_t limit)
{
    return limit ? (size_t)(random_bits(random) % limit) : 0;
}

static inline bool one_in(struct random *random, size_t odds)
{
    return random_below(random, odds) == 0;
}

static inline double random_between(struct random *random, double low, double high)
{
    return low + (high - low) * (double)(random_bits(random) >> 11) * 0x1p-53;
}

static inline uint64_t setting_or(const char *variable, uint64_t otherwise)
{
    const char *text = getenv(variable);
    return text ? strtoull(text, NULL, 0) : otherwise;
}

#define EACH_SEED(seed, cases)                                                                     \
    for (uint64_t seed = setting_or("ACLD_SEED", 1),                                               \
                  seed##_end = seed + setting_or("ACLD_CASES", getenv("ACLD_SEED") ? 1 : (cases)); \
         seed < seed##_end; seed++)
