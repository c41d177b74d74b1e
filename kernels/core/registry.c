#include "kernels/core/op.h"

/* Defines OPERATORS(X) from the names that the meson.build of each family lists. */
#include "kernels/operators.h"

#define DECLARE(name) extern const struct op name##_op;
#define ADDRESS(name) &name##_op,
#define STRING(name) #name,

OPERATORS(DECLARE)

const struct op *const registry[] = {OPERATORS(ADDRESS) NULL};

const struct op *op_find(struct text name, struct error *error)
{
    static const char *const names[] = {OPERATORS(STRING) NULL};
    const int index = names_find(NAMES(names), name, "operator", error);
    if (index >= 0)
        return registry[index];
    error->status = ACLD_NOT_FOUND;
    return NULL;
}
