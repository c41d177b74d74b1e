/* Partial loads and stores for tiers without masks. They run once a row, so they stay small. */
#pragma once

static __attribute__((noinline, unused)) u8v load_part(const void *from, size_t bytes)
{
    u8v vector = {0};
    if (bytes)
        memcpy(&vector, from, bytes);
    return vector;
}

static __attribute__((noinline, unused)) void store_part(void *to, u8v vector, size_t bytes)
{
    if (bytes)
        memcpy(to, &vector, bytes);
}
