#include "kernels/ops/reduction/scan.h"

/* Lines that go side by side. A constant, so that the compiler makes vectors of them. */
enum { TILE = 16 };

/* Defines a function that scans one part of `count` neighbouring lines. `at` indexes the starts. */
#define SCAN_PART(name, element, sum, count)                                                       \
    static void name(const struct call *call, size_t at)                                           \
    {                                                                                              \
        const struct scan scan = *(const struct scan *)call->state;                                \
        const size_t inner = scan.lines.inner, first = at / inner % scan.parts * scan.part;        \
        const size_t places = min_size(scan.part, scan.lines.length - first);                      \
        const size_t line = at / inner / scan.parts * inner + at % inner;                          \
        const element *in = call->reads[0].data, *starts = call->reads[1].data;                    \
        element *out = call->writes[0].data, row[count];                                           \
        sum sums[count];                                                                           \
        for (size_t k = 0; k < (count); k++)                                                       \
            sums[k] = scan.parts > 1 ? starts[at + k] : 0;                                         \
        size_t i = line_element(scan.lines, line, scan.reverse ? first + places - 1 : first);      \
        for (size_t left = places; left > 0; left--, i += scan.reverse ? -inner : inner) {         \
            memcpy(row, in + i, sizeof row);                                                       \
            for (size_t k = 0; scan.exclusive && k < (count); k++)                                 \
                out[i + k] = (element)sums[k];                                                     \
            for (size_t k = 0; k < (count); k++)                                                   \
                sums[k] += row[k];                                                                 \
            for (size_t k = 0; !scan.exclusive && k < (count); k++)                                \
                out[i + k] = (element)sums[k];                                                     \
        }                                                                                          \
    }

SCAN_PART(scan_tile, float, double, TILE)
SCAN_PART(scan_floats, float, double, 1)
SCAN_PART(scan_integers, uint64_t, uint64_t, 1)

/* The window is [outer, parts, inner], flat. */
static void scan_parts(const struct call *call, const struct window *window,
                       const struct thread_info *thread)
{
    const size_t inner = ((const struct scan *)call->state)->lines.inner;
    for (size_t at = window->x.start, count; at < window->x.end; at += count) {
        const bool are_floats = call->writes[0].dtype == ACLD_F32;
        count = are_floats && min_size(window->x.end - at, inner - at % inner) >= TILE ? TILE : 1;
        (count == TILE ? scan_tile : are_floats ? scan_floats : scan_integers)(call, at);
    }
}

/* What each part starts from. */
static struct value *add_starts(struct builder *builder, const struct scan *scan,
                                struct value *from)
{
    const struct lines parts = {scan->lines.outer, scan->parts, scan->lines.inner};
    const struct tensor shape = SHAPED(from->tensor.dtype, parts.outer, parts.length, parts.inner);
    struct value *totals = builder_temporary(builder, shape);
    struct value *starts = builder_temporary(builder, shape);
    add_round(builder, &(struct round){{FOLD_SUM, scan->lines}, scan->part, scan->parts, true},
              from, totals);
    add_scan(builder, (struct scan){parts, true, scan->reverse}, totals, starts);
    return starts;
}

bool add_scan(struct builder *builder, struct scan scan, struct value *from, struct value *to)
{
    const size_t inner = scan.lines.inner;
    scan.part = part_length(builder, scan.lines);
    scan.parts = divide_up(scan.lines.length, scan.part);
    struct value *starts = scan.parts > 1 ? add_starts(builder, &scan, from) : from;
    const size_t count = line_count(scan.lines) * scan.parts, step = min_size(inner, 8 * TILE);
    const struct launch launch = {
        .program = &reduction_program,
        .kernel = "scan",
        .window = {.x = {0, count, 1}},
        .arguments = {READS(from), READS(starts), WRITES(to), LINES_ARGUMENTS(scan.lines),
                      INTEGER(scan.parts), INTEGER(scan.part), INTEGER(to->tensor.dtype),
                      INTEGER(scan.exclusive), INTEGER(scan.reverse)},
    };
    const struct pass pass = {
        .run = scan_parts,
        .state = builder_copy(builder, &scan, sizeof scan),
        .reads = VALUES(from, starts),
        .writes = VALUES(to),
        .window = {.x = {0, count, step}},
        .cost = 20 + (double)(step * min_size(scan.part, scan.lines.length)),
    };
    return add_either(builder, &pass, &launch);
}
