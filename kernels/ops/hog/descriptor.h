/*
 * The second step of HOG: histograms of cells, joined into blocks and normalized.
 *
 * A pixel votes for two neighbouring bins. Votes are summed down each column of a cell, and then
 * those sums from left to right. The bin after the last is kept apart, and joins bin 0 at the end.
 */
#pragma once

#include "kernels/ops/hog/layout.h"

/*
 * The CPU works on many blocks at once, so there a row of blocks is "planar": value 0 of every
 * block, then value 1, and so on. Zeros follow, so that a reader needs no partial loads.
 */
enum { PLANAR_SLACK = 64 };

/* Each returns a new descriptor, which is planar on the CPU. It must have a block. */
typedef struct value *hog_descriptor_function(struct builder *builder, const struct hog *hog,
                                              const struct hog_layout *layout,
                                              struct magnitude_phase gradient);
hog_descriptor_function EVERY_TIER(hog_descriptor_add_stages);

typedef struct value *hog_planar_function(struct builder *builder, const struct hog_layout *layout,
                                          struct value *descriptor);
hog_planar_function EVERY_TIER(hog_planar_add_stage);

bool hog_descriptor_add_launches(struct builder *builder, const struct hog *hog,
                                 const struct hog_layout *layout, struct magnitude_phase gradient,
                                 struct value *descriptor);

void hog_descriptor_reference(const struct hog *hog, const struct hog_layout *layout,
                              const struct tensor *image, float *descriptor);

DECLARE_TIERS(hog_descriptor_configure)
