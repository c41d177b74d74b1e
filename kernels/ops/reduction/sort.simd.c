#include "kernels/ops/reduction/sort.h"

#include "kernels/simd/across.h"

/* The entries that may yet be among the best. A short list is kept in order all along. */
struct shortlist {
    struct entry *entries;
    size_t count;
    uint64_t least, most; /* the keys that it takes */
};

static void insert_entry(struct shortlist *list, size_t room, struct entry entry)
{
    size_t rank = 0;
    for (size_t left = list->count + 1; left > 1; left -= left / 2)
        rank += list->entries[rank + left / 2 - 1].key <= entry.key ? left / 2 : 0;
    list->count = min_size(list->count + 1, room);
    memmove(list->entries + rank + 1, list->entries + rank,
            (list->count - 1 - rank) * sizeof entry);
    list->entries[rank] = entry;
    if (list->count < room)
        return;
    /* A later entry must be better than the worst. Nothing is better than 0. */
    const uint64_t worst = list->entries[room - 1].key;
    list->most = worst ? worst - 1 : 0;
    list->least = worst ? list->least : 1;
}

INLINE void offer_entry(struct shortlist *list, const struct sort_step *step, struct entry entry)
{
    if (entry.key < list->least || entry.key > list->most)
        return;
    if (step->to.room <= SHORT_LIST)
        insert_entry(list, step->to.room, entry);
    else
        list->entries[list->count++] = entry;
}

/* Gives whichever of the two arrays ends up with the entries in order. */
static struct entry *merge_sort(struct entry *from, struct entry *to, size_t count)
{
    for (size_t width = 1; width < count; width *= 2) {
        for (size_t first = 0; first < count; first += 2 * width) {
            const size_t both = min_size(2 * width, count - first), left = min_size(width, both);
            merge_entries(to + first, both, from + first, left, from + first + left, both - left);
        }
        struct entry *sorted = to;
        to = from;
        from = sorted;
    }
    return from;
}

/* As float_key(). */
INLINE u32v float_keys(f32v values)
{
    const i32v bits = (i32v)(values + 0.0f);
    return (u32v)((bits ^ (bits >> 31 | INT32_MIN)) | nan_lanes(values));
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
        struct shortlist list = {scratch, .most = UINT64_MAX};
        if (input->dtype == ACLD_F32)
            offer_floats(&list, step, (const float *)input->data + origin, first, end);
        else
            offer_integers(&list, step, (const int64_t *)input->data + origin, first, end);
        if (step->to.room > SHORT_LIST)
            list.entries = merge_sort(scratch, scratch + step->to.span, list.count);
        list.count = min_size(list.count, step->to.room);
        struct entry *out = (struct entry *)call->writes[0].data + run * (1 + step->to.room);
        *out = (struct entry){0, list.count};
        memcpy(out + 1, list.entries, list.count * sizeof *out);
    }
}
