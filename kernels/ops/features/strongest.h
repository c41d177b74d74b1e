/*
 * Picks among the peaks of the node's image, strongest first and equals in their given order. It
 * drops one that is at most `quality` times the strongest, or nearer than `distance` to one that it
 * has picked. Each choice hangs on those before, so this is one thread's work, or one work-group's;
 * a radix sort and a grid of the picks keep it linear in the number of peaks.
 */
#pragma once

#include "kernels/ops/features/compact.h"

/* Squares of distances within the grid's reach fit 32 bits. */
enum { LONGEST_DISTANCE = 10000 };

/* The list holds all the peaks, which are positive, and no two of them neighbours. It is spoilt. */
typedef struct compacted strongest_function(struct builder *builder, struct compacted peaks,
                                            double quality, double distance);
strongest_function strongest_add_pass, strongest_add_launches;
