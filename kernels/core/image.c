#include "kernels/core/image.h"

const char *const border_names[] = {"replicate", "constant", "reflect101", NULL};
const char *const rounding_names[] = {"truncate", "nearest", NULL};
const char *const overflow_names[] = {"saturate", "wrap", NULL};

void border_fit(struct border *border, acld_dtype dtype)
{
    double element;
    element_set(dtype, &element, 0, border->value);
    border->value = element_get(dtype, &element, 0);
}

double image_get(const struct tensor *image, struct border border, ptrdiff_t y, ptrdiff_t x,
                 size_t channel)
{
    y = border_index(border.mode, y, (ptrdiff_t)image->shape[0]);
    x = border_index(border.mode, x, (ptrdiff_t)image->shape[1]);
    if (y < 0 || x < 0)
        return border.value;
    return element_get(image->dtype, tensor_row(image, (size_t)y),
                       (size_t)x * image_channels(image) + channel);
}
