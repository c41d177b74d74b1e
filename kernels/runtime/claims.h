/*
 * Shares out numbered pieces. Each thread starts with a stretch of its own and takes from its
 * front, so that it walks memory in order and keeps its rings warm. A thread that runs out takes
 * the back half of the longest stretch left, which balances big and little cores.
 */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>

#include "base/base.h"

struct claim {
    alignas(CACHE_LINE) _Atomic uint64_t stretch;
    bool has_started; /* the thread has taken a piece */
};

void claims_reset(struct claim *claims, int threads, size_t pieces);

/*
 * False if it finds no piece. It misses one that is changing hands, and leaves another thread's
 * stretch alone if that is shorter than `least`. So ask claims_remain() last.
 */
bool claims_take(struct claim *claims, int threads, int thread, size_t least, size_t *piece);

/* Exact while no thread is taking. */
bool claims_remain(struct claim *claims, int threads);
