#include "kernels/ops/reduction/fold.h"

int64_t integer_root(uint64_t square)
{
    uint64_t root = 0;
    for (uint64_t bit = UINT64_C(1) << 31; bit; bit /= 2)
        if ((root + bit) * (root + bit) <= square)
            root += bit;
    return (int64_t)root;
}

/* Unsigned, so that sums and products wrap. */
static uint64_t fold_integer_part(const struct fold *fold, const int64_t *line, int64_t centre,
                                  size_t first, size_t end)
{
    const enum fold_kind kind = fold->kind;
    uint64_t total = kind == FOLD_MIN     ? INT64_MAX
                     : kind == FOLD_MAX   ? (uint64_t)INT64_MIN
                     : kind == FOLD_FIRST ? fold->lines.length - 1
                                          : kind == FOLD_PRODUCT;
    for (size_t place = first; place < end; place++) {
        const int64_t x = line[place * fold->lines.inner];
        if (kind == FOLD_SUM || kind == FOLD_ABSOLUTE)
            total += kind == FOLD_ABSOLUTE && x < 0 ? -(uint64_t)x : (uint64_t)x;
        else if (kind == FOLD_MIN || kind == FOLD_MAX)
            total = (x < (int64_t)total) == (kind == FOLD_MIN) ? (uint64_t)x : total;
        else if (kind == FOLD_SQUARE)
            total += (uint64_t)x * (uint64_t)x;
        else if (kind == FOLD_PRODUCT)
            total *= (uint64_t)x;
        else if (x == centre && (kind == FOLD_LAST || place < total))
            total = place;
    }
    return total;
}

static void fold_integers(const struct call *call, const struct window *window,
                          const struct thread_info *thread)
{
    const struct round *round = call->state;
    const struct fold *fold = &round->fold;
    const int64_t *elements = call->reads[0].data, *centres = call->reads[1].data;
    int64_t *results = call->writes[0].data;
    const size_t inner = fold->lines.inner;
    for (size_t i = window->x.start; i < window->x.end; i++) {
        const size_t first = i / inner % round->parts * round->part;
        const size_t line = i / inner / round->parts * inner + i % inner;
        const uint64_t total = fold_integer_part(
            fold, elements + line_element(fold->lines, line, 0), fold->centre ? centres[line] : 0,
            first, min_size(first + round->part, fold->lines.length));
        results[i] = fold->ending == ENDING_ROOT ? integer_root(total) : (int64_t)total;
        if (fold->ending == ENDING_MEAN)
            results[i] /= (int64_t)max_size(fold->count, 1);
    }
}

bool add_round(struct builder *builder, const struct round *round, struct value *from,
               struct value *to)
{
    static pass_function *const tiers[] = {EVERY_TIER(fold_floats)};
    const struct fold *fold = &round->fold;
    const bool are_floats = working_type(from) == ACLD_F32;
    const size_t results = line_count(fold->lines) * round->parts, inner = fold->lines.inner;
    struct value *centres = fold->centre ? fold->centre : from;
    if (builder->on_device) {
        const bool interleaves = inner == 1 && !round->is_contiguous;
        const struct launch launch = {
            .program = &reduction_program,
            .kernel = are_floats ? "fold_floats" : "fold_integers",
            .window = {.x = {0, results, 1}},
            .arguments = {READS(from), READS(centres), WRITES(to), LINES_ARGUMENTS(fold->lines),
                          INTEGER(round->parts), INTEGER(interleaves ? 0 : round->part),
                          INTEGER(fold->kind), INTEGER(fold->centre != NULL), INTEGER(fold->ending),
                          INTEGER(fold->count), NUMBER(fold->floor)},
        };
        return builder_add_launch(builder, &launch);
    }
    const size_t step = are_floats ? min_size(inner, FOLD_TILE) : 1;
    const bool fills_vectors = are_floats && (inner == 1 || inner >= 8);
    const double each = !fills_vectors ? 1 : fold->kind == FOLD_EXP ? 0.5 : 0.1;
    const struct pass pass = {
        .run = are_floats ? tiers[builder->tier] : fold_integers,
        .state = builder_copy(builder, round, sizeof *round),
        .reads = VALUES(from, centres),
        .writes = VALUES(to),
        .window = {.x = {0, results, step}},
        .cost = 5 + (double)step * each * (double)(min_size(round->part, fold->lines.length) + 2),
    };
    return builder_add_pass(builder, &pass);
}

bool add_fold(struct builder *builder, struct fold fold, struct value *from, struct value *to)
{
    const struct lines lines = fold.lines;
    const size_t part = part_length(builder, lines);
    struct round round = {fold, part, max_size(divide_up(lines.length, part), 1)};
    if (round.parts == 1)
        return add_round(builder, &round, from, to);

    struct value *results =
        builder_temporary(builder, SHAPED(to->tensor.dtype, lines.outer, round.parts, lines.inner));
    round.fold.ending = ENDING_NONE;
    fold.kind = joining_kind(fold.kind);
    fold.lines.length = round.parts;
    fold.centre = NULL;
    return add_round(builder, &round, from, results) && add_fold(builder, fold, results, to);
}

struct value *folded(struct builder *builder, struct fold fold, struct value *from)
{
    struct value *to =
        builder_temporary(builder, SHAPED(working_type(from), line_count(fold.lines)));
    add_fold(builder, fold, from, to);
    return to;
}
