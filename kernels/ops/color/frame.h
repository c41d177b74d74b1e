/* Pixel formats, and where in an operator's tensors each component of a picture lies. */
#pragma once

#include "kernels/core/image.h"

enum format {
    FORMAT_NONE = -1,
    FORMAT_GRAY,
    FORMAT_RGB,
    FORMAT_BGR,
    FORMAT_RGBA,
    FORMAT_BGRA,
    FORMAT_NV12,
    FORMAT_NV21,
    FORMAT_IYUV,
    FORMAT_YUYV,
    FORMAT_UYVY,
    FORMAT_YUV444,
};

extern const char *const format_names[];

static inline bool is_rgb(enum format format)
{
    return format >= FORMAT_RGB && format <= FORMAT_BGRA;
}

static inline bool is_yuv(enum format format)
{
    return format >= FORMAT_NV12;
}

/* Its sample (y, x) is the element `first + offset + (y * width + x) * step` of its tensor. */
struct component {
    uint32_t tensor, first, offset, step, height, width;
};

/* Red, green, blue and alpha, or Y, U and V, or plain channels. The first has the full size. */
struct frame {
    uint32_t count;
    struct component components[MAX_CHANNELS];
};

/* The channels of an image, in order. */
struct frame frame_of_image(const struct tensor *image);

/* The frame that the inputs hold, as one tensor or as the format's planes. */
bool frame_of_inputs(struct frame *frame, enum format format, const struct node *node,
                     struct error *error);

/* Gives the node the outputs that hold a frame of this size. */
bool frame_of_outputs(struct frame *frame, enum format format, size_t height, size_t width,
                      bool as_planes, struct node *node, struct error *error);

/* For an operator's example: gives the node inputs in this format, of about this size. */
void frame_example(enum format format, size_t height, size_t width, struct node *node);
