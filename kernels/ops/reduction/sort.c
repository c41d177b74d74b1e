#include "kernels/ops/reduction/sort.h"

#include <stdlib.h>

/* A short list passes over most elements, so its parts are longer. The device's are in sort.cl. */
enum { PART = 1024, SPARSE_PART = 8192, DEVICE_PART = 16 };
enum { SHARE = 4096, DEVICE_SHARE = 8 };

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left, *b = right;
    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return (a->place > b->place) - (a->place < b->place);
}

void sort_line(struct entry *entries, const struct tensor *input, struct lines lines, size_t line,
               bool largest)
{
    for (size_t place = 0; place < lines.length; place++) {
        const uint64_t key = element_key(input, line_element(lines, line, place));
        entries[place] = (struct entry){largest ? ~key : key, place};
    }
    qsort(entries, lines.length, sizeof *entries, compare_entries);
}

void merge_entries(struct entry *to, size_t count, const struct entry *a, size_t a_count,
                   const struct entry *b, size_t b_count)
{
    const struct entry *a_end = a + a_count, *b_end = b + b_count, *end = to + count;
    /* No branch depends on the keys, which nothing could predict. */
    while (to < end && a < a_end && b < b_end) {
        const bool takes_b = b->key < a->key;
        *to++ = *(takes_b ? b : a);
        a += !takes_b;
        b += takes_b;
    }
    for (const struct entry *rest = a < a_end ? a : b; to < end;)
        *to++ = *rest++;
}

/* How many of the first `count` merged entries come from a. */
static size_t split_merge(size_t count, const struct entry *a, size_t a_count,
                          const struct entry *b, size_t b_count)
{
    size_t low = count - min_size(count, b_count), high = min_size(count, a_count);
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (b[count - 1 - middle].key < a[middle].key)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The window is shares by new runs by lines. */
static void merge_runs(const struct call *call, const struct window *window,
                       const struct thread_info *thread)
{
    const struct sort_step *step = call->state;
    const struct runs from = step->from, to = step->to;
    for (size_t line = window->z.start; line < window->z.end; line++)
        for (size_t run = window->y.start; run < window->y.end; run++) {
            const struct entry *a = (const struct entry *)call->reads[0].data +
                                    (line * from.count + 2 * run) * (1 + from.room);
            const struct entry *b = 2 * run + 1 < from.count ? a + 1 + from.room : a;
            struct entry *out =
                (struct entry *)call->writes[0].data + (line * to.count + run) * (1 + to.room);
            const size_t a_count = a->place, b_count = b == a ? 0 : b->place;
            const size_t count = min_size(a_count + b_count, to.room);
            const size_t first = window->x.start, end = min_size(window->x.end, count);
            if (first == 0)
                *out = (struct entry){0, count};
            if (first >= end)
                continue;
            const size_t taken = split_merge(first, a + 1, a_count, b + 1, b_count);
            merge_entries(out + 1 + first, end - first, a + 1 + taken, a_count - taken,
                          b + 1 + first - taken, b_count - (first - taken));
        }
}

static struct runs runs_of(const struct sort *sort, size_t span)
{
    return (struct runs){span, divide_up(sort->lines.length, span), min_size(span, sort->k)};
}

static struct value *new_runs(struct builder *builder, const struct sort_step *step)
{
    return builder_temporary(builder, SHAPED(ACLD_I64, line_count(step->sort.lines), step->to.count,
                                             1 + step->to.room, 2));
}

static struct value *add_parts(struct builder *builder, struct sort_step step, struct value *input)
{
    static pass_function *const tiers[] = {EVERY_TIER(sort_parts)};
    const struct sort *sort = &step.sort;
    const size_t length = min_size(step.to.span, sort->lines.length);
    struct value *runs = new_runs(builder, &step);
    const struct pass pass = {
        .run = tiers[builder->tier],
        .state = builder_copy(builder, &step, sizeof step),
        .reads = VALUES(input),
        .writes = VALUES(runs),
        .window = {.x = {0, line_count(sort->lines) * step.to.count, 1}},
        .cost = 20 + 0.5 * (double)length + 40 * (double)min_size(length, 4 * step.to.room),
        .scratch =
            (step.to.room > SHORT_LIST ? 2 * step.to.span : step.to.room) * sizeof(struct entry),
    };
    const struct launch launch = {
        .program = &sort_program,
        .kernel = "sort_parts",
        .window = pass.window,
        .arguments = {READS(input), WRITES(runs), LINES_ARGUMENTS(sort->lines),
                      INTEGER(step.to.count), INTEGER(step.to.room), INTEGER(input->tensor.dtype),
                      INTEGER(sort->largest), INTEGER(sort->least), INTEGER(sort->most)},
    };
    add_either(builder, &pass, &launch);
    return runs;
}

static struct value *add_merge(struct builder *builder, const struct sort_step *step,
                               struct value *from)
{
    const size_t lines = line_count(step->sort.lines),
                 shares = divide_up(step->to.room, DEVICE_SHARE);
    struct value *to = new_runs(builder, step);
    const struct pass pass = {
        .run = merge_runs,
        .state = builder_copy(builder, step, sizeof *step),
        .reads = VALUES(from),
        .writes = VALUES(to),
        .window = {.x = {0, step->to.room, SHARE}, .y = {0, step->to.count, 1}, .z = {0, lines, 1}},
        .cost = 20 + 3 * (double)min_size(step->to.room, SHARE),
    };
    const struct launch launch = {
        .program = &sort_program,
        .kernel = "merge_runs",
        .window = {.x = {0, lines * step->to.count * shares, 1}},
        .arguments = {READS(from), WRITES(to), INTEGER(lines), INTEGER(step->from.count),
                      INTEGER(step->from.room), INTEGER(step->to.room), INTEGER(DEVICE_SHARE)},
    };
    add_either(builder, &pass, &launch);
    return to;
}

struct value *add_sort(struct builder *builder, const struct sort *sort, struct value *input)
{
    const size_t part = builder->on_device      ? DEVICE_PART
                        : sort->k <= SHORT_LIST ? SPARSE_PART
                                                : PART;
    struct sort_step step = {*sort, .to = runs_of(sort, part)};
    struct value *runs = add_parts(builder, step, input);
    while (step.to.count > 1) {
        step.from = step.to;
        step.to = runs_of(sort, 2 * step.from.span);
        runs = add_merge(builder, &step, runs);
    }
    return runs;
}
