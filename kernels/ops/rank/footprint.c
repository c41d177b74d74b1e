#include "kernels/ops/rank/footprint.h"

/* Each factor makes a line this many times longer. More loads would cost more than a stage does. */
enum { GROWTH = 5, CENTRE = MAX_RANK_SIZE / 2 + 1 };

/* Membership by place, with a rim of places that are never members. */
struct map {
    bool cells[2 * CENTRE + 1][2 * CENTRE + 1];
};

static struct offset moved(struct offset offset, struct offset step, int times)
{
    return (struct offset){(int16_t)(offset.y + times * step.y),
                           (int16_t)(offset.x + times * step.x)};
}

static void draw(struct map *map, struct offsets members)
{
    *map = (struct map){0};
    for (size_t i = 0; i < members.count; i++)
        map->cells[CENTRE + members.items[i].y][CENTRE + members.items[i].x] = true;
}

static bool holds(const struct map *map, struct offset offset)
{
    return map->cells[CENTRE + offset.y][CENTRE + offset.x];
}

/* The length of the run of members that starts here, or 0 if this is not where one starts. */
static int run_from(const struct map *map, struct offset start, struct offset step)
{
    int length = 0;
    while (!holds(map, moved(start, step, -1)) && holds(map, moved(start, step, length)))
        length++;
    return length;
}

static struct offsets with_room(struct builder *builder, size_t count)
{
    return (struct offsets){BUILDER_NEW(builder, struct offset, count)};
}

struct offsets footprint_front(struct builder *builder, const struct footprint *footprint,
                               struct offset step)
{
    const struct offsets members = footprint->members;
    struct offsets front = with_room(builder, members.count);
    struct map map;
    draw(&map, members);
    for (size_t i = 0; front.items && i < members.count; i++)
        if (!holds(&map, moved(members.items[i], step, 1)))
            front.items[front.count++] = members.items[i];
    return front;
}

/* Adds the centres of the fewest lines of odd length `line` that make up a run. */
static void cover(struct offsets *centres, struct offset start, struct offset step, int run,
                  int line)
{
    for (int first = 0; centres->items && first < run; first += line)
        centres->items[centres->count++] =
            moved(start, step, (first + line < run ? first : run - line) + line / 2);
}

/* Takes out of `rest` the longest line that fits in each of its runs, as factors of its own. */
static size_t factor_line(struct builder *builder, struct footprint *rest, struct offset step,
                          struct footprint *factors)
{
    const struct offsets members = rest->members;
    struct map map;
    draw(&map, members);
    int line = MAX_RANK_SIZE;
    for (size_t i = 0; i < members.count; i++) {
        const int run = run_from(&map, members.items[i], step);
        if (run && run < line)
            line = (run - 1) | 1;
    }
    rest->radius = moved(rest->radius, step, -(line / 2));
    rest->members = with_room(builder, members.count);
    for (size_t i = 0; i < members.count; i++)
        cover(&rest->members, members.items[i], step, run_from(&map, members.items[i], step), line);

    size_t count = 0;
    for (int covered = 1; covered < line; covered *= GROWTH) {
        const int next = covered * GROWTH < line ? covered * GROWTH : line;
        const struct offset centre = {0, 0};
        factors[count] = (struct footprint){moved(centre, step, (next - covered) / 2),
                                            with_room(builder, GROWTH)};
        cover(&factors[count++].members, moved(centre, step, -(next / 2)), step, next, covered);
    }
    return count;
}

size_t footprint_factor(struct builder *builder, const struct footprint *footprint,
                        struct footprint factors[MOST_FACTORS])
{
    struct footprint rest = *footprint;
    size_t count = factor_line(builder, &rest, (struct offset){.y = 1}, factors);
    count += factor_line(builder, &rest, (struct offset){.x = 1}, factors + count);
    if (count == 0 || rest.radius.y || rest.radius.x)
        factors[count++] = rest;
    return builder->error.status == ACLD_OK ? count : 0;
}
