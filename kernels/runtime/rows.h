/*
 * The row executor. Each stage of a group is a unit with a ring of its latest rows in every
 * thread's scratch. A ring is a cache: asking for a row that is not there computes it, which asks
 * in turn for the rows that it needs. So a row that nothing reads is never made, and a thread that
 * goes on to the next band of rows repeats none.
 *
 * The group's window counts ticks. A tick writes one row of the tallest output, and the matching
 * rows of the others.
 */
#pragma once

#include "kernels/core/builder.h"

/* Where a plane's rows lie in one of the pass's tensors. */
struct placement {
    size_t tensor;      /* its index in the reads or the writes */
    bool on_first_axis; /* rows are slices of the first axis, and follow its pitch */
    size_t first;       /* rows before the plane if so, else bytes */
    size_t row_bytes;
};

/* One output of a unit. */
struct outlet {
    size_t ring, pitch; /* the offset in the scratch of pixel 0 in slot 0, and from slot to slot */
    bool escapes;       /* it is written to memory, at `placement` */
    struct placement placement;

    size_t margin, pixel_bytes; /* what its readers need around each row */
    struct border border;
    const ptrdiff_t *margin_sources; /* the offset to copy each pixel of the margins from */
    const char *constant_row;        /* or a row of the constant */
};

/* One input of a unit. */
struct feed {
    struct unit *producer; /* NULL if the rows come from memory, at `placement` */
    const struct outlet *outlet;
    struct placement placement;
    const char *constant_row;
    size_t pointers; /* the offset in the scratch of the array that the row function gets */
};

struct unit {
    struct stage stage;
    struct feed feeds[MAX_TAPS];
    struct outlet outlets[MAX_STAGE_OUTPUTS];
    size_t whole[MAX_WHOLE_INPUTS]; /* indexes in the reads */
    size_t feed_count, outlet_count, whole_count;
    size_t last_count; /* elements in the last row */
    size_t readers;    /* feeds that it supplies; with none it writes straight to memory */
    bool is_sink;      /* some outlet escapes */
    uint32_t slots;    /* rows in its ring */
    size_t row, tags;  /* offsets in the scratch: its struct row, and the row in each slot */
};

struct group {
    struct unit *units;
    size_t unit_count;
    size_t ticks;
};

/* A span of rows, both ends included. It is empty if low > high. */
struct span {
    ptrdiff_t low, high;
};

/* The rows of its plane that a tap reads for output row y. */
struct span tap_span(const struct tap *tap, size_t y);

/* The first row of a unit that belongs to this tick or a later one. */
static inline size_t first_row_of_tick(const struct group *group, const struct unit *unit,
                                       size_t tick)
{
    const size_t height = unit->stage.outputs[0].height;
    return height == group->ticks ? tick : (size_t)((uint64_t)tick * height / group->ticks);
}

void rows_run(const struct call *call, const struct window *window,
              const struct thread_info *thread);
