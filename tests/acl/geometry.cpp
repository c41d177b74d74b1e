#include "oracle.h"

#include <arm_compute/core/KernelDescriptors.h>
#include <arm_compute/runtime/NEON/functions/NEFillBorder.h>
#include <arm_compute/runtime/NEON/functions/NEScale.h>

using namespace arm_compute;

static PixelValue border_pixel(const Call &call, const Tensor &image)
{
    return {call.number("border_value"), image.info()->data_type()};
}

ORACLE(resize)
{
    static const std::map<std::string, InterpolationPolicy> policies = {
        {"bilinear", InterpolationPolicy::BILINEAR},
        {"nearest", InterpolationPolicy::NEAREST_NEIGHBOR},
        {"area", InterpolationPolicy::AREA},
    };
    const std::string sampling = call.text("sampling", "center");
    Tensor *input = call.input(0);
    Tensor *output =
        call.output(input->info()->format(), call.number("height"), call.number("width"));
    const ScaleKernelInfo info(policies.at(call.text("interpolation", "bilinear")), call.border(),
                               border_pixel(call, *input),
                               sampling == "center" ? SamplingPolicy::CENTER
                                                    : SamplingPolicy::TOP_LEFT,
                               true, sampling == "align_corners");
    NEScale function;
    function.configure(input, output, info);
    call.run(function);
}

// ACL fills the padding around a tensor, so the result is read from outside its bounds.
ORACLE(pad)
{
    const auto margin = static_cast<unsigned>(call.number("pads"));
    Tensor *image = call.input(0);
    image->info()->extend_padding(PaddingSize(margin));
    NEFillBorder function;
    function.configure(image, margin, call.border(), border_pixel(call, *image));
    call.run(function);

    Dense result{call.arrays[0].dtype, {call.height() + 2 * margin, call.width() + 2 * margin}, {}};
    const int first = -static_cast<int>(margin);
    for (int y = first; y < static_cast<int>(call.height() + margin); y++) {
        const uint8_t *row = image->ptr_to_element(Coordinates(first, y));
        result.bytes.insert(result.bytes.end(), row,
                            row + result.shape[1] * image->info()->element_size());
    }
    call.results.push_back(result);
}
