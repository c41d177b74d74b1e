/*
 * One pass turns the marks into bits and counts each chunk of them. Once it is known how many come
 * before each chunk, another lists them, and touches only the marks that are set.
 */
#include "kernels/ops/features/compact.h"
#include "kernels/simd/bits.h"

enum { CHUNK = 64 * WORD_BITS };

/* Of the first n marks. */
INLINE uint64_t word_of(const char *marks, size_t size, ptrdiff_t n)
{
    uint64_t word = 0;
    UNROLLED
    for (ptrdiff_t x = 0; x < WORD_BITS; x += LANES_8) {
        i8v zeros[sizeof(float)];
        UNROLLED
        for (size_t k = 0; k < size; k++) {
            const ptrdiff_t at = x * (ptrdiff_t)size + (ptrdiff_t)k * VECTOR_BYTES;
            const u8v bytes = load_bytes(marks + at, n * (ptrdiff_t)size - at);
            zeros[k] = size == 1 ? bytes == 0 : (i8v)((f32v)bytes == 0);
        }
        word |= masks_to_bits(zeros, size) << x;
    }
    return ~word;
}

INLINE uint32_t count_chunk(const char *marks, size_t size, size_t count, uint64_t *words)
{
    uint32_t found = 0;
    EACH_VECTOR(x, n, count, WORD_BITS, {
        *words = word_of(marks + x * (ptrdiff_t)size, size, n);
        found += (uint32_t)__builtin_popcountll(*words++);
    });
    return found;
}

static void count_marks(const struct call *call, const struct window *window,
                        const struct thread_info *thread)
{
    const char *marks = call->reads[0].data;
    uint32_t *counts = call->writes[1].data;
    for (size_t first = window->x.start; first < window->x.end; first += CHUNK) {
        const size_t count = min_size(CHUNK, window->x.end - first);
        uint64_t *words = (uint64_t *)call->writes[0].data + first / WORD_BITS;
        counts[first / CHUNK] =
            call->reads[0].dtype == ACLD_U8
                ? count_chunk(marks + first, 1, count, words)
                : count_chunk(marks + first * sizeof(float), sizeof(float), count, words);
    }
}

/* Replaces each count by the sum of those before it. */
static void add_up(const struct call *call, void *const *scratch, int threads)
{
    uint32_t *counts = call->writes[1].data, before = 0;
    for (size_t i = 0; i < call->writes[1].shape[0]; i++) {
        const uint32_t found = counts[i];
        counts[i] = before;
        before += found;
    }
    *(uint32_t *)call->writes[2].data = before;
}

static void list_marks(const struct call *call, const struct window *window,
                       const struct thread_info *thread)
{
    const void *marks = call->reads[0].data;
    const bool is_u8 = call->reads[0].dtype == ACLD_U8;
    const uint64_t *words = call->reads[1].data;
    struct entry *entries = call->writes[0].data;
    const size_t capacity = call->writes[0].shape[0];
    size_t place = ((const uint32_t *)call->reads[2].data)[window->x.start / CHUNK];
    for (size_t first = window->x.start; first < window->x.end; first += WORD_BITS)
        for (uint64_t word = words[first / WORD_BITS]; word; word &= word - 1) {
            const uint32_t i = (uint32_t)first + (uint32_t)__builtin_ctzll(word);
            if (place >= capacity)
                return;
            entries[place++] = (struct entry){i, is_u8 ? (float)((const uint8_t *)marks)[i]
                                                       : ((const float *)marks)[i]};
        }
}

struct compacted TIERED(compact_add_passes)(struct builder *builder, struct value *marks,
                                            size_t capacity)
{
    const size_t count = tensor_count(&marks->tensor);
    const struct compacted list = compacted_temporaries(builder, capacity);
    struct value *words = builder_temporary(builder, SHAPED(ACLD_I64, divide_up(count, WORD_BITS)));
    struct value *starts = builder_temporary(builder, SHAPED(ACLD_U32, divide_up(count, CHUNK)));
    builder_add_pass(builder, &(struct pass){
                                  .run = count_marks,
                                  .merge = add_up,
                                  .reads = VALUES(marks),
                                  .writes = VALUES(words, starts, list.count),
                                  .window = {.x = {0, count, CHUNK}},
                                  .cost = CHUNK * 0.04 * (double)dtype_size(marks->tensor.dtype),
                              });
    builder_add_pass(builder, &(struct pass){
                                  .run = list_marks,
                                  .reads = VALUES(marks, words, starts),
                                  .writes = VALUES(list.entries),
                                  .window = {.x = {0, count, CHUNK}},
                                  .cost = CHUNK * 0.1,
                              });
    return list;
}
