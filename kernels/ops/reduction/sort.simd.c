#include "kernels/ops/reduction/sort.h"

#include "kernels/simd/vector.h"

/* The entries that may yet be among the best. When it is full, all but the best are dropped. */
struct shortlist {
    struct entry *entries, *spare;
    size_t count;
    uint64_t least, most; /* the keys that it takes */
};

/* A merge makes only the first `room`, and the next reads no further. */
static void sort_shortlist(struct shortlist *list, size_t room)
{
    for (size_t width = 1; width < list->count; width *= 2) {
        const struct entry *from = list->entries;
        for (size_t first = 0; first < list->count; first += 2 * width) {
            const size_t both = min_size(2 * width, list->count - first);
            const size_t left = min_size(width, both);
            merge_entries(list->spare + first, min_size(both, room), from + first, left,
                          from + first + left, both - left);
        }
        struct entry *sorted = list->spare;
        list->spare = list->entries;
        list->entries = sorted;
    }
    list->count = min_size(list->count, room);
}

INLINE void offer_entry(struct shortlist *list, const struct sort_step *step, struct entry entry)
{
    if (entry.key < list->least || entry.key > list->most)
        return;
    list->entries[list->count++] = entry;
    if (list->count < step->share)
        return;
    sort_shortlist(list, step->to.room);
    /* A later entry must be better than the worst. Nothing is better than 0. */
    const uint64_t worst = list->entries[list->count - 1].key;
    list->most = worst ? worst - 1 : 0;
    list->least = worst ? list->least : 1;
}

/* As float_key(). */
INLINE u32v float_keys(f32v values)
{
    const i32v bits = (i32v)(values + 0.0f);
    return (u32v)((bits ^ (bits >> 31 | INT32_MIN)) | (values != values));
}

static void offer_floats(struct shortlist *list, const struct sort_step *step, const float *line,
                         size_t place, size_t end)
{
    const uint32_t flip = step->sort.largest ? UINT32_MAX : 0;
    const size_t inner = step->sort.lines.inner;
    list->least = step->sort.least;
    list->most = step->sort.most;
    for (; inner == 1 && place + LANES_32 <= end; place += LANES_32) {
        const u32v keys = float_keys(load_f32(line + place, LANES_32)) ^ flip;
        if (any_set((u8v)(keys <= (uint32_t)list->most)))
            for (size_t lane = 0; lane < LANES_32; lane++)
                offer_entry(list, step, (struct entry){keys[lane], place + lane});
    }
    for (; place < end; place++)
        offer_entry(list, step, (struct entry){float_key(line[place * inner]) ^ flip, place});
}

static void offer_integers(struct shortlist *list, const struct sort_step *step,
                           const int64_t *line, size_t place, size_t end)
{
    const uint64_t flip = step->sort.largest ? UINT64_MAX : 0;
    for (; place < end; place++)
        offer_entry(
            list, step,
            (struct entry){integer_key(line[place * step->sort.lines.inner]) ^ flip, place});
}

void TIERED(sort_parts)(const struct call *call, const struct window *window,
                        const struct thread_info *thread)
{
    const struct sort_step *step = call->state;
    const struct tensor *input = &call->reads[0];
    struct entry *scratch = thread->scratch;
    for (size_t run = window->x.start; run < window->x.end; run++) {
        const size_t origin = line_element(step->sort.lines, run / step->to.count, 0);
        const size_t first = run % step->to.count * step->to.span;
        const size_t end = min_size(first + step->to.span, step->sort.lines.length);
        struct shortlist list = {scratch, scratch + step->share, .most = UINT64_MAX};
        if (input->dtype == ACLD_F32)
            offer_floats(&list, step, (const float *)input->data + origin, first, end);
        else
            offer_integers(&list, step, (const int64_t *)input->data + origin, first, end);
        sort_shortlist(&list, step->to.room);
        struct entry *out = (struct entry *)call->writes[0].data + run * (1 + step->to.room);
        *out = (struct entry){0, list.count};
        memcpy(out + 1, list.entries, list.count * sizeof *out);
    }
}
