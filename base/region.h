/* Memory for things that are made piece by piece and freed together. Zero is an empty region. */
#pragma once

#include "base/base.h"

struct region {
    struct region_block *blocks;
    size_t bytes; /* taken from the system so far */
};

/* Zeroed, and aligned to a cache line if it fills one. NULL when out of memory. */
void *region_allocate(struct region *region, size_t count, size_t size);
void *region_copy(struct region *region, const void *items, size_t count, size_t size);
void region_free(struct region *region);

#define REGION_NEW(region, type, count) ((type *)region_allocate(region, count, sizeof(type)))
