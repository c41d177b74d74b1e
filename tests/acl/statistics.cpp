#include "oracle.h"

#include <arm_compute/runtime/Array.h>
#include <arm_compute/runtime/NEON/functions/NEEqualizeHistogram.h>
#include <arm_compute/runtime/NEON/functions/NEIntegralImage.h>
#include <arm_compute/runtime/NEON/functions/NEMeanStdDev.h>
#include <arm_compute/runtime/NEON/functions/NEMinMaxLocation.h>

using namespace arm_compute;

ORACLE(equalize_histogram)
{
    NEEqualizeHistogram function;
    function.configure(call.input(0), call.output(Format::U8));
    call.run(function);
}

ORACLE(integral_image)
{
    NEIntegralImage function;
    function.configure(call.input(0), call.output(Format::U32));
    call.run(function);
}

ORACLE(mean_stddev)
{
    float mean = 0, stddev = 0;
    NEMeanStdDev function;
    function.configure(call.input(0), &mean, &stddev);
    call.run(function);
    call.results = {Dense::of("f32", {1}, &mean), Dense::of("f32", {1}, &stddev)};
}

// Gives the values, the counts, and a list of locations for each value.
ORACLE(min_max_location)
{
    const auto capacity = static_cast<size_t>(call.number("capacity"));
    Coordinates2DArray lists[] = {Coordinates2DArray(capacity), Coordinates2DArray(capacity)};
    int32_t values[2] = {}; // floats, if the image is
    uint32_t counts[2] = {};
    NEMinMaxLocation function;
    function.configure(call.input(0), &values[0], &values[1], &lists[0], &lists[1], &counts[0],
                       &counts[1]);
    call.run(function);
    call.results = {Dense::of(call.arrays[0].dtype == "f32" ? "f32" : "i32", {2}, values),
                    Dense::of("u32", {2}, counts)};
    for (const Coordinates2DArray &list : lists)
        call.results.push_back(
            Dense::of("i32", {std::min(list.num_values(), capacity), 2}, &list.buffer()->x));
}
