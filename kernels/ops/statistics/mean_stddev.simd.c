/*
 * The image is summed in fixed parts, which are added in order, so threads do not change the
 * result. A variance is a small difference of large sums unless the values lie around zero: all
 * but bytes, whose sums are exact, are measured from the first pixel.
 */
#include "kernels/ops/statistics/mean_stddev.h"

#include <math.h>

#include "kernels/ops/runs.h"
#include "kernels/simd/interleave.h"
#include "kernels/simd/reduce.h"

/* A part's squared bytes fit 32 bits. PERIOD elements are whole pixels, and whole quads. */
enum { PART = 16384, PERIOD = 12 };

typedef double quad __attribute__((vector_size(4 * sizeof(double))));

struct moments {
    double sums[MAX_CHANNELS], squares[MAX_CHANNELS];
};

static double origin_of(const struct tensor *image, size_t channel)
{
    return image->dtype == ACLD_U8 ? 0 : element_get(image->dtype, image->data, channel);
}

INLINE void add_byte_run(struct moments *moments, struct run run, int channels)
{
    u32v sums[MAX_CHANNELS] = {0}, squares[MAX_CHANNELS] = {0};
    EACH_VECTOR(x, n, run.count / channels, LANES_8, {
        read_ahead((const uint8_t *)run.data + x * channels);
        u8v pixels[MAX_CHANNELS];
        load_interleaved(pixels, (const uint8_t *)run.data + x * channels, channels, 1, n);
        UNROLLED
        for (int c = 0; c < channels; c++) {
            sums[c] = add_bytes(sums[c], pixels[c]);
            squares[c] = add_squared_bytes(squares[c], pixels[c]);
        }
    });
    for (int c = 0; c < channels; c++) {
        moments->sums[c] += total_of(sums[c]);
        moments->squares[c] += total_of(squares[c]);
    }
}

INLINE double element(acld_dtype dtype, const void *elements, size_t i)
{
    return dtype == ACLD_F32   ? (double)((const float *)elements)[i]
           : dtype == ACLD_U16 ? ((const uint16_t *)elements)[i]
                               : ((const int16_t *)elements)[i];
}

/* Each place in a period has sums of its own, so a lane keeps to one channel. */
INLINE void add_wide_run(struct moments *moments, struct run run, const struct tensor *image,
                         acld_dtype dtype)
{
    const size_t channels = image_channels(image);
    quad origins[PERIOD / 4], sums[PERIOD / 4] = {0}, squares[PERIOD / 4] = {0};
    UNROLLED
    for (size_t k = 0; k < PERIOD; k++)
        origins[k / 4][k % 4] = element(dtype, image->data, k % channels);
    size_t x = 0;
    for (; x + PERIOD <= run.count; x += PERIOD) {
        read_ahead((const char *)run.data + x * (dtype == ACLD_F32 ? 4 : 2));
        UNROLLED
        for (size_t k = 0, i = x; k < PERIOD / 4; k++, i += 4) {
            const quad values = {element(dtype, run.data, i), element(dtype, run.data, i + 1),
                                 element(dtype, run.data, i + 2), element(dtype, run.data, i + 3)};
            sums[k] += values - origins[k];
            squares[k] += (values - origins[k]) * (values - origins[k]);
        }
    }
    UNROLLED
    for (size_t k = 0; k < PERIOD; k++) {
        const double last =
            x + k < run.count ? element(dtype, run.data, x + k) - origins[k / 4][k % 4] : 0;
        moments->sums[k % channels] += sums[k / 4][k % 4] + last;
        moments->squares[k % channels] += squares[k / 4][k % 4] + last * last;
    }
}

static void add_run(struct moments *moments, struct run run, const struct tensor *image)
{
    const size_t channels = image_channels(image);
    image->dtype == ACLD_F32   ? add_wide_run(moments, run, image, ACLD_F32)
    : image->dtype == ACLD_U16 ? add_wide_run(moments, run, image, ACLD_U16)
    : image->dtype == ACLD_I16 ? add_wide_run(moments, run, image, ACLD_I16)
    : channels == 1            ? add_byte_run(moments, run, 1)
    : channels == 2            ? add_byte_run(moments, run, 2)
    : channels == 3            ? add_byte_run(moments, run, 3)
                               : add_byte_run(moments, run, 4);
}

static void sum_parts(const struct call *call, const struct window *window,
                      const struct thread_info *thread)
{
    const struct tensor *image = &call->reads[0];
    const size_t step = PART * image_channels(image);
    for (size_t part = window->x.start; part < window->x.end; part++) {
        const struct range range = {part * step, min_size((part + 1) * step, tensor_count(image)),
                                    1};
        struct moments moments = {0};
        for (struct run run = {0}; next_run(image, range, &run);)
            add_run(&moments, run, image);
        ((struct moments *)call->writes[0].data)[part] = moments;
    }
}

static void conclude(const struct call *call, void *const *scratch, int threads)
{
    const struct tensor *image = &call->reads[0];
    const struct moments *parts = call->writes[0].data;
    const double pixels = (double)tensor_extent(image, 0, 2);
    for (size_t c = 0; c < image_channels(image); c++) {
        double sum = 0, squares = 0;
        for (size_t part = 0; part < call->writes[0].shape[0]; part++) {
            sum += parts[part].sums[c];
            squares += parts[part].squares[c];
        }
        const double mean = sum / pixels, variance = fmax(squares / pixels - mean * mean, 0);
        element_set(ACLD_F32, call->writes[1].data, c,
                    isfinite(sum) ? origin_of(image, c) + mean : NAN);
        element_set(ACLD_F32, call->writes[2].data, c, isfinite(sum) ? sqrt(variance) : NAN);
    }
}

bool TIERED(mean_stddev_configure)(struct builder *builder, const struct node *node)
{
    const struct tensor *image = &node->inputs[0];
    const size_t pixels = tensor_extent(image, 0, 2), count = divide_up(pixels, PART);
    struct value *parts = builder_temporary(builder, SHAPED(ACLD_F64, count, 2, MAX_CHANNELS));
    const bool is_exact = image->dtype == ACLD_U8;
    const struct pass pass = {
        .run = sum_parts,
        .merge = conclude,
        .reads = builder->inputs,
        .writes = VALUES(parts, output_of(builder, 0), output_of(builder, 1)),
        .window = {.x = {0, count, 1}},
        .cost = (is_exact ? 0.04 : 0.25) * (double)tensor_count(image) / (double)count,
        /* Cutting a part into rows would change the order of its sums. */
        .follows_pitch = is_exact,
    };
    return builder_add_pass(builder, &pass);
}
