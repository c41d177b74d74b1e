/*
 * What to compute, before the inputs' shapes are known: a chain of operators, each of which takes
 * all that the one before gives (chain.c), or the graph in a plan file (plan_file.c).
 */
#pragma once

#include "client/aclctl/formats/formats.h"
#include "client/aclctl/session.h"

struct tensors {
    acld_tensor **items;
    size_t count;
};

/* Destroys them, and frees the list. */
void tensors_free(struct tensors *tensors);

/* It starts all zero. */
struct recipe {
    size_t input_count;
    type_set *input_types; /* what the first reader of each takes */

    char *chain; /* its operators, each ended by a NUL */
    size_t link_count;

    const char *path;
    json_t *file;
    struct tensors constants;

    /* Adds the inputs, nodes and outputs to a graph. */
    bool (*describe)(struct recipe *recipe, struct session *session, struct tensors inputs,
                     acld_graph *graph);
};

/*
 * Takes "op name=value ! op ...". With an `input_count` of 0 the chain has as many inputs as its
 * first operator needs, which is `offered` if that takes any number.
 */
bool recipe_of_chain(struct recipe *recipe, struct session *session, const char *text,
                     size_t input_count, size_t offered);

bool recipe_of_file(struct recipe *recipe, struct session *session, const char *path);

/* The type and shape that a plan file declares for an input, as far as it does. */
void recipe_declared_input(const struct recipe *recipe, size_t index, struct tensor *shape);

void recipe_free(struct recipe *recipe);

/* The types that input `index` of an operator from session_op() takes. */
type_set op_input_types(const json_t *op, size_t index);

bool graph_add_input(struct session *session, acld_graph *graph, const char *name,
                     const acld_tensor *like);

/* Makes the outputs of one operator, without running it. */
bool make_outputs(struct session *session, const char *op, struct tensors inputs,
                  struct tensors *outputs);

/* Copies an array, if it has elements, into a tensor like it, which is made first if NULL. */
bool share_array(struct session *session, const struct tensor *array, acld_tensor **tensor);
