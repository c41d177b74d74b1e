/*
 * A thread surveys a part in one sweep, counting the extremes that it has seen so far. A part with
 * new ones is swept again, from the cache. Last, the parts that hold locations to list are read.
 */
#include "kernels/ops/statistics/min_max_location.h"

#include <math.h>

#include "kernels/ops/runs.h"
#include "kernels/simd/bits.h"
#include "kernels/simd/convert.h"
#include "kernels/simd/reduce.h"

/* A step has several vectors, to hide the latency of a minimum. */
enum { PART_BYTES = 16384, STEP_VECTORS = 4 };

static const struct survey no_survey = {{INFINITY, -INFINITY}};

/* These take the type as a constant, and hold its elements in vectors of bytes. */
#define BY_TYPE(dtype, function, ...)                                                              \
    ((dtype) == ACLD_U8    ? function(ACLD_U8, __VA_ARGS__)                                        \
     : (dtype) == ACLD_U16 ? function(ACLD_U16, __VA_ARGS__)                                       \
     : (dtype) == ACLD_I16 ? function(ACLD_I16, __VA_ARGS__)                                       \
                           : function(ACLD_F32, __VA_ARGS__))

INLINE size_t size_of(acld_dtype dtype)
{
    return dtype == ACLD_U8 ? 1 : dtype == ACLD_F32 ? 4 : 2;
}

/* An infinity saturates. */
INLINE u8v splat(acld_dtype dtype, float value)
{
    if (dtype == ACLD_F32)
        return (u8v)splat_f32(value);
    const i32v integers = saturate_f32(dtype, splat_f32(value), false);
    return dtype == ACLD_U8 ? narrow_quad(dtype, (i32v[]){integers, integers, integers, integers})
                            : (u8v)narrow_pair(dtype, integers, integers);
}

/* A NaN in `a` gives b. */
INLINE u8v further(acld_dtype dtype, enum side side, u8v a, u8v b)
{
    if (dtype == ACLD_U8)
        return side ? max_u8(a, b) : min_u8(a, b);
    if (dtype == ACLD_U16)
        return (u8v)(side ? max_u16((u16v)a, (u16v)b) : min_u16((u16v)a, (u16v)b));
    if (dtype == ACLD_I16)
        return (u8v)(side ? max_i16((i16v)a, (i16v)b) : min_i16((i16v)a, (i16v)b));
    return (u8v)(side ? max_f32((f32v)a, (f32v)b) : min_f32((f32v)a, (f32v)b));
}

/* Set in the lanes among the first `n` bytes. */
INLINE i8v first_bytes(ptrdiff_t n)
{
    const u8v all = splat_u8(UINT8_MAX);
    return (i8v)load_bytes(&all, n);
}

/* Sets every byte of each element, among the next `n` bytes, that equals `wanted`. */
INLINE i8v matches(acld_dtype dtype, u8v given, u8v wanted, ptrdiff_t n)
{
    return first_bytes(n) & (dtype == ACLD_U8    ? given == wanted
                             : dtype == ACLD_F32 ? (i8v)((f32v)given == (f32v)wanted)
                                                 : (i8v)((u16v)given == (u16v)wanted));
}

INLINE float furthest_lane(acld_dtype dtype, enum side side, u8v lanes)
{
    f32v floats = load_as_f32(dtype, &lanes, 0, LANES_32);
    for (size_t k = 1; k < sizeof(float) / size_of(dtype); k++) {
        const f32v more = load_as_f32(dtype, &lanes, k * LANES_32, LANES_32);
        floats = (f32v)further(ACLD_F32, side, (u8v)more, (u8v)floats);
    }
    float value = floats[0];
    for (int lane = 1; lane < LANES_32; lane++)
        value = is_beyond(side, floats[lane], value) ? floats[lane] : value;
    return value;
}

/* The extremes of the part and of `seen` together, but the part's counts of those in `seen`. */
INLINE struct survey sweep(acld_dtype dtype, const struct tensor *image, struct range part,
                           const struct survey *seen)
{
    const u8v wanted[] = {splat(dtype, seen->values[0]), splat(dtype, seen->values[1])};
    u8v extremes[SIDES][2] = {{wanted[0], wanted[0]}, {wanted[1], wanted[1]}};
    u32v bytes[SIDES] = {0};
    for (struct run run = {0}; next_run(image, part, &run);)
        EACH_VECTOR(x, n, run.count * size_of(dtype), STEP_VECTORS * VECTOR_BYTES, {
            i8v found[SIDES] = {0};
            UNROLLED
            for (ptrdiff_t k = 0; k < STEP_VECTORS; k++) {
                const char *from = (const char *)run.data + x + k * VECTOR_BYTES;
                const ptrdiff_t left = n - k * VECTOR_BYTES;
                const u8v given = load_bytes(from, left);
                if (k * VECTOR_BYTES % CACHE_LINE == 0)
                    read_ahead(from);
                UNROLLED
                for (enum side side = SIDE_MIN; side < SIDES; side++) {
                    u8v *chain = &extremes[side][k % 2];
                    *chain =
                        select_u8(first_bytes(left), further(dtype, side, given, *chain), *chain);
                    found[side] -= matches(dtype, given, wanted[side], left);
                }
            }
            for (enum side side = SIDE_MIN; side < SIDES; side++)
                bytes[side] = add_bytes(bytes[side], (u8v)found[side]);
        });
    struct survey survey;
    UNROLLED
    for (enum side side = SIDE_MIN; side < SIDES; side++) {
        const u8v lanes = further(dtype, side, extremes[side][0], extremes[side][1]);
        survey.values[side] = furthest_lane(dtype, side, lanes);
        survey.counts[side] = total_of(bytes[side]) / size_of(dtype);
    }
    return survey;
}

