/*
 * A route gathers elements of a row, from places that are known at configure, into vectors. Each
 * block of a vector is shuffled together from a few windows, stretches of 16 bytes of the row.
 * That is faster than a gather instruction, and NEON has none.
 */
#pragma once

#include "kernels/core/builder.h"

enum { WINDOW_BYTES = 16 };

/* The source of a lane that is left zero. */
#define NO_ELEMENT PTRDIFF_MAX

struct route {
    size_t windows;         /* for each block */
    const int32_t *starts;  /* [vector][window][block], in bytes from pixel 0 */
    const uint8_t *indexes; /* [vector][window][byte], into the window; 128 for none */
};

struct route_request {
    size_t vectors, vector_bytes;
    size_t lane_bytes; /* an element that is narrower is extended with zeros */
    /* The element of the row, or of its margins, that goes to a lane of a vector. */
    ptrdiff_t (*source)(const void *context, size_t vector, size_t lane);
    const void *context;
};

/* Plans a route through the tap's rows, and gives the tap a margin if they are too short. */
bool route_plan(struct builder *builder, const struct route_request *request, struct tap *tap,
                struct route *route);
