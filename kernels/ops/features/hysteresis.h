/*
 * Hysteresis on the CPU, 64 pixels at a time. Threads spread the edges within bands of rows; then
 * one spreads them from the seams. A cell is visited again only when it has gained a pixel, so the
 * time is linear in pixels whatever shape the edges have.
 */
#pragma once

#include "kernels/core/builder.h"

enum { CELL_PIXELS = 64 };

/* A bit for each pixel, the leftmost lowest. No pixel is both. */
struct cell {
    uint64_t weak, edges;
};

/* A row of cells ends in at least one spare bit, so that no edge runs on into the next row. */
static inline struct tensor cells_shape(size_t height, size_t width)
{
    return SHAPED(ACLD_I64, height, width / CELL_PIXELS + 1, 2);
}

/* Makes an edge of each weak pixel that reaches one through others. */
bool hysteresis_add_pass(struct builder *builder, struct value *cells);
