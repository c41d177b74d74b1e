#include "kernels/ops/reduction/non_max_suppression.h"

#include "kernels/simd/across.h"

/* Missing lanes load as empty boxes. */
static bool overlaps_any(const struct sift *sift, const float box[SIDES], const float *kept,
                         size_t count)
{
    const float area = (box[HIGH_A] - box[LOW_A]) * (box[HIGH_B] - box[LOW_B]);
    EACH_VECTOR(x, n, count, LANES_32, {
        f32v shared[2], extents[2];
        UNROLLED
        for (size_t axis = 0; axis < 2; axis++) {
            const f32v low = load_floats(kept + (LOW_A + axis) * sift->most + x, n);
            const f32v high = load_floats(kept + (HIGH_A + axis) * sift->most + x, n);
            shared[axis] = min_f32(high, splat_f32(box[HIGH_A + axis])) -
                           max_f32(low, splat_f32(box[LOW_A + axis]));
            extents[axis] = high - low;
        }
        const f32v both = shared[0] * shared[1], either = area + extents[0] * extents[1] - both;
        if (any_set(
                (u8v)((shared[0] > 0) & (shared[1] > 0) & (both / either > sift->iou_threshold))))
            return true;
    });
    return false;
}

void TIERED(sift_boxes)(const struct call *call, const struct window *window,
                        const struct thread_info *thread)
{
    const struct sift *sift = call->state;
    int64_t *counts = call->writes[KEPT_COUNTS].data;
    for (size_t line = window->x.start; line < window->x.end; line++) {
        const float *boxes =
            (const float *)call->reads[0].data + line / sift->classes * sift->boxes * SIDES;
        const struct entry *run =
            (const struct entry *)call->reads[1].data + line * (1 + sift->boxes);
        uint32_t *places = (uint32_t *)call->writes[KEPT_PLACES].data + line * sift->most;
        float *kept = (float *)call->writes[KEPT_SIDES].data + line * SIDES * sift->most;
        size_t count = sift->first ? (size_t)counts[line] : 0;
        const size_t end = min_size(sift->end, run->place);
        for (size_t rank = sift->first; rank < end && count < sift->most; rank++) {
            float box[SIDES];
            read_box(box, boxes + run[1 + rank].place * SIDES, sift->is_centred);
            if (overlaps_any(sift, box, kept, count))
                continue;
            for (size_t side = 0; side < SIDES; side++)
                kept[side * sift->most + count] = box[side];
            places[count++] = (uint32_t)run[1 + rank].place;
        }
        counts[line] = (int64_t)count;
    }
}
