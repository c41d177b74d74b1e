/*
 * Rank filters sort the pixels under a footprint and keep one. They compare keys: unsigned integers
 * of the elements' own size and order. So floats are ordered by sign and then by their bits, zeros
 * and NaNs included, and every backend keeps the very same one.
 */
#pragma once

#include "kernels/ops/rank/footprint.h"

struct selection {
    struct footprint footprint;
    size_t rank;          /* from 0, for the least */
    struct border border; /* whose value is a key */
};

static inline bool selects_extreme(const struct selection *selection)
{
    return selection->rank == 0 || selection->rank + 1 == selection->footprint.members.count;
}

/* Returns whether the builder is still well. */
bool rank_selection(struct builder *builder, const struct node *node, struct selection *selection);

static inline acld_dtype key_dtype(acld_dtype dtype)
{
    return dtype == ACLD_F32 ? ACLD_U32 : dtype == ACLD_I16 ? ACLD_U16 : dtype;
}

/* A key is the element with its sign flipped, and the rest of a negative float flipped as well. */
static inline uint32_t key_flips(acld_dtype dtype, bool is_negative)
{
    if (dtype == ACLD_F32)
        return is_negative ? UINT32_MAX : 0x80000000;
    return dtype == ACLD_I16 ? 0x8000 : 0;
}

/*
 * The ways to select from an image of keys on the CPU, besides those of rank.simd.c. A network
 * sorts in registers, and exists for the medians of a few small footprints. Tiles keep count of
 * the members as the footprint slides, which pays for large ones.
 */
typedef bool selection_function(struct builder *builder, const struct selection *selection,
                                struct value *input, struct value *output);
typedef bool selection_test(const struct selection *selection, const struct tensor *keys);
selection_function EVERY_TIER(rank_add_network), EVERY_TIER(rank_add_tiles);
selection_test EVERY_TIER(rank_has_network);

/* Rough nanoseconds for an element of `size` bytes. */
typedef double selection_cost(const struct selection *selection, size_t size);
selection_cost EVERY_TIER(rank_tiles_cost);

DECLARE_TIERS(rank_configure)
configure_function rank_configure_opencl;
