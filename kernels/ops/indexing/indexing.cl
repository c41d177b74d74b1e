/* T is a word of any size. lookup.h describes the axes, and scatter.h the steps of a scatter. */

enum { SCATTER_NONE, SCATTER_ADD, SCATTER_MUL, SCATTER_MAX, SCATTER_MIN };
#define MAX_RANK 8
#define NO_CELL UINT_MAX

/* The cell that a tuple names, or NO_CELL after a fault. */
uint find_cell(global const void *indices, int dtype, uint tuple, global const uint *axes,
               int depth, int implied_count, global uint *fault)
{
    uint cell = 0;
    for (int k = 0; k < depth; k++) {
        const uint2 axis = vload2(k, axes);
        const long index = load_integer(dtype, indices, tuple * depth + k);
        const ulong place = index < 0 ? index + axis.x : index;
        if (place >= axis.x) {
            atomic_or(fault, 1);
            return NO_CELL;
        }
        cell += (uint)place * axis.y;
    }
    for (int k = 0; k < implied_count; k++) {
        const uint2 axis = vload2(MAX_RANK + k, axes);
        cell += tuple % axis.x * axis.y;
        tuple /= axis.x;
    }
    return cell;
}

/* One work item for each word of the output. */
kernel void gather(global const T *data, global const void *indices, global T *output,
                   global uint *fault, global const uint *axes, int dtype, int depth,
                   int implied_count, uint tuples, uint cell_words, uint slab_words, uint count)
{
    const uint i = get_global_id(0), place = i / cell_words;
    if (i >= count)
        return;
    const uint cell = find_cell(indices, dtype, place % tuples, axes, depth, implied_count, fault);
    if (cell != NO_CELL)
        output[i] = data[place / tuples * slab_words + cell * cell_words + i % cell_words];
}

kernel void scatter_locate(global uint *cells, global uint *heads, global const void *indices,
                           global uint *fault, global const uint *axes, int dtype, int depth,
                           uint count)
{
    const uint i = get_global_id(0);
    if (i >= count)
        return;
    const uint cell = cells[i] = find_cell(indices, dtype, i, axes, depth, 0, fault);
    if (cell != NO_CELL)
        atomic_xchg(&heads[cell], 0);
}

kernel void scatter_link(global uint *cells, global uint *heads, global uint *links, int reduction,
                         uint count)
{
    const uint i = get_global_id(0);
    if (i >= count || cells[i] == NO_CELL)
        return;
    const bool keeps_all = reduction != SCATTER_NONE;
    const uint old =
        keeps_all ? atomic_xchg(&heads[cells[i]], i + 1) : atomic_max(&heads[cells[i]], i + 1);
    links[i] = keeps_all ? old : 0;
    if (old)
        cells[i] = NO_CELL;
}

uint merge_chains(global uint *links, uint a, uint b)
{
    if (!a || !b)
        return a | b;
    const uint head = min(a, b);
    /* `other` is the start of whichever chain `tail` is not on. */
    for (uint tail = head, other = max(a, b); other;) {
        const uint next = links[tail - 1];
        const bool switches = !next || other < next;
        if (switches)
            links[tail - 1] = other;
        tail = switches ? other : next;
        other = switches ? next : other;
    }
    return head;
}

/* A merge sort. Like the digits of a counter, runs[k] is empty or holds 2^k updates. */
kernel void scatter_order(global const uint *cells, global uint *heads, global uint *links,
                          uint count)
{
    const uint i = get_global_id(0);
    if (i >= count || cells[i] == NO_CELL)
        return;
    uint runs[32], length = 0, sorted = 0;
    for (uint head = heads[cells[i]]; head; length++) {
        uint run = head, k = 0;
        head = links[run - 1];
        links[run - 1] = 0;
        for (; length >> k & 1; k++)
            run = merge_chains(links, runs[k], run);
        runs[k] = run;
    }
    for (uint k = 0; length >> k; k++)
        if (length >> k & 1)
            sorted = merge_chains(links, runs[k], sorted);
    heads[cells[i]] = sorted;
}

void combine(int reduction, int dtype, global void *output, uint to, global const void *updates,
             uint from)
{
    if (dtype == F16 || dtype == F32) {
        const float a = load_float(dtype, output, to), b = load_float(dtype, updates, from);
        const bool wins = isnan(b) || (reduction == SCATTER_MAX ? b > a : b < a);
        store_float(dtype, output, to,
                    reduction == SCATTER_ADD   ? a + b
                    : reduction == SCATTER_MUL ? a * b
                    : wins                     ? b
                                               : a);
        return;
    }
    const long a = load_integer(dtype, output, to), b = load_integer(dtype, updates, from);
    const long result = reduction == SCATTER_ADD   ? (long)((ulong)a + (ulong)b)
                        : reduction == SCATTER_MUL ? (long)((ulong)a * (ulong)b)
                        : reduction == SCATTER_MAX ? max(a, b)
                                                   : min(a, b);
    store_integer(dtype, output, to, result, OVERFLOW_WRAP);
}

/* A cell has `width` elements, or words if there is no reduction, with a work item for each. */
kernel void scatter_apply(global const uint *cells, global const uint *heads,
                          global const uint *links, global const T *updates, global T *output,
                          int reduction, int dtype, uint width, uint count)
{
    const uint i = get_global_id(0) / width, x = get_global_id(0) % width;
    if (i >= count || cells[i] == NO_CELL)
        return;
    const uint to = cells[i] * width + x;
    if (reduction == SCATTER_NONE)
        output[to] = updates[(heads[cells[i]] - 1) * width + x];
    else
        for (uint at = heads[cells[i]]; at; at = links[at - 1])
            combine(reduction, dtype, output, to, updates, (at - 1) * width + x);
}
