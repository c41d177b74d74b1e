#pragma once

#include "kernels/core/builder.h"

/* The operator is `histogram`, a small task of its own, and `lookup_table`, on one backend. */
bool equalize_add_passes(struct builder *builder, configure_function *histogram,
                         configure_function *lookup_table);

DECLARE_TIERS(equalize_histogram_configure)
