/*
 * A graph is a plan as its author gives it: nodes in any order, joined by the names of values.
 * Resolving it orders and validates the nodes. It is cheap, and touches no tensor's elements.
 */
#pragma once

#include "kernels/core/op.h"

enum backend { BACKEND_AUTO, BACKEND_CPU, BACKEND_OPENCL, BACKEND_REFERENCE };

/* Ended by NULL. */
extern const char *const backend_names[];

/* A value by name. Resolving fills in `definition`, and a node's outputs' types and shapes. */
struct symbol {
    struct text name;
    struct tensor tensor;
    struct symbol *definition; /* the input, constant or node output that bears the name */

    /* In a definition. */
    struct graph_node *producer;
    struct value *value;  /* once it is lowered */
    bool is_read_on_host; /* by a CPU node, or as an output of the plan */
    size_t last_reader;   /* a position in the graph's order, or its end for an output */
};

struct symbols {
    struct symbol *items;
    size_t count;
};

struct graph_node {
    struct node node; /* from node_init() */
    enum backend backend;
    struct symbols inputs;
    struct symbols outputs; /* may leave out the last ones, and an empty name skips one */
    enum { NODE_UNSEEN, NODE_OPEN, NODE_DONE } visit;
};

struct graph {
    struct region region; /* holds all of this, names and constants included */
    struct symbols inputs, constants, outputs;
    struct graph_node *nodes;
    size_t node_count;
    bool is_one_call; /* it stands for a `run`, so that errors need not name the node */

    /* Once resolved: the needed nodes, each after those that it reads. */
    struct graph_node **order;
    size_t order_count;
};

bool graph_resolve(struct graph *graph, struct error *error);

/* Makes and resolves the graph of one call, from a node in its region with inputs filled in. */
bool graph_of_node(struct graph *graph, const struct node *node, enum backend backend,
                   struct error *error);

/* Says in the error which node it came from. Always false. */
bool graph_blame(const struct graph *graph, const struct graph_node *node, struct error *error);
