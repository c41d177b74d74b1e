#include "oracle.h"

#include <arm_compute/runtime/NEON/functions/NERemap.h>
#include <arm_compute/runtime/NEON/functions/NEWarpAffine.h>
#include <arm_compute/runtime/NEON/functions/NEWarpPerspective.h>

using namespace arm_compute;

static InterpolationPolicy interpolation(const Call &call)
{
    return call.text("interpolation", "") == "nearest" ? InterpolationPolicy::NEAREST_NEIGHBOR
                                                       : InterpolationPolicy::BILINEAR;
}

// ACL's matrices go column by column.
template <typename Function> static void warp(Call &call)
{
    const std::vector<double> given = call.numbers("matrix");
    std::array<float, 9> matrix{};
    for (size_t i = 0; i < given.size(); i++)
        matrix.at(i % 3 * (given.size() / 3) + i / 3) = given[i];
    Function function;
    function.configure(call.input(0),
                       call.output(Format::U8, call.number("height"), call.number("width")), matrix,
                       interpolation(call), call.border(), call.border_value());
    call.run(function);
}

ORACLE(warp_affine)
{
    warp<NEWarpAffine>(call);
}

ORACLE(warp_perspective)
{
    warp<NEWarpPerspective>(call);
}

ORACLE(remap)
{
    const std::vector<size_t> &shape = call.arrays.at(1).shape;
    NERemap function;
    function.configure(call.input(0), call.input(1), call.input(2),
                       call.output(Format::U8, shape.at(0), shape.at(1)), interpolation(call),
                       call.border(), call.border_value());
    call.run(function);
}
