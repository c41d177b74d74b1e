/*
 * The best k of each line, in order. Parts of a line are sorted into runs, and neighbouring runs
 * are merged and cut to k until one is left. Both are stable, so of equals the earlier comes first.
 *
 * Only the first step reads the elements, once each. All that follows works on keys of its own, so
 * a client that rewrites its tensor cannot lead it astray.
 */
#pragma once

#include "kernels/ops/reduction/order.h"

/* A run is a head, whose place is the number of entries that follow, and then room for them. */
struct entry {
    uint64_t key; /* the best is the least */
    uint64_t place;
};

struct sort {
    struct lines lines; /* not empty */
    size_t k;           /* from 1 to the length */
    bool largest;
    uint32_t least, most; /* floats with keys outside these are left out */
};

/* The runs of each line, after a step. */
struct runs {
    size_t span; /* the places that one covers */
    size_t count, room;
};

/* Gives a run with room for k for each line. The input is in a working type. */
struct value *add_sort(struct builder *builder, const struct sort *sort, struct value *input);

/* For references: all the entries of a line, in order. */
void sort_line(struct entry *entries, const struct tensor *input, struct lines lines, size_t line,
               bool largest);

/* Up to this k, inserting the few that are good enough beats sorting a part. */
enum { SHORT_LIST = 512 };

struct sort_step {
    struct sort sort;
    struct runs from, to;
};

/* The first step. Its window has a step for each run, and its scratch holds two spans. */
pass_function EVERY_TIER(sort_parts);

/* Writes the first `count` of two sorted lists, which hold at least as many. */
void merge_entries(struct entry *to, size_t count, const struct entry *a, size_t a_count,
                   const struct entry *b, size_t b_count);

extern const struct program sort_program;
