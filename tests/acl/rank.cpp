#include "oracle.h"

#include <arm_compute/runtime/NEON/functions/NEDilate.h>
#include <arm_compute/runtime/NEON/functions/NEErode.h>
#include <arm_compute/runtime/NEON/functions/NEMedian3x3.h>
#include <arm_compute/runtime/NEON/functions/NENonLinearFilter.h>

using namespace arm_compute;

template <typename Function, typename... Arguments>
static void select(Call &call, Arguments... arguments)
{
    Tensor *input = call.input(0), *output = call.output(Format::U8);
    Function function;
    function.configure(input, output, arguments..., call.border(), call.border_value());
    call.run(function);
}

ORACLE(median_blur)
{
    select<NEMedian3x3>(call);
}

ORACLE(erode)
{
    select<NEErode>(call);
}

ORACLE(dilate)
{
    select<NEDilate>(call);
}

ORACLE(rank_filter)
{
    const std::map<double, NonLinearFilterFunction> functions = {
        {0, NonLinearFilterFunction::MIN},
        {50, NonLinearFilterFunction::MEDIAN},
        {100, NonLinearFilterFunction::MAX},
    };
    const std::map<std::string, MatrixPattern> patterns = {
        {"box", MatrixPattern::BOX},
        {"cross", MatrixPattern::CROSS},
        {"disk", MatrixPattern::DISK},
        {"mask", MatrixPattern::OTHER},
    };
    const std::vector<double> numbers =
        call.has("mask") ? call.numbers("mask") : std::vector<double>();
    const std::vector<uint8_t> mask(numbers.begin(), numbers.end());
    select<NENonLinearFilter>(call, functions.at(call.number("percentile")),
                              static_cast<unsigned>(call.number("size")),
                              patterns.at(call.text("pattern", "mask")), mask.data());
}
