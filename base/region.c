#include "base/region.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

/* Under AddressSanitizer every allocation is a block of its own, so that overruns show. */
#ifdef __SANITIZE_ADDRESS__
enum { SHARED_BLOCK_SIZE = 0 };
#else
enum { SHARED_BLOCK_SIZE = 4096 };
#endif

struct region_block {
    struct region_block *next;
    size_t size, used;
    alignas(CACHE_LINE) char bytes[];
};

static struct region_block *add_block(struct region *region, size_t size)
{
    void *memory;
    if (size > PTRDIFF_MAX ||
        posix_memalign(&memory, CACHE_LINE, sizeof(struct region_block) + size) != 0)
        return NULL;
    /* An oversized block is full at once, so it goes behind the one that is being filled. */
    struct region_block **place = &region->blocks;
    if (*place && size > SHARED_BLOCK_SIZE)
        place = &(*place)->next;
    struct region_block *block = memory;
    *block = (struct region_block){.next = *place, .size = size};
    *place = block;
    region->bytes += size;
    return block;
}

void *region_allocate(struct region *region, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes))
        return NULL;
    const size_t alignment = bytes >= CACHE_LINE ? CACHE_LINE : alignof(max_align_t);
    struct region_block *block = region->blocks;
    if (!block || bytes > block->size || round_up(block->used, alignment) > block->size - bytes)
        block = add_block(region, max_size(bytes, SHARED_BLOCK_SIZE));
    if (!block)
        return NULL;
    const size_t start = round_up(block->used, alignment);
    block->used = start + bytes;
    return memset(block->bytes + start, 0, bytes);
}

void *region_copy(struct region *region, const void *items, size_t count, size_t size)
{
    void *copy = region_allocate(region, count, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

void region_free(struct region *region)
{
    while (region->blocks) {
        struct region_block *block = region->blocks;
        region->blocks = block->next;
        free(block);
    }
    region->bytes = 0;
}
