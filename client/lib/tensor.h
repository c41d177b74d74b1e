/* Inside libacld: tensors, and the shared memory behind them. */
#pragma once

#include "client/lib/client.h"

struct memory {
    char *bytes;
    size_t size;
    int64_t buffer; /* its id in the daemon */
    size_t views;
};

struct acld_tensor {
    struct owned owned;
    acld_client *client;
    struct memory *memory;
    struct tensor view;
};

/* Checks a caller's type and shape, and makes a dense tensor of them without memory. */
bool tensor_describe(acld_dtype dtype, size_t rank, const size_t *shape, struct tensor *tensor,
                     struct error *error);

/* Makes a tensor like a dense one that has no memory. */
bool tensor_create_like(acld_client *client, const struct tensor *shape, acld_tensor **tensor);

bool tensor_write(acld_client *client, struct writer *writer, const acld_tensor *tensor);

/* A list of them. */
bool tensors_write(acld_client *client, struct writer *writer, acld_tensor *const *tensors,
                   size_t count);

/* Reads a reply's list of types and shapes into memory from malloc(). */
bool shapes_read(struct field list, struct tensor **shapes, size_t *count, struct error *error);

/* Makes those that are NULL. */
bool tensors_fill(acld_client *client, const struct tensor *shapes, size_t shape_count,
                  acld_tensor **tensors, size_t count);
