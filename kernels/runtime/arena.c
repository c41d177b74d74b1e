#include "kernels/runtime/arena.h"

#include <stdlib.h>

static bool needs_slot(const struct value *value, bool on_device)
{
    return value->storage == STORAGE_TEMPORARY && value->birth && value->on_device == on_device;
}

/* By birth, and the larger first. */
static int compare_births(const void *left, const void *right)
{
    const struct value *a = *(struct value *const *)left, *b = *(struct value *const *)right;
    if (a->birth != b->birth)
        return a->birth < b->birth ? -1 : 1;
    const size_t a_bytes = tensor_bytes(&a->tensor), b_bytes = tensor_bytes(&b->tensor);
    return (a_bytes < b_bytes) - (a_bytes > b_bytes);
}

/* The smallest free slot that is large enough, else the largest free one, else a new one. */
static size_t choose_slot(const struct arena *arena, const size_t *busy_until,
                          const struct value *value)
{
    const size_t bytes = tensor_bytes(&value->tensor), *sizes = arena->sizes;
    size_t best = arena->slot_count;
    for (size_t slot = 0; slot < arena->slot_count; slot++) {
        if (busy_until[slot] >= value->birth)
            continue;
        if (best == arena->slot_count || (sizes[best] < bytes && sizes[slot] > sizes[best]) ||
            (sizes[slot] >= bytes && sizes[slot] < sizes[best]))
            best = slot;
    }
    return best;
}

bool arena_assign(struct arena *arena, struct value *values, bool on_device, struct region *region)
{
    size_t count = 0;
    for (const struct value *value = values; value; value = value->next)
        count += needs_slot(value, on_device);
    struct value **sorted = REGION_NEW(region, struct value *, count);
    size_t *busy_until = REGION_NEW(region, size_t, count);
    *arena = (struct arena){
        .sizes = REGION_NEW(region, size_t, count),
        .offsets = REGION_NEW(region, size_t, count),
    };
    if (!sorted || !busy_until || !arena->sizes || !arena->offsets)
        return false;

    count = 0;
    for (struct value *value = values; value; value = value->next)
        if (needs_slot(value, on_device))
            sorted[count++] = value;
    qsort(sorted, count, sizeof(struct value *), compare_births);

    for (size_t i = 0; i < count; i++) {
        struct value *value = sorted[i];
        const size_t slot = choose_slot(arena, busy_until, value);
        arena->slot_count = max_size(arena->slot_count, slot + 1);
        arena->sizes[slot] = max_size(arena->sizes[slot], tensor_bytes(&value->tensor));
        busy_until[slot] = value->death;
        value->index = slot;
    }
    for (size_t slot = 0; slot < arena->slot_count; slot++) {
        arena->offsets[slot] = arena->bytes;
        if (__builtin_add_overflow(arena->bytes, round_up(arena->sizes[slot], CACHE_LINE),
                                   &arena->bytes))
            return false;
    }
    return true;
}
