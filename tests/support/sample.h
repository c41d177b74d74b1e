/* Random requests for any operator, drawn from its descriptor alone. */
#pragma once

#include "kernels/core/op.h"
#include "tests/support/random.h"

/* 0, 1, either side of a vector's width, or anything small. */
size_t sample_extent(struct random *random);

/* A node with random parameters and `input_count` inputs that are yet to be filled in. */
bool sample_parameters(struct node *node, const struct op *op, size_t input_count,
                       struct random *random, struct region *region);

size_t sample_input_count(const struct op *op, struct random *random);

/* A valid node of modest size. Fails the test if it cannot find one. */
void sample_node(struct node *node, const struct op *op, struct random *random,
                 struct region *region);

/* Fills a dense tensor. Floats stay near 1 unless `is_wild`, which adds infinities and NaNs too. */
void sample_elements(const struct tensor *tensor, bool is_wild, struct random *random);

/* Prints the operator, its parameters and its inputs. */
void print_node(const struct node *node);
