#include "kernels/ops/color/frame.h"

enum { MAX_PLANES = 3 };

const char *const format_names[] = {"gray", "rgb",  "bgr",  "rgba", "bgra",   "nv12",
                                    "nv21", "iyuv", "yuyv", "uyvy", "yuv444", NULL};

struct layout {
    uint8_t count, planes;
    bool halves_height, halves_width; /* of U and V */
    struct {
        uint8_t plane, offset, step;
    } components[MAX_CHANNELS];
};

static const struct layout layouts[] = {
    [FORMAT_GRAY] = {1, 1, false, false, {{0, 0, 1}}},
    [FORMAT_RGB] = {3, 1, false, false, {{0, 0, 3}, {0, 1, 3}, {0, 2, 3}}},
    [FORMAT_BGR] = {3, 1, false, false, {{0, 2, 3}, {0, 1, 3}, {0, 0, 3}}},
    [FORMAT_RGBA] = {4, 1, false, false, {{0, 0, 4}, {0, 1, 4}, {0, 2, 4}, {0, 3, 4}}},
    [FORMAT_BGRA] = {4, 1, false, false, {{0, 2, 4}, {0, 1, 4}, {0, 0, 4}, {0, 3, 4}}},
    [FORMAT_NV12] = {3, 2, true, true, {{0, 0, 1}, {1, 0, 2}, {1, 1, 2}}},
    [FORMAT_NV21] = {3, 2, true, true, {{0, 0, 1}, {1, 1, 2}, {1, 0, 2}}},
    [FORMAT_IYUV] = {3, 3, true, true, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
    [FORMAT_YUYV] = {3, 1, false, true, {{0, 0, 2}, {0, 1, 4}, {0, 3, 4}}},
    [FORMAT_UYVY] = {3, 1, false, true, {{0, 1, 2}, {0, 0, 4}, {0, 2, 4}}},
    [FORMAT_YUV444] = {3, 3, false, false, {{0, 0, 1}, {1, 0, 1}, {2, 0, 1}}},
};

/* In one tensor, planes of two sizes follow each other, and planes of one size are interleaved. */
static const struct layout *layout_of(enum format format, bool as_planes)
{
    return &layouts[format == FORMAT_YUV444 && !as_planes ? FORMAT_RGB : format];
}

static struct tensor image_shape(size_t height, size_t width, size_t channels)
{
    return channels == 1 ? SHAPED(ACLD_U8, height, width)
                         : SHAPED(ACLD_U8, height, width, channels);
}

/* Returns how many tensors the frame has, and gives their shapes. */
static size_t lay_out(struct frame *frame, struct tensor *tensors, const struct layout *layout,
                      size_t height, size_t width, bool as_planes)
{
    frame->count = layout->count;
    for (size_t c = layout->count; c-- > 0;) {
        const uint32_t plane = layout->components[c].plane;
        struct component *component = &frame->components[c];
        *component = (struct component){
            .tensor = as_planes ? plane : 0,
            .first = as_planes || !plane ? 0 : (uint32_t)(height * width / 4 * (3 + plane)),
            .offset = layout->components[c].offset,
            .step = layout->components[c].step,
            .height = (uint32_t)height >> (c && layout->halves_height),
            .width = (uint32_t)width >> (c && layout->halves_width),
        };
        tensors[component->tensor] =
            image_shape(component->height, component->width, component->step);
    }
    if (layout->halves_height && !as_planes)
        tensors[0].shape[0] += height / 2;
    return as_planes ? layout->planes : 1;
}

static bool check_size(enum format format, size_t height, size_t width, struct error *error)
{
    const struct layout *layout = &layouts[format];
    if (layout->halves_width && width % 2)
        return refuse(error, "%s needs an even width, not %zu", format_names[format], width);
    if (layout->halves_height && height % 2)
        return refuse(error, "%s needs an even height, not %zu", format_names[format], height);
    return true;
}

struct frame frame_of_image(const struct tensor *image)
{
    struct frame frame = {.count = (uint32_t)image_channels(image)};
    for (uint32_t c = 0; c < frame.count; c++)
        frame.components[c] = (struct component){
            .offset = c,
            .step = frame.count,
            .height = (uint32_t)image->shape[0],
            .width = (uint32_t)image->shape[1],
        };
    return frame;
}

/* A plane of U and V in pairs may also come as plain rows, as decoders give it. */
static bool fits(const struct tensor *given, const struct tensor *wanted, bool is_chroma)
{
    return given->dtype == wanted->dtype && given->shape[0] == wanted->shape[0] &&
           tensor_extent(given, 1, given->rank) == tensor_extent(wanted, 1, wanted->rank) &&
           (image_channels(given) == image_channels(wanted) || (is_chroma && given->rank == 2));
}

bool frame_of_inputs(struct frame *frame, enum format format, const struct node *node,
                     struct error *error)
{
    const char *name = format_names[format];
    const bool as_planes = node->input_count > 1;
    const struct layout *layout = layout_of(format, as_planes);
    const size_t rows = node->inputs[0].shape[0], width = node->inputs[0].shape[1];
    if (as_planes && layout->planes == 1)
        return refuse(error, "%s is one tensor, not %zu", name, node->input_count);
    if (as_planes && layout->planes != node->input_count)
        return refuse(error, "%s is one tensor or %d planes, not %zu", name, layout->planes,
                      node->input_count);

    const bool is_stacked = layout->halves_height && !as_planes;
    if (is_stacked && (rows % 3 || image_channels(&node->inputs[0]) > 1))
        return refuse(error, "input 0 is %s; %s in one tensor is [H*3/2, W], with H even",
                      tensor_phrase(&node->inputs[0]).string, name);
    const size_t height = is_stacked ? rows / 3 * 2 : rows;
    if (!check_size(format, height, width, error))
        return false;

    struct tensor wanted[MAX_PLANES];
    const size_t count = lay_out(frame, wanted, layout, height, width, as_planes);
    for (size_t i = 0; i < count; i++)
        if (!fits(&node->inputs[i], &wanted[i], i > 0))
            return refuse(error, "input %zu is %s, and %s needs %s", i,
                          tensor_phrase(&node->inputs[i]).string, name,
                          tensor_phrase(&wanted[i]).string);
    return true;
}

bool frame_of_outputs(struct frame *frame, enum format format, size_t height, size_t width,
                      bool as_planes, struct node *node, struct error *error)
{
    node->output_count =
        lay_out(frame, node->outputs, layout_of(format, as_planes), height, width, as_planes);
    return check_size(format, height, width, error);
}

void frame_example(enum format format, size_t height, size_t width, struct node *node)
{
    const bool as_planes = node->input_count > 1;
    const struct layout *layout = layout_of(format, as_planes);
    node->input_count = lay_out(&(struct frame){0}, node->inputs, layout,
                                round_up(height, 1 + layout->halves_height),
                                round_up(width, 1 + layout->halves_width), as_planes);
}
