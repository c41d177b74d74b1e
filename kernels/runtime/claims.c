#include "kernels/runtime/claims.h"

static uint64_t stretch_of(uint64_t begin, uint64_t end)
{
    return begin | end << 32;
}

static uint32_t begin_of(uint64_t stretch)
{
    return (uint32_t)stretch;
}

static uint32_t end_of(uint64_t stretch)
{
    return (uint32_t)(stretch >> 32);
}

static uint32_t length_of(uint64_t stretch)
{
    return end_of(stretch) - begin_of(stretch);
}

void claims_reset(struct claim *claims, int threads, size_t pieces)
{
    const uint64_t count = (uint64_t)threads;
    for (uint64_t i = 0; i < count; i++) {
        atomic_init(&claims[i].stretch, stretch_of(pieces * i / count, pieces * (i + 1) / count));
        claims[i].has_started = false;
    }
}

static bool steal(struct claim *claims, int threads, int thief, size_t least, size_t *piece)
{
    for (;;) {
        struct claim *victim = NULL;
        uint64_t longest = 0;
        for (int i = 0; i < threads; i++) {
            const uint64_t stretch = claims[i].stretch;
            if (length_of(stretch) > length_of(longest)) {
                longest = stretch;
                victim = &claims[i];
            }
        }
        if (!victim || length_of(longest) < least)
            return false;
        const uint32_t middle = begin_of(longest) + length_of(longest) / 2;
        if (atomic_compare_exchange_strong(&victim->stretch, &longest,
                                           stretch_of(begin_of(longest), middle))) {
            claims[thief].stretch = stretch_of(middle + 1, end_of(longest));
            *piece = middle;
            return true;
        }
    }
}

bool claims_take(struct claim *claims, int threads, int thread, size_t least, size_t *piece)
{
    uint64_t own = claims[thread].stretch;
    while (length_of(own) > 0)
        if (atomic_compare_exchange_weak(&claims[thread].stretch, &own, own + 1)) {
            *piece = begin_of(own);
            return true;
        }
    return steal(claims, threads, thread, least, piece);
}

bool claims_remain(struct claim *claims, int threads)
{
    for (int i = 0; i < threads; i++)
        if (length_of(claims[i].stretch) > 0)
            return true;
    return false;
}
