/* For vector code: the loop over two operands, and stages that give them its type and shape. */
#pragma once

#include "kernels/ops/pointwise/cast.h"
#include "kernels/simd/vector.h"

typedef void row_function(const struct row *row);

/*
 * Defines a row function that makes each vector from the vectors `a` and `b` of two taps, and from
 * `state`, whose member `size` is the bytes in an element.
 */
#define COMBINE(name, holder, vector, expression)                                                  \
    INLINE u8v name##_vector(holder state, vector a, vector b)                                     \
    {                                                                                              \
        return (u8v)(expression);                                                                  \
    }                                                                                              \
    static void name(const struct row *row)                                                        \
    {                                                                                              \
        const holder state = *(const holder *)row->state;                                          \
        const char *first = row->in[0][0], *second = row->in[1][0];                                \
        char *out = row->out[0];                                                                   \
        EACH_VECTOR(x, n, row->count *state.size, CACHE_LINE, {                                    \
            read_ahead(first + x);                                                                 \
            read_ahead(second + x);                                                                \
            read_ahead(out + x);                                                                   \
            for (ptrdiff_t i = 0; i < n; i += VECTOR_BYTES)                                        \
                store_bytes(out + x + i,                                                           \
                            name##_vector(state, (vector)load_bytes(first + x + i, n - i),         \
                                          (vector)load_bytes(second + x + i, n - i)),              \
                            n - i);                                                                \
        });                                                                                        \
    }

/* The same cut of a new temporary in another type. */
static inline struct plane plane_like(struct builder *builder, struct plane plane, acld_dtype dtype)
{
    plane.value = builder_temporary(builder, with_dtype(&plane.value->tensor, dtype));
    return plane;
}

bool TIERED(add_cast)(struct builder *builder, struct conversion how, struct plane from,
                      struct plane to);

/* The plane itself, or a cast of it. */
static inline struct plane plane_as(struct builder *builder, struct plane plane, acld_dtype dtype)
{
    if (plane.value->tensor.dtype == dtype)
        return plane;
    const struct plane result = plane_like(builder, plane, dtype);
    TIERED(add_cast)(builder, (struct conversion){0}, plane, result);
    return result;
}

/* A plane to tap for the elements of `input` that broadcasting pairs with those of `output`. */
struct plane TIERED(broadcast_plane)(struct builder *builder, struct value *input,
                                     struct plane output);
