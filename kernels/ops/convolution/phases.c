#include "kernels/ops/convolution/phases.h"

#include "kernels/gemm/gemm.h"

/* Along one axis, neighbouring phases with the same number of taps. */
struct band {
    ptrdiff_t first, phases, taps;
};

/* Of the two bands, the first has one tap more. Either may be empty. */
static struct band band_of(const struct slide *slide, bool is_second)
{
    const ptrdiff_t taps = slide->kernel / slide->stride, longer = slide->kernel % slide->stride;
    return is_second ? (struct band){longer, taps ? slide->stride - longer : 0, taps}
                     : (struct band){0, longer, taps + 1};
}

static size_t count_phases(const struct band *bands)
{
    return (size_t)(bands[0].phases * bands[1].phases * bands[2].phases);
}

/* As [groups, taps backwards, depth, phases, channels in a group]. */
static struct value *arrange_weights(struct builder *builder, const struct overlap *whole,
                                     const struct band *bands)
{
    const struct slide *slides = whole->sliding.axes;
    const size_t width = whole->sliding.channels / whole->groups;
    const ptrdiff_t *pitches = whole->weights->tensor.strides;
    const ptrdiff_t cell = (ptrdiff_t)dtype_size(whole->weights->tensor.dtype);
    const ptrdiff_t steps[] = {cell * slides[1].kernel * slides[2].kernel, cell * slides[2].kernel,
                               cell};
    struct strided copy = {.cell = (size_t)cell};

    strided_loop(&copy, whole->groups, pitches[0] * (ptrdiff_t)whole->depth);
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        const struct band band = bands[axis];
        copy.from += (band.first + (band.taps - 1) * slides[axis].stride) * steps[axis];
        strided_loop(&copy, (size_t)band.taps, -slides[axis].stride * steps[axis]);
    }
    strided_loop(&copy, whole->depth, pitches[0]);
    for (int axis = 0; axis < SPATIAL_AXES; axis++)
        strided_loop(&copy, (size_t)bands[axis].phases, steps[axis]);
    strided_loop(&copy, width, pitches[1]);
    return overlap_arrange(builder, whole->weights, copy);
}

/* Fills the slots of these bands in `parts`, from `slot` on. */
static bool add_product(struct builder *builder, const struct overlap *whole,
                        const struct overlap *parts, const struct band *bands, size_t slot)
{
    struct patches patches;
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        const struct slide *slide = &whole->sliding.axes[axis];
        const ptrdiff_t reach = (bands[axis].taps - 1) * slide->dilation;
        patches.axes[axis] = (struct patch_axis){
            .extent = (int32_t)slide->output,
            .places = (int32_t)parts->sliding.axes[axis].output,
            .taps = (int32_t)bands[axis].taps,
            .start = (int32_t)(slide->before / slide->stride - reach),
            .stride = 1,
            .dilation = (int32_t)slide->dilation,
        };
    }
    const size_t groups = whole->groups, depth = whole->depth;
    const size_t width = whole->sliding.channels / groups, columns = count_phases(bands) * width;
    const size_t group_pitch = sliding_taps(&parts->sliding) * width;
    struct gemm gemm =
        gemm_of(whole->windows, arrange_weights(builder, whole, bands), parts->windows,
                whole->sliding.batches * sliding_outputs(&parts->sliding), columns, depth);
    gemm.patches = builder_copy(builder, &patches, sizeof patches);
    gemm.batches = groups;
    gemm.a = (struct matrix){whole->windows, 0, groups * depth, 1, depth};
    gemm.tap_stride = depth * columns;
    gemm.b.batch_stride = gemm_taps(&gemm) * gemm.tap_stride;
    gemm.output =
        (struct matrix){parts->windows, slot * width, groups * group_pitch, 1, group_pitch};
    if (parts->windows == whole->image) {
        gemm.addend = (struct matrix){whole->bias, .column_stride = 1, .batch_stride = width};
        gemm.finish = builder->on_device ? NULL : builder->finish;
    }
    return gemm.patches && gemm_add(builder, &gemm);
}

/* Numbers the phases of these bands from `slot` on, and returns the next number. */
static size_t number_slots(int32_t *slots, const struct sliding *parts, const struct band *bands,
                           size_t slot)
{
    for (ptrdiff_t z = bands[0].first; z < bands[0].first + bands[0].phases; z++)
        for (ptrdiff_t y = bands[1].first; y < bands[1].first + bands[1].phases; y++)
            for (ptrdiff_t x = bands[2].first; x < bands[2].first + bands[2].phases; x++)
                slots[(z * parts->y.kernel + y) * parts->x.kernel + x] = (int32_t)slot++;
    return slot;
}

bool phases_add(struct builder *builder, const struct overlap *whole)
{
    /* The products make windows that do not overlap, with a tap for each phase. */
    struct overlap parts = {whole->sliding, whole->groups, .bias = whole->bias,
                            .image = whole->image};
    bool interleaves = false;
    for (int axis = 0; axis < SPATIAL_AXES; axis++) {
        struct slide *slide = &parts.sliding.axes[axis];
        slide->before %= slide->stride;
        slide->output = (slide->before + slide->input + slide->stride - 1) / slide->stride;
        slide->kernel = slide->kernel < slide->stride ? slide->kernel : slide->stride;
        slide->dilation = 1;
        interleaves |= slide->stride > 1;
    }
    const size_t phases = sliding_taps(&parts.sliding);
    const struct tensor shape =
        SHAPED(ACLD_F32, parts.sliding.batches, sliding_outputs(&parts.sliding), phases,
               parts.sliding.channels);
    parts.windows = interleaves ? builder_temporary(builder, shape) : whole->image;
    int32_t *slots = BUILDER_NEW(builder, int32_t, phases);
    if (!slots)
        return false;

    for (size_t choice = 0, slot = 0; choice < 1 << SPATIAL_AXES; choice++) {
        struct band bands[SPATIAL_AXES];
        for (int axis = 0; axis < SPATIAL_AXES; axis++)
            bands[axis] = band_of(&whole->sliding.axes[axis], choice >> axis & 1);
        if (count_phases(bands) && !add_product(builder, whole, &parts, bands, slot))
            return false;
        slot = number_slots(slots, &parts.sliding, bands, slot);
    }
    if (!interleaves)
        return true;
    parts.slots = builder_constant(builder, SHAPED(ACLD_I32, phases), slots);
    return overlap_add(builder, parts);
}
