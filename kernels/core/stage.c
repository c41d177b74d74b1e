#include "kernels/core/stage.h"

/* Shorter rows spend their time in the executor; longer ones outgrow the cache. */
enum { SHORTEST_ROW = 64, LONGEST_ROW = 1 << 16, FLAT_ROW = 2048, FEW_ROWS = 256 };

struct plane image_plane(struct value *value)
{
    const struct tensor *image = &value->tensor;
    return (struct plane){
        .value = value,
        .height = image->shape[0],
        .count = tensor_extent(image, 1, image->rank),
        .channels = image_channels(image),
    };
}

struct plane flat_plane(struct value *value)
{
    const struct tensor *tensor = &value->tensor;
    if (tensor->rank == 2 || tensor->rank == 3) {
        const struct plane rows = image_plane(value);
        if (rows.count <= LONGEST_ROW && (rows.count >= SHORTEST_ROW || rows.height <= FEW_ROWS))
            return rows;
    }
    return (struct plane){
        .value = value,
        .height = divide_up(tensor_count(tensor), FLAT_ROW),
        .count = min_size(tensor_count(tensor), FLAT_ROW),
        .channels = 1,
    };
}
