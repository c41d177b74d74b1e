/*
 * The last step of HOG: a linear model scores each window of blocks. A score is summed over the
 * window's rows of blocks, in each over the values of a block, and for each value from left to
 * right. The bias comes last.
 */
#pragma once

#include "kernels/ops/hog/descriptor.h"
#include "kernels/ops/hog/windows.h"

struct detector {
    struct hog hog;
    struct numbers window;
    double threshold, min_distance;
    int64_t capacity;
};

/* What a backend needs to score one model's windows. */
struct model {
    const struct detector *detector;
    struct hog_layout layout;
    size_t index;
    struct value *weights;
};

/* The steps of a backend, which detect_configure() puts together. */
struct detect_steps {
    hog_gradient_function *add_gradient;
    hog_descriptor_function *add_descriptor;
    hog_planar_function *add_planar; /* NULL if it reads a descriptor as it is given */
    bool (*add_scores)(struct builder *builder, const struct model *model, struct value *descriptor,
                       struct scored_windows windows);
    bool (*add_suppression)(struct builder *builder, struct scored_windows windows,
                            double min_distance);
    compact_function *add_compaction;
    bool (*add_list)(struct builder *builder, struct scored_windows windows, struct compacted list);
};

bool detect_configure(struct builder *builder, const struct node *node,
                      const struct detect_steps *steps);

DECLARE_TIERS(hog_detect_configure)