/* Returns where the list now ends, which is at `end` or before. */
INLINE int32_t *list_matches(acld_dtype dtype, const struct tensor *image, struct range part,
                             float value, int32_t *list, const int32_t *end)
{
    const u8v wanted = splat(dtype, value);
    const uint32_t size = size_of(dtype), width = (uint32_t)image->shape[1];
    for (struct run run = {0}; next_run(image, part, &run);)
        for (ptrdiff_t x = 0, bytes = run.count * size; x < bytes && list < end;
             x += VECTOR_BYTES) {
            const u8v given = load_bytes((const char *)run.data + x, bytes - x);
            uint64_t bits = mask_to_bits(matches(dtype, given, wanted, bytes - x));
            while (bits && list < end) {
                const int byte = __builtin_ctzll(bits);
                const uint32_t index = (uint32_t)(run.first + (x + byte) / size);
                *list++ = (int32_t)(index % width);
                *list++ = (int32_t)(index / width);
                bits ^= ((UINT64_C(1) << size) - 1) << byte;
            }
        }
    return list;
}

static struct range part_of(const struct tensor *image, size_t index)
{
    const size_t step = PART_BYTES / dtype_size(image->dtype);
    return (struct range){index * step, min_size((index + 1) * step, tensor_count(image)), 1};
}

static void survey_parts(const struct call *call, const struct window *window,
                         const struct thread_info *thread)
{
    const struct tensor *image = &call->reads[0];
    struct survey *seen = thread->scratch;
    if (thread->is_first)
        *seen = no_survey;
    for (size_t index = window->x.start; index < window->x.end; index++) {
        /* The second sweep is the last, even if a client changes the image in between. */
        for (int sweeps = 0, is_new = true; is_new && sweeps < 2; sweeps++) {
            const struct survey survey =
                BY_TYPE(image->dtype, sweep, image, part_of(image, index), seen);
            is_new = survey.values[0] != seen->values[0] || survey.values[1] != seen->values[1];
            *seen = survey;
        }
        ((struct survey *)call->writes[0].data)[index] = *seen;
    }
}

static void conclude(const struct call *call, void *const *scratch, int threads)
{
    const struct tensor *image = &call->reads[0], *outputs = &call->writes[1];
    const struct survey *surveys = call->writes[0].data;
    for (enum side side = SIDE_MIN; side < SIDES; side++) {
        float extreme = no_survey.values[side];
        for (int thread = 0; thread < threads; thread++) {
            const float value = ((const struct survey *)scratch[thread])->values[side];
            extreme = is_beyond(side, value, extreme) ? value : extreme;
        }
        int32_t *list = tensor_row(&outputs[1], side), *end = list + outputs[1].shape[1] * 2;
        uint32_t count = 0;
        for (size_t index = 0; index < call->writes[0].shape[0]; index++) {
            if (surveys[index].values[side] != extreme || surveys[index].counts[side] == 0)
                continue;
            count += surveys[index].counts[side];
            if (list < end)
                list = BY_TYPE(image->dtype, list_matches, image, part_of(image, index), extreme,
                               list, end);
        }
        if (list < end)
            memset(list, 0, (size_t)(end - list) * sizeof *list);
        element_set(image->dtype, outputs[0].data, side, extreme + 0.0f);
        element_set(ACLD_U32, outputs[2].data, side, count);
    }
}

bool TIERED(min_max_location_configure)(struct builder *builder, const struct node *node)
{
    const size_t bytes = tensor_bytes(&node->inputs[0]), parts = divide_up(bytes, PART_BYTES);
    struct value *surveys =
        builder_temporary(builder, SHAPED(ACLD_U8, parts, sizeof(struct survey)));
    const struct pass pass = {
        .run = survey_parts,
        .merge = conclude,
        .reads = builder->inputs,
        .writes =
            VALUES(surveys, output_of(builder, 0), output_of(builder, 1), output_of(builder, 2)),
        .window = {.x = {0, parts, 1}},
        .cost = 100 + 0.04 * (double)min_size(bytes, PART_BYTES),
        .scratch = sizeof(struct survey),
        .follows_pitch = true,
    };
    return builder_add_pass(builder, &pass);
}
