/*
 * The parameters of a HOG descriptor, and where they put its cells and blocks.
 *
 * A pixel's weight in a cell is a weight along x times one along y, so each axis is described by
 * itself. Along an axis, cells are made in groups. A group is a block, unless no weight depends on
 * the place in the block: then it is one cell, which the blocks that overlap there share.
 */
#pragma once

#include "kernels/ops/hog/gradient.h"

enum { MAX_BINS = 64, MAX_BLOCK = 128, MAX_MODELS = 16 };

/* hog.cl repeats this. */
enum hog_norm { HOG_L2HYS, HOG_L2, HOG_L1 };

struct hog {
    struct hog_gradient gradient;
    struct numbers cell, block, block_stride, bins;
    struct numbers window_stride; /* a detector's, which may need blocks between the blocks */
    enum hog_norm norm;
    enum { ORDER_ROWS, ORDER_COLUMNS } order;
    double clip, first_bin, sigma;
    bool interpolate;
};

extern const char *const hog_norm_names[], *const hog_order_names[];

/* Table rows for a holder that starts with a struct hog, and has up to this many models. */
/* clang-format off */
#define HOG_SIZE_PARAMETER(holder, field, text, largest, models)                                   \
    {PARAMETER(holder, field, NUMBERS, text), .minimum = 1, .maximum = (largest),                  \
     .most_items = 2 * (models)}
#define HOG_PARAMETERS(models)                                                                     \
    HOG_SIZE_PARAMETER(struct hog, cell, "the size of a cell; 8 unless given", MAX_BLOCK, models), \
    HOG_SIZE_PARAMETER(struct hog, block, "the size of a block, a multiple of the cell's; twice "  \
                       "that unless given", MAX_BLOCK, models),                                    \
    HOG_SIZE_PARAMETER(struct hog, block_stride, "from one block to the next; a cell unless "      \
                       "given", MAX_BLOCK, models),                                                \
    {PARAMETER(struct hog, bins, NUMBERS, "directions in a cell's histogram; 9 unless given"),     \
     .minimum = 1, .maximum = MAX_BINS, .most_items = (models)},                                   \
    {PARAMETER(struct hog, norm, CHOICE, "l2 divides a block of n values by sqrt(sum of squares) " \
               "+ n / 10, and l1 by sqrt(sum) + n / 10; l2hys is l2, then the clip, then a "       \
               "division by sqrt(sum of squares) + 0.001"), .choices = hog_norm_names},            \
    {PARAMETER(struct hog, clip, NUMBER, "the most that l2hys leaves of a value"), .preset = 0.2,  \
     .maximum = 1},                                                                                \
    {PARAMETER(struct hog, first_bin, NUMBER, "the direction at the centre of bin 0, in bins"),    \
     .preset = -0.5, .minimum = -0.5, .maximum = 0.5},                                             \
    {PARAMETER(struct hog, sigma, NUMBER, "of a Gaussian that weights the pixels of a block, or "  \
               "0 for none"), .maximum = FLT_MAX},                                                 \
    {PARAMETER(struct hog, interpolate, BOOLEAN, "a pixel is shared between the four nearest "     \
               "cells of its block")},                                                             \
    {PARAMETER(struct hog, order, CHOICE, "of the cells in a block, and of the blocks in a "       \
               "model's weights: row by row, or column by column"), .choices = hog_order_names},   \
    HOG_GRADIENT_PARAMETERS
/* clang-format on */

/* hog.cl declares the same struct. Lengths are in pixels. */
struct hog_axis {
    uint32_t cell, block, stride, cells_in_block;
    uint32_t blocks;                         /* in the image */
    uint32_t cells, step;                    /* in the image, and from one block to the next */
    uint32_t cells_in_group, group, spacing; /* a group's length, and from one to the next */
    uint32_t reach;                          /* of a cell's weights beyond its own pixels */
};

/* One model's descriptor. */
struct hog_layout {
    struct hog_axis x, y;
    uint32_t bins, depth;       /* values in a cell, and in a block */
    float bins_per_unit, shift; /* a phase lies at bin phase * bins_per_unit + shift */
};

/* Checks that a list has no item, one for all, or `each` for all or for every model. */
bool hog_check_list(const char *name, struct numbers list, size_t each, size_t models,
                    struct error *error);

/* From a list of sizes: a model's width for axis 0, and its height for axis 1. */
uint32_t hog_size(struct numbers list, size_t model, size_t axis, uint32_t otherwise);

/* Along an axis, from a block of a window to its next. */
uint32_t hog_block_stride(const struct hog *hog, size_t model, size_t axis);

/* For validate. The rest of this header relies on it. */
bool hog_validate(struct hog *hog, size_t models, struct error *error);

/* The input is a u8 image, or else a descriptor. */
struct hog_layout hog_layout(const struct hog *hog, size_t model, const struct tensor *input);

/* Of two models of one detector. */
bool hog_same_layout(const struct hog_layout *a, const struct hog_layout *b);

/* f32 [blocks down, blocks across, depth] */
static inline struct tensor hog_shape(const struct hog_layout *layout)
{
    return SHAPED(ACLD_F32, layout->y.blocks, layout->x.blocks, layout->depth);
}

/* The place of (y, x) among height * width things that are in the order of the parameters. */
static inline size_t hog_place(const struct hog *hog, size_t y, size_t x, size_t height,
                               size_t width)
{
    return hog->order == ORDER_ROWS ? y * width + x : x * height + y;
}

/* The pixels of a group that count in one of its cells. */
static inline struct range hog_support(const struct hog_axis *axis, size_t cell)
{
    return (struct range){max_size(cell * axis->cell, axis->reach) - axis->reach,
                          min_size((cell + 1) * axis->cell + axis->reach, axis->group), 1};
}

/* The weight of such a pixel. */
float hog_weight(const struct hog *hog, const struct hog_axis *axis, size_t cell, size_t pixel);

/* All of them, as [cells_in_group][group], or NULL. */
const float *hog_weights(struct builder *builder, const struct hog *hog,
                         const struct hog_axis *axis);

/* Gives an example's lists the sizes of a few models, and returns the first one's number. */
size_t hog_example(struct hog *hog, size_t models, size_t chance);
