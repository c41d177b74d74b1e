/*
 * Each thread counts into tables of its own, which are added up at the end. A count is a load and
 * a store, so a run of one value would wait on itself: neighbours count into different tables.
 */
#include "kernels/ops/statistics/histogram.h"
#include "kernels/ops/runs.h"
#include "kernels/simd/vector.h"

/* The padding keeps one value's counts from sharing a cache set, or the low bits of an address. */
enum { BYTE_TABLES = 8, BYTE_VALUES = 256, BYTE_TABLE_SIZE = BYTE_VALUES + 16 };
enum { WORD_TABLES = 2, STEP = 1024 };

static void count_bytes(uint32_t (*tables)[BYTE_TABLE_SIZE], const uint8_t *values, size_t count)
{
    size_t i = 0;
    for (; i + 2 * BYTE_TABLES <= count; i += 2 * BYTE_TABLES) {
        uint32_t words[4];
        memcpy(words, values + i, sizeof words);
        UNROLLED
        for (int k = 0; k < 2 * BYTE_TABLES; k++)
            tables[k % BYTE_TABLES][(uint8_t)(words[k / 4] >> k % 4 * 8)]++;
    }
    for (; i < count; i++)
        tables[0][values[i]]++;
}

static void run_bytes(const struct call *call, const struct window *window,
                      const struct thread_info *thread)
{
    if (thread->is_first)
        memset(thread->scratch, 0, sizeof(uint32_t[BYTE_TABLES][BYTE_TABLE_SIZE]));
    for (struct run run = {0}; next_run(&call->reads[0], window->x, &run);)
        count_bytes(thread->scratch, run.data, run.count);
}

static void merge_bytes(const struct call *call, void *const *scratch, int count)
{
    uint32_t totals[BYTE_VALUES] = {0};
    for (int thread = 0; thread < count; thread++) {
        uint32_t(*tables)[BYTE_TABLE_SIZE] = scratch[thread];
        for (int table = 0; table < BYTE_TABLES; table++)
            for (int value = 0; value < BYTE_VALUES; value++)
                totals[value] += tables[table][value];
    }
    uint32_t *counts = memset(call->writes[0].data, 0, tensor_bytes(&call->writes[0]));
    for (int value = 0; value < BYTE_VALUES; value++) {
        const int64_t bin = totals[value] ? histogram_bin(call->state, value) : -1;
        if (bin >= 0)
            counts[bin] += totals[value];
    }
}

/* 16-bit values are counted by bin, with one more bin for those that are dropped. */
struct words {
    uint32_t bins, offset, range;
    uint64_t scale; /* bins / range in 32.32, rounded up: exact for a value below the range */
};

static size_t word_tables_size(const struct words *words)
{
    return (size_t)(words->bins + 1) * WORD_TABLES * sizeof(uint32_t);
}

static void run_words(const struct call *call, const struct window *window,
                      const struct thread_info *thread)
{
    const struct words words = *(const struct words *)call->state;
    uint32_t(*counts)[WORD_TABLES] = thread->scratch;
    if (thread->is_first)
        memset(counts, 0, word_tables_size(&words));
    for (struct run run = {0}; next_run(&call->reads[0], window->x, &run);) {
        const uint16_t *values = run.data;
        for (size_t i = 0; i < run.count; i++) {
            const uint32_t above = values[i] - words.offset;
            counts[(above < words.range ? above : words.range) * words.scale >> 32]
                  [i % WORD_TABLES]++;
        }
    }
}

static void merge_words(const struct call *call, void *const *scratch, int count)
{
    const struct words *words = call->state;
    uint32_t *totals = memset(call->writes[0].data, 0, tensor_bytes(&call->writes[0]));
    for (int thread = 0; thread < count; thread++) {
        uint32_t(*counts)[WORD_TABLES] = scratch[thread];
        for (size_t bin = 0, bins = words->bins; bin < bins; bin++)
            totals[bin] += counts[bin][0] + counts[bin][1];
    }
}

bool TIERED(histogram_configure)(struct builder *builder, const struct node *node)
{
    const struct histogram *histogram = node->parameters;
    struct pass pass = {
        .run = run_bytes,
        .merge = merge_bytes,
        .state = histogram,
        .reads = builder->inputs,
        .writes = builder->outputs,
        .window = {.x = {0, tensor_count(&node->inputs[0]), STEP}},
        .cost = STEP * 0.4,
        .scratch = sizeof(uint32_t[BYTE_TABLES][BYTE_TABLE_SIZE]),
        .follows_pitch = true,
    };
    if (node->inputs[0].dtype == ACLD_U16) {
        const uint64_t bins = (uint64_t)histogram->bins, range = (uint64_t)histogram->range;
        const struct words words = {(uint32_t)bins, (uint32_t)histogram->offset, (uint32_t)range,
                                    ((bins << 32) + range - 1) / range};
        pass.run = run_words;
        pass.merge = merge_words;
        pass.state = builder_copy(builder, &words, sizeof words);
        pass.cost = STEP * 0.8;
        pass.scratch = word_tables_size(&words);
    }
    return builder_add_pass(builder, &pass);
}
