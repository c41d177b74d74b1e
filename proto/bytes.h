/* A growing run of bytes. It starts all zero. */
#pragma once

#include <stdlib.h>
#include <string.h>

#include "base/base.h"

struct bytes {
    char *data;
    size_t size, capacity;
};

/* Makes room for `more` bytes after those that it holds. */
static inline bool bytes_reserve(struct bytes *bytes, size_t more)
{
    if (bytes->capacity - bytes->size >= more)
        return true;
    const size_t capacity = max_size(bytes->size + more, max_size(2 * bytes->capacity, 256));
    char *data = realloc(bytes->data, capacity);
    if (data)
        *bytes = (struct bytes){data, bytes->size, capacity};
    return data != NULL;
}

static inline bool bytes_append(struct bytes *bytes, const void *data, size_t size)
{
    if (!bytes_reserve(bytes, size))
        return false;
    if (size > 0)
        memcpy(bytes->data + bytes->size, data, size);
    bytes->size += size;
    return true;
}

static inline void bytes_drop_front(struct bytes *bytes, size_t count)
{
    bytes->size -= count;
    if (bytes->data && count > 0)
        memmove(bytes->data, bytes->data + count, bytes->size);
}

static inline void bytes_free(struct bytes *bytes)
{
    free(bytes->data);
    *bytes = (struct bytes){0};
}
