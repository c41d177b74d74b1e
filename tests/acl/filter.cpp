#include "oracle.h"

#include <arm_compute/runtime/NEON/functions/NEBox3x3.h>
#include <arm_compute/runtime/NEON/functions/NEConvolution.h>
#include <arm_compute/runtime/NEON/functions/NEDerivative.h>
#include <arm_compute/runtime/NEON/functions/NEGaussian3x3.h>
#include <arm_compute/runtime/NEON/functions/NEGaussian5x5.h>
#include <arm_compute/runtime/NEON/functions/NEScharr3x3.h>
#include <arm_compute/runtime/NEON/functions/NESobel3x3.h>
#include <arm_compute/runtime/NEON/functions/NESobel5x5.h>
#include <arm_compute/runtime/NEON/functions/NESobel7x7.h>

using namespace arm_compute;

// The arguments that set a function apart go between its output and its border.
template <typename Function, typename... Arguments>
static void filter(Call &call, Arguments... arguments)
{
    const Format format = call.text("to", "u8") == "i16" ? Format::S16 : Format::U8;
    Function function;
    function.configure(call.input(0), call.output(format), arguments..., call.border(),
                       call.border_value());
    call.run(function);
}

template <typename Function> static void gradient(Call &call, Format format = Format::S16)
{
    Tensor *dx = call.output(format), *dy = call.output(format);
    Function function;
    function.configure(call.input(0), dx, dy, call.border(), call.border_value());
    call.run(function);
}

ORACLE(box_filter)
{
    filter<NEBox3x3>(call);
}

ORACLE(gaussian_blur)
{
    if (call.number("size", 3) == 3)
        filter<NEGaussian3x3>(call);
    else
        filter<NEGaussian5x5>(call);
}

ORACLE(sobel)
{
    if (call.number("size", 3) == 3)
        gradient<NESobel3x3>(call);
    else if (call.number("size") == 5)
        gradient<NESobel5x5>(call);
    else
        gradient<NESobel7x7>(call, Format::S32);
}

ORACLE(scharr)
{
    gradient<NEScharr3x3>(call);
}

ORACLE(derivative)
{
    gradient<NEDerivative>(call);
}

ORACLE(filter2d)
{
    const std::vector<double> numbers = call.numbers("kernel");
    const std::vector<int16_t> kernel(numbers.begin(), numbers.end());
    const auto width = static_cast<uint32_t>(call.number("width"));
    const auto height = static_cast<uint32_t>(kernel.size() / width);
    const auto scale = static_cast<uint32_t>(call.number("scale", 1));
    if (width != height)
        filter<NEConvolutionRectangle>(call, kernel.data(), width, height, scale);
    else if (width == 3)
        filter<NEConvolution3x3>(call, kernel.data(), scale);
    else if (width == 5)
        filter<NEConvolution5x5>(call, kernel.data(), scale);
    else if (width == 7)
        filter<NEConvolution7x7>(call, kernel.data(), scale);
    else
        filter<NEConvolution9x9>(call, kernel.data(), scale);
}
